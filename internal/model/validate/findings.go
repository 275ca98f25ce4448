package validate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// Limits on what is reported, which has to fit in a status.
const (
	// MaxErrors is the longest list of errors, and MaxNotes that of warnings or unsupported fields.
	MaxErrors = 20
	MaxNotes  = 20
	maxQuoted = 200
)

// Note is a remark on a field of a valid manifest.
type Note struct {
	Field, Message string
}

// findings is what the checks of one manifest have found.
type findings struct {
	errs  field.ErrorList
	notes []Note
}

// errors returns the reasons to refuse the manifest. It cuts the list, and the user's text in it, to fit in a status.
func (f *findings) errors() field.ErrorList {
	errs := f.errs[:min(len(f.errs), MaxErrors)]
	for _, err := range errs {
		err.Field = shortened(err.Field)
		if text, ok := err.BadValue.(string); ok {
			err.BadValue = shortened(text)
		}
	}
	return errs
}

func (f *findings) refuse(errs ...*field.Error) { f.errs = append(f.errs, errs...) }

// place is a field of a manifest. All places that derive from one report to the same findings.
type place struct {
	path *field.Path
	*findings
}

// newSpec starts the findings of a manifest, and returns the place of its spec.
func newSpec() place { return place{field.NewPath("spec"), &findings{}} }

func (p place) field(name string, more ...string) place {
	return place{p.path.Child(name, more...), p.findings}
}

// item is the place of one item of a list field.
func (p place) item(list string, i int) place { return p.field(list).index(i) }

func (p place) index(i int) place    { return place{p.path.Index(i), p.findings} }
func (p place) key(key string) place { return place{p.path.Key(key), p.findings} }

// top returns a field at the top of the manifest, wherever p is.
func (p place) top(name string) place { return place{field.NewPath(name), p.findings} }

func (p place) annotation(key string) place { return p.top("metadata").field("annotations").key(key) }
func (p place) label(key string) place      { return p.top("metadata").field("labels").key(key) }

func (p place) forbid(why string)             { p.refuse(field.Forbidden(p.path, why)) }
func (p place) require(why string)            { p.refuse(field.Required(p.path, why)) }
func (p place) invalid(value any, why string) { p.refuse(field.Invalid(p.path, value, why)) }

func (p place) invalidf(value any, format string, args ...any) {
	p.invalid(value, fmt.Sprintf(format, args...))
}

// checkChoice refuses a value that is none of the choices, and reports whether it is one.
func checkChoice[T ~string](at place, value T, choices ...T) bool {
	known := slices.Contains(choices, value)
	if !known {
		at.refuse(field.NotSupported(at.path, string(value), choices))
	}
	return known
}

// checkAtLeast refuses a number that is set, and too low.
func checkAtLeast(at place, value *int32, least int32) {
	if value != nil && *value < least {
		at.invalidf(*value, "must be %d or more; raise or remove it", least)
	}
}

func (p place) warn(message string) {
	if len(p.notes) < MaxNotes {
		p.notes = append(p.notes, Note{Field: shortened(p.path.String()), Message: message})
	}
}

func (p place) warnf(format string, args ...any) { p.warn(fmt.Sprintf(format, args...)) }

// omitted stands for a bad value that is not quoted, since it may be huge or hold a secret.
var omitted = field.OmitValueType{}

// shortened makes a user's text fit to quote. It redacts before it cuts, since half a secret is not recognized.
func shortened(text string) string {
	text = redact.Text(text)
	if len(text) <= maxQuoted {
		return text
	}
	return fmt.Sprintf("%.*s...", maxQuoted, text)
}

// keys gives a map's problems a stable order, so that the status that lists them settles.
func keys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// setFields returns, in order, the names that map to true.
func setFields(set map[string]bool) []string {
	return slices.DeleteFunc(keys(set), func(name string) bool { return !set[name] })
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
