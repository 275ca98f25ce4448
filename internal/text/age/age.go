// Package age reads a length of time that may be given in days.
package age

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours, whatever the clocks do.
const Day = 24 * time.Hour

// Parse reads a positive length such as 30d, 12h or 1h30m.
func Parse(text string) (time.Duration, error) {
	length, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		length = time.Duration(days) * Day
	}
	if err != nil || length <= 0 {
		return 0, fmt.Errorf("%q is no length of time: write one such as 30d, 12h or 90m", text)
	}
	return length, nil
}

// Value is a length as a flag.
type Value time.Duration

// Set implements pflag.Value.
func (v *Value) Set(text string) error {
	length, err := Parse(text)
	*v = Value(length)
	return err
}

func (v *Value) String() string {
	if length := time.Duration(*v); length%Day != 0 {
		return length.String()
	}
	return fmt.Sprintf("%dd", time.Duration(*v)/Day)
}

// Type implements pflag.Value.
func (*Value) Type() string { return "duration" }
