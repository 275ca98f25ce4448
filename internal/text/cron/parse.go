// Package cron reads cron schedules, and finds their ticks in a time zone. It is pure.
package cron

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"
)

const (
	maxLength = 1000
	allHours  = 1<<24 - 1
	example   = `write five fields (minute, hour, day of month, month, day of week) such as "30 2 * * 1-5", ` +
		`or a descriptor such as @daily or "@every 2h"`
)

// Schedule is a set of ticks, no two of them in one minute.
type Schedule struct {
	// fields is nil for @every. It works on wall-clock readings written as UTC, since the library
	// drops and repeats ticks where a zone's offset changes.
	fields *cron.SpecSchedule
	zone   *time.Location
	// every and origin, in seconds, give the ticks of @every.
	every, origin int64
}

// Parse reads five cron fields or a descriptor. An @every schedule counts from origin. An error
// says what is wrong with the text and how to mend it.
func Parse(text string, zone *time.Location, origin time.Time) (*Schedule, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("is longer than %d characters; use ranges and steps to shorten it", maxLength)
	}
	// The library would also panic on a bare TZ=.
	if strings.Contains(strings.ToUpper(text), "TZ") {
		return nil, errors.New("must not hold TZ or CRON_TZ; name the zone in spec.timeZone")
	}
	parsed, err := cron.ParseStandard(strings.Join(strings.Fields(text), " "))
	if err != nil {
		return nil, fmt.Errorf("cannot be read (%.150s); %s", err.Error(), example)
	}
	if interval, ok := parsed.(cron.ConstantDelaySchedule); ok {
		if interval.Delay < time.Minute {
			return nil, errors.New(`is more often than once a minute, and jobs are named by their minute; use "@every 1m" or longer`)
		}
		return &Schedule{zone: zone, every: int64(interval.Delay / time.Second), origin: origin.Unix()}, nil
	}
	fields := parsed.(*cron.SpecSchedule)
	fields.Location = time.UTC
	if min(fields.Minute, fields.Hour, fields.Dom, fields.Month, fields.Dow) == 0 {
		return nil, errors.New("has a field with no value; " + example)
	}
	if fields.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("never fires, since none of its months has such a day; " +
			"choose a day that exists, or set spec.suspend to pause it")
	}
	return &Schedule{fields: fields, zone: zone}, nil
}

// Zone finds a time zone by its IANA name. nil stands for the zone of this process.
func Zone(name *string) (*time.Location, error) {
	if name == nil {
		return time.Local, nil
	}
	if strings.EqualFold(*name, "Local") {
		return nil, errors.New("names no fixed zone; give an IANA name such as Europe/Paris, " +
			"or remove the field to use the operator's zone")
	}
	zone, err := time.LoadLocation(*name)
	if err != nil || *name == "" {
		return nil, errors.New("is not a known time zone; give an IANA name, with its capitals, such as Europe/Paris or UTC")
	}
	return zone, nil
}
