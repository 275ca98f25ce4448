package featuregate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Set reads "A=true,B=false", as the value of a flag that may be repeated.
func (s *Set) Set(text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		gate := Gate(strings.TrimSpace(name))
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			return fmt.Errorf("write %s=true or %[1]s=false", gate)
		}
		if *s == nil {
			*s = Set{}
		}
		(*s)[gate] = on
	}
	return nil
}

// String is the inverse of Set.
func (s Set) String() string {
	var pairs []string
	for _, gate := range slices.Sorted(maps.Keys(s)) {
		pairs = append(pairs, fmt.Sprintf("%s=%t", gate, s[gate]))
	}
	return strings.Join(pairs, ",")
}

// Type names the flag's value in the help.
func (Set) Type() string { return "gates" }

// Check names each gate that is unknown, or set to what the operator cannot do.
func (s Set) Check() error {
	var errs []error
	for _, gate := range slices.Sorted(maps.Keys(s)) {
		if entry := gate.entry(); entry == nil {
			errs = append(errs, fmt.Errorf("--feature-gates: %q is unknown: choose among %v", gate, Names()))
		} else if entry.Fixed != "" && s[gate] == entry.Off {
			errs = append(errs, fmt.Errorf("--feature-gates: %s=%t is not supported, since %s: remove it", gate, s[gate], entry.Fixed))
		}
	}
	return errors.Join(errs...)
}
