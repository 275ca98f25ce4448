// Package takeover knows which objects KubeRay ran. Until the spec of such an object is edited, the
// operator deletes, starts and refuses nothing there that KubeRay would have left alone.
package takeover

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Record is stored as rayv1.AnnotationInherited. It is not in status, which KubeRay's CRDs prune.
type Record struct {
	// Kind tells an object's own record from the copy that it got from its owner.
	Kind string `json:"kind"`
	// Spec changes with an edit. Each kind says what counts as one.
	Spec string `json:"spec"`
	// Settled means that KubeRay had seen this spec, and would have done no more about it.
	Settled bool `json:"settled,omitempty"`
}

func (r *Record) encode() string {
	text, _ := json.Marshal(r) // Strings and a bool always encode.
	return string(text)
}

// Of returns an object's own record, or nil.
func Of(object metav1.Object, kind string) *Record {
	text, found := object.GetAnnotations()[rayv1.AnnotationInherited]
	var record Record
	if !found || json.Unmarshal([]byte(text), &record) != nil || record.Kind != kind {
		return nil
	}
	return &record
}

// HandDown gives a new child its owner's record, so that the child is not refused for a spec that
// the owner may keep.
func HandDown(owner metav1.Object, child *metav1.ObjectMeta) {
	if text, found := owner.GetAnnotations()[rayv1.AnnotationInherited]; found {
		metav1.SetMetaDataAnnotation(child, rayv1.AnnotationInherited, text)
	}
}

// Show writes rayv1.ConditionDeferred. Each step is a phrase such as "deleting Service a".
func Show(conditions diagnose.Conditions, steps []string) {
	var deferred *diagnose.Finding
	if len(steps) > 0 {
		deferred = &diagnose.Finding{
			Reason:  rayv1.ReasonInherited,
			Message: "KubeRay ran this object, so the following waits for the next edit of its spec: " + strings.Join(steps, "; "),
		}
	}
	conditions.Show(rayv1.ConditionDeferred, true, deferred)
}
