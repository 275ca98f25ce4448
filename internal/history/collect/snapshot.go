package collect

import (
	"encoding/json"
	"sync"

	"github.com/klauspost/compress/s2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// snapshot is an object as a watch showed it. The history needs whole objects, also after they have gone, so they
// are held compressed. It never changes.
type snapshot struct {
	Namespace, Name, ResourceVersion string
	UID                              types.UID
	// subject is a Pod's controller, the object that an event is about, or else the object itself. A job has none, and is
	// found by its name: jobs are many, and an entry in the index would take as much room as the job.
	subject types.UID
	// archived is false for an object that has opted out, or that another controller manages.
	archived   bool
	packed     []byte
	dictionary *s2.Dict
}

// GetObjectMeta implements metav1.ObjectMetaAccessor, by which an informer reads the name and the version.
func (s *snapshot) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name, UID: s.UID, ResourceVersion: s.ResourceVersion}
}

// GetObjectKind implements runtime.Object.
func (*snapshot) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (s *snapshot) DeepCopyObject() runtime.Object { return s }

// packer makes the snapshots of one kind. Objects of a kind have much in common, so each is compressed against the first.
type packer struct {
	first      sync.Once
	dictionary *s2.Dict
}

func (p *packer) snapshot(object *unstructured.Unstructured) *snapshot {
	object.SetManagedFields(nil)
	data, _ := json.Marshal(object.Object)                       // It has just been decoded.
	p.first.Do(func() { p.dictionary = s2.MakeDict(data, nil) }) // With its kind, an object is long enough for one.
	managedBy, _, _ := unstructured.NestedString(object.Object, "spec", "managedBy")
	s := &snapshot{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(),
		archived: rayspec.KeepsHistory(object) && (managedBy == "" || rayv1.ManagedHere(&managedBy)), dictionary: p.dictionary,
	}
	// The encoder's buffer has room for data that does not shrink.
	s.packed = append(s.packed, s.dictionary.Encode(nil, data)...)
	about, isEvent, _ := unstructured.NestedString(object.Object, "involvedObject", "uid")
	switch owner := metav1.GetControllerOfNoCopy(object); {
	case isEvent:
		s.subject = types.UID(about)
	case object.GetKind() == "Pod" && owner != nil:
		s.subject = owner.UID
	case object.GetKind() != record.KindJob:
		s.subject = s.UID
	}
	return s
}

// decode fills in all that it can. An object with a field of the wrong type is still worth recording.
func decode[T any](s *snapshot) *T {
	var object T
	if data, err := s.dictionary.Decode(nil, s.packed); err == nil {
		_ = json.Unmarshal(data, &object)
	}
	return &object
}
