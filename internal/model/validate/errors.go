package validate

import (
	"fmt"
	"maps"
	"slices"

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

// omitted stands for a bad value that is not quoted, since it may be huge or hold a secret.
var omitted = field.OmitValueType{}

// errorList collects the reasons to refuse a manifest.
type errorList []*field.Error

func (e *errorList) add(lists ...[]*field.Error) { *e = append(*e, slices.Concat(lists...)...) }

func (e *errorList) forbid(at *field.Path, why string) { *e = append(*e, field.Forbidden(at, why)) }

func (e *errorList) require(at *field.Path, why string) { *e = append(*e, field.Required(at, why)) }

func (e *errorList) invalid(at *field.Path, value any, why string) {
	*e = append(*e, field.Invalid(at, value, why))
}

func (e *errorList) invalidf(at *field.Path, value any, format string, args ...any) {
	e.invalid(at, value, fmt.Sprintf(format, args...))
}

// bounded joins the lists, and cuts the result and the user's text in it to fit in a status.
func bounded(lists ...[]*field.Error) field.ErrorList {
	errs := slices.Concat(lists...)
	errs = errs[:min(len(errs), MaxErrors)]
	for _, err := range errs {
		err.Field = shortened(err.Field)
		if text, ok := err.BadValue.(string); ok {
			err.BadValue = shortened(text)
		}
	}
	return errs
}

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
