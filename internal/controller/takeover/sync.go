package takeover

import (
	"context"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
)

// Rules is what differs between kinds in a takeover.
type Rules[O client.Object] interface {
	// LeftByKubeRay reports whether KubeRay ran an object that has no record, and whether it had settled it.
	LeftByKubeRay(ctx context.Context, object O) (left, settled bool, err error)
	// Revision changes when a person edits the spec. It is stored, so its format must not change.
	Revision(object O, settled bool) string
}

// Sync records that KubeRay ran an object, and drops the record after an edit. If it writes, the
// pass ends: a watch event starts the next.
func Sync[O client.Object](ctx context.Context, c *apiclient.Client, object O, rules Rules[O]) (wrote bool, err error) {
	if object.GetDeletionTimestamp() != nil {
		return false, nil
	}
	kind := children.Kind(object)
	if record := Of(object, kind); record != nil {
		if record.Spec == rules.Revision(object, record.Settled) {
			return false, nil
		}
		return true, store(ctx, c, object, nil)
	}
	left, settled, err := rules.LeftByKubeRay(ctx, object)
	if !left || err != nil {
		return false, err
	}
	return true, store(ctx, c, object, &Record{Kind: kind, Spec: rules.Revision(object, settled), Settled: settled})
}

// store writes a record, or with nil removes it. A watch event follows, even if it loses a race.
func store(ctx context.Context, c *apiclient.Client, object client.Object, record *Record) error {
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	delete(annotations, rayv1.AnnotationInherited)
	if record != nil {
		annotations[rayv1.AnnotationInherited] = record.encode()
	}
	err := c.PatchFields(ctx, object, apiclient.Change{Path: "/metadata/annotations", Value: annotations})
	if apiclient.IgnoreOvertaken(err) != nil {
		return fmt.Errorf("recording the takeover from KubeRay: %w", err)
	}
	return nil
}

// Carry does in memory what Sync would store for an edited object: it keeps the record, which may be
// nil, only if its spec is still of that revision.
func Carry(object *metav1.ObjectMeta, record *Record, revision string) {
	switch {
	case record == nil:
	case record.Spec == revision:
		metav1.SetMetaDataAnnotation(object, rayv1.AnnotationInherited, record.encode())
	default:
		delete(object.Annotations, rayv1.AnnotationInherited)
	}
}
