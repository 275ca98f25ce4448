package validate

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Note is a remark on a field of a valid manifest.
type Note struct {
	Field, Message string
}

// Unsupported returns a note for each field that is set but has no effect under the cluster's autoscaler.
func Unsupported(c *rayv1.RayCluster) []Note {
	var found notes
	found.onSidecarOptions(c)
	return found
}

func annotationPath(key string) *field.Path { return field.NewPath("metadata", "annotations").Key(key) }

// notes is a list that stops growing at MaxNotes.
type notes []Note

func (n *notes) add(path *field.Path, message string) {
	if len(*n) < MaxNotes {
		*n = append(*n, Note{Field: shortened(path.String()), Message: message})
	}
}
