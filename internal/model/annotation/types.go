package annotation

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Type is the set of values that a key takes.
type Type struct {
	// Values describes them, in Markdown.
	Values string
	// check returns the reason to refuse a value, or nil. Without it, every value is accepted.
	check func(at *field.Path, value string) *field.Error
}

// unchecked is a type whose values are never refused here.
func unchecked(values string) Type { return Type{Values: values} }

func oneOf(choices ...string) Type {
	check := func(at *field.Path, value string) *field.Error {
		if slices.Contains(choices, value) {
			return nil
		}
		return field.NotSupported(at, value, choices)
	}
	return Type{Values: "`" + strings.Join(choices, "`, `") + "`", check: check}
}

var boolean = oneOf("true", "false")

var jobCount = Type{
	Values: "A whole number from 0",
	check: func(at *field.Path, value string) *field.Error {
		if _, ok := ParseCount(value); ok {
			return nil
		}
		return field.Invalid(at, value,
			"is how many finished jobs stay; give a whole number from 0 to 2147483647, or remove it to keep all")
	},
}

// ParseCount reads a whole number from 0 to the largest int32.
func ParseCount(value string) (n int, ok bool) {
	parsed, err := strconv.ParseUint(value, 10, 31)
	return int(parsed), err == nil
}

var duration = Type{
	Values: "A duration such as `10m`, or seconds",
	check: func(at *field.Path, value string) *field.Error {
		if ParseDuration(value) > 0 {
			return nil
		}
		return field.Invalid(at, value, `must be a time above zero, such as "10m" or "600"; correct or remove it`)
	},
}

var durationOrNever = Type{
	Values: duration.Values + ", or `never`",
	check: func(at *field.Path, value string) *field.Error {
		if value == rayv1.IdleNever || ParseDuration(value) > 0 {
			return nil
		}
		return field.Invalid(at, value, `must be a time above zero, such as "2h" or "30m", or "never"; correct or remove it`)
	},
}

// ParseDuration reads a duration such as 10m, or a number of seconds. It returns 0 for any other
// text, and for a negative time.
func ParseDuration(value string) time.Duration {
	if _, err := strconv.Atoi(value); err == nil {
		value += "s"
	}
	parsed, _ := time.ParseDuration(value)
	return max(parsed, 0)
}

var share = Type{
	Values: "A number of replicas, or a percentage such as `25%`",
	check: func(at *field.Path, value string) *field.Error {
		if _, ok := ParseShare(value); ok {
			return nil
		}
		return field.Invalid(at, value,
			`must be a whole number of replicas, such as "2", or a percentage up to "100%"; correct or remove it`)
	},
}

// ParseShare reads a whole number, or a percentage from 0% to 100%.
func ParseShare(value string) (parsed intstr.IntOrString, ok bool) {
	digits, isPercentage := strings.CutSuffix(value, "%")
	n, ok := ParseCount(digits)
	if isPercentage {
		return intstr.FromString(value), ok && n <= 100
	}
	return intstr.FromInt(n), ok
}
