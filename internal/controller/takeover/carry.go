package takeover

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Carry does in memory what a controller's first pass stores: an object keeps its record, which may
// be nil, only if its spec is still of that edition.
func Carry(object *metav1.ObjectMeta, record *Record, edition string) {
	switch {
	case record == nil:
	case record.Spec == edition:
		text, _ := json.Marshal(record) // Strings and a bool always encode.
		metav1.SetMetaDataAnnotation(object, rayv1.AnnotationInherited, string(text))
	default:
		delete(object.Annotations, rayv1.AnnotationInherited)
	}
}
