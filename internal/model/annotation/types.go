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

var concurrency = oneOf(rayv1.ConcurrencyAllow, rayv1.ConcurrencyForbid, rayv1.ConcurrencyReplace)

// parsedBy is the type of the values that parse accepts. Any other is refused with the given advice.
func parsedBy[T any](parse func(string) (T, bool), values, advice string) Type {
	check := func(at *field.Path, value string) *field.Error {
		if _, ok := parse(value); ok {
			return nil
		}
		return field.Invalid(at, value, advice)
	}
	return Type{Values: values, check: check}
}

var (
	jobCount = parsedBy(ParseCount, "A whole number from 0",
		"is how many finished jobs stay; give a whole number from 0 to 2147483647, or remove it to keep all")
	slotCount = parsedBy(ParseCount, "A whole number from 0",
		`is how many jobs run at a time; give a whole number such as "2", or remove it to set no limit`)
	priority = parsedBy(ParsePriority, "A whole number, which may be negative",
		`must be a whole number such as "10" or "-1", of at most 2147483647; correct or remove it`)
	share = parsedBy(ParseShare, "A number of replicas, or a percentage such as `25%`",
		`must be a whole number of replicas, such as "2", or a percentage up to "100%"; correct or remove it`)
	rate = parsedBy(ParseRate, "A percentage below 100, such as `5%` or `0.5%`",
		`must be a percentage below 100, with its sign, such as "5%" or "0.5%"; correct or remove it`)
	trafficShare = parsedBy(ParseTrafficShare, "A whole percentage from 0 to 99",
		`must be a whole percentage from 0 to 99, such as "25"; correct or remove it`)
)

// ParsePriority reads an int32.
func ParsePriority(value string) (n int32, ok bool) {
	parsed, err := strconv.ParseInt(value, 10, 32)
	if err != nil {
		return 0, false
	}
	return int32(parsed), true
}

// ParseRate reads a percentage from 0% to below 100%. It needs the sign, since 0.05 could mean 5% as well.
func ParseRate(value string) (percent float64, ok bool) {
	digits, isPercentage := strings.CutSuffix(value, "%")
	percent, err := strconv.ParseFloat(digits, 64)
	return percent, isPercentage && err == nil && percent >= 0 && percent < 100
}

// ParseTrafficShare reads a whole percentage from 0 to 99, with or without its sign.
func ParseTrafficShare(value string) (percent int32, ok bool) {
	n, ok := ParseCount(strings.TrimSuffix(value, "%"))
	return int32(n), ok && n < 100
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

// ParseShare reads a whole number, or a percentage from 0% to 100%.
func ParseShare(value string) (parsed intstr.IntOrString, ok bool) {
	digits, isPercentage := strings.CutSuffix(value, "%")
	n, ok := ParseCount(digits)
	if isPercentage {
		return intstr.FromString(value), ok && n <= 100
	}
	return intstr.FromInt(n), ok
}
