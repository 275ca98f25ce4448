// Package annotation declares every annotation under raykeeper.io/, and KubeRay's that the operator honours.
// Its table drives validation, "did you mean" and docs/reference/annotations.md. It is pure.
//
// To add an annotation, name its key in api/v1, add an entry to table.go, and run `make generate`.
package annotation

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/lookup"
	"github.com/raykeeper/raykeeper/internal/text/spelling"
)

// Prefix starts the keys that are raykeeper's own.
const Prefix = "raykeeper.io/"

// Kind names the sort of object that a key stands on.
type Kind string

// The kinds that users annotate. The table names others, for what the operator writes.
const (
	RayCluster  Kind = "RayCluster"
	RayJob      Kind = "RayJob"
	RayService  Kind = "RayService"
	RayCronJob  Kind = "RayCronJob"
	PodTemplate Kind = "Pod template"
)

// Entry declares one key.
type Entry struct {
	Key string
	// Written is true if the operator or its chart writes the key, and false if users set it.
	Written bool
	// On lists the kinds that the key is read from.
	On []Kind
	// Via lists the owners that hand the key down to a child of such a kind.
	Via  []Kind
	Type Type
	// Default says, in Markdown, what applies without the key.
	Default string
	// Meaning is one or more sentences of Markdown.
	Meaning string
}

// Of returns the entry of a key, or the zero Entry if the table has none.
func Of(key string) Entry {
	return ptr.Deref(lookup.Find(Table, func(entry Entry) bool { return entry.Key == key }), Entry{})
}

// Kinds returns the kinds that the key may stand on.
func (e Entry) Kinds() []Kind { return slices.Concat(e.On, e.Via) }

// Path returns the place of one of an object's own annotations.
func Path(key string) *field.Path { return field.NewPath("metadata", "annotations").Key(key) }

// Errors returns the faults in the values that are read from this kind. A value that an owner only
// hands down is checked with the child's spec, so it is not refused where no such child is made.
func Errors(kind Kind, annotations map[string]string) (errs field.ErrorList) {
	for _, entry := range Table {
		value, set := annotations[entry.Key]
		if !set || entry.Type.check == nil || !slices.Contains(entry.On, kind) {
			continue
		}
		if err := entry.Type.check(Path(entry.Key), value); err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

// DefaultErrors returns the reasons to refuse the annotations that an operator is to write on new objects.
func DefaultErrors(defaults map[string]string, at *field.Path) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(defaults)) {
		switch entry := Of(key); {
		case entry.Key == "" || entry.Written:
			errs = append(errs, field.Forbidden(at.Key(key), "is not an annotation that users set; "+suggestion(key)))
		case key == rayv1.AnnotationAutoscaler:
			errs = append(errs, field.Forbidden(at.Key(key), "does not suit every cluster; set --default-autoscaler instead"))
		case entry.Type.check != nil:
			if err := entry.Type.check(at.Key(key), defaults[key]); err != nil {
				errs = append(errs, err)
			}
		}
	}
	return errs
}

// Warning says why a key under Prefix has no effect on this kind, or returns "". A key that the
// operator writes is never warned of, since manifests are often exported from live objects.
func Warning(kind Kind, key string) string {
	switch entry := Of(key); {
	case !strings.HasPrefix(key, Prefix), entry.Written, slices.Contains(entry.Kinds(), kind):
		return ""
	case entry.Key == "":
		return "is not an annotation that raykeeper knows, so it has no effect; " + suggestion(key)
	default:
		return fmt.Sprintf("has no effect on a %s; move it to a %s, or remove it", kind, anyOf(entry.Kinds()))
	}
}

// suggestion compares names without their prefixes, so that it finds KubeRay's keys too.
func suggestion(key string) string {
	var keys, names []string
	for _, entry := range Table {
		if !entry.Written {
			keys, names = append(keys, entry.Key), append(names, path.Base(entry.Key))
		}
	}
	if near := spelling.Closest(strings.TrimPrefix(key, Prefix), names); near != "" {
		return fmt.Sprintf("did you mean %q?", keys[slices.Index(names, near)])
	}
	return "see docs/reference/annotations.md, or remove it"
}

// anyOf writes "A, B or C".
func anyOf(kinds []Kind) string {
	text := string(kinds[0])
	for i, kind := range kinds[1:] {
		separator := ", "
		if i == len(kinds)-2 {
			separator = " or "
		}
		text += separator + string(kind)
	}
	return text
}
