package validate

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/raykeeper/raykeeper/internal/model/annotation"
)

// Note is a remark on a field of a valid manifest.
type Note struct {
	Field, Message string
}

// notes is a list that stops growing at MaxNotes.
type notes []Note

func (n *notes) add(path *field.Path, message string) {
	if len(*n) < MaxNotes {
		*n = append(*n, Note{Field: shortened(path.String()), Message: message})
	}
}

func (n *notes) addf(path *field.Path, format string, args ...any) {
	n.add(path, fmt.Sprintf(format, args...))
}

// onAnnotations notes each raykeeper.io/ key that is unknown, or that has no effect on this kind.
func (n *notes) onAnnotations(kind annotation.Kind, annotations map[string]string, metadata *field.Path) {
	for _, key := range keys(annotations) {
		if warning := annotation.Warning(kind, key); warning != "" {
			n.add(metadata.Child("annotations").Key(key), warning)
		}
	}
}

// moved points a cluster's notes at the field of its owner's spec that holds the cluster's.
func moved(found []Note, name string) []Note {
	for i := range found {
		if rest, inSpec := strings.CutPrefix(found[i].Field, "spec."); inSpec {
			found[i].Field = "spec." + name + "." + rest
		}
	}
	return found
}
