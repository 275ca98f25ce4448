package cron

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

type fataler interface{ Fatal(...any) }

func instant(t fataler, text string) time.Time {
	at, err := time.Parse("2006-01-02T15:04Z07:00", text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func mustParse(t fataler, text, zoneName string, origin time.Time) *Schedule {
	zone, err := Zone(&zoneName)
	if err != nil {
		t.Fatal(err)
	}
	s, err := Parse(text, zone, origin)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestNext(t *testing.T) {
	for _, c := range []struct{ name, schedule, zone, from, want string }{
		{"repeated hour", "30 1 * * *", "America/New_York", "2026-11-01T00:00-04:00", "2026-11-01T01:30-04:00 2026-11-02T01:30-05:00"},
		{"from within the repeat", "30 1 * * *", "America/New_York", "2026-11-01T01:10-05:00", "2026-11-02T01:30-05:00"},
		{"skipped hour", "30 2 * * *", "America/New_York", "2026-03-08T00:00-05:00", "2026-03-08T03:00-04:00 2026-03-09T02:30-04:00"},
		{"skipped times share a run", "0,30 2,3 * * *", "Europe/Paris", "2026-03-29T00:00+01:00",
			"2026-03-29T03:00+02:00 2026-03-29T03:30+02:00"},
		{"a step names hours", "0 */2 * * *", "Europe/Paris", "2026-10-25T01:00+02:00", "2026-10-25T02:00+02:00 2026-10-25T04:00+01:00"},
		{"every hour, back", "30 * * * *", "America/New_York", "2026-11-01T01:00-04:00",
			"2026-11-01T01:30-04:00 2026-11-01T01:30-05:00 2026-11-01T02:30-05:00"},
		{"every hour, forward", "30 * * * *", "America/New_York", "2026-03-08T01:00-05:00",
			"2026-03-08T01:30-05:00 2026-03-08T03:30-04:00"},
		{"half an hour skipped", "15 2 * * *", "Australia/Lord_Howe", "2026-10-04T00:00+10:30",
			"2026-10-04T02:30+11:00 2026-10-05T02:15+11:00"},
		{"half an hour repeated", "45 1 * * *", "Australia/Lord_Howe", "2026-04-05T00:00+11:00",
			"2026-04-05T01:45+11:00 2026-04-06T01:45+10:30"},
		{"midnight skipped", "@daily", "America/Havana", "2026-03-07T12:00-05:00", "2026-03-08T01:00-04:00 2026-03-09T00:00-04:00"},
		{"midnight repeated", "@daily", "America/Havana", "2026-10-31T12:00-04:00", "2026-11-01T00:00-04:00 2026-11-02T00:00-05:00"},
		{"back into the day before", "30 23 * * *", "America/Santiago", "2026-04-04T12:00-03:00",
			"2026-04-04T23:30-03:00 2026-04-05T23:30-04:00"},
		{"a whole day skipped", "0 12 * * *", "Pacific/Apia", "2011-12-29T13:00-10:00", "2011-12-31T00:00+14:00 2011-12-31T12:00+14:00"},
		{"the end of a leap year", "@yearly", "Europe/Paris", "2040-12-30T00:00Z", "2041-01-01T00:00+01:00 2042-01-01T00:00+01:00"},
		{"eight years to a leap day", "0 0 29 2 *", "UTC", "2096-03-01T00:00Z", "2104-02-29T00:00Z"},
		{"either kind of day", "0 0 13 * fri", "UTC", "2026-01-08T00:00Z", "2026-01-09T00:00Z 2026-01-13T00:00Z"},
		{"an interval ignores the zone", " @every  24h ", "Europe/Paris", "2026-03-28T12:00+01:00",
			"2026-03-29T13:00+02:00 2026-03-30T13:00+02:00"},
	} {
		at := instant(t, c.from)
		s, want := mustParse(t, c.schedule, c.zone, at), strings.Fields(c.want)
		var got []string
		for range want {
			at = s.Next(at)
			got = append(got, at.Format("2006-01-02T15:04Z07:00"))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestLatestAfterCenturies(t *testing.T) {
	from, now := instant(t, "1700-01-01T00:00Z"), instant(t, "2026-06-10T10:20Z").Add(59*time.Second)
	for text, want := range map[string]string{
		"* * * * *": "2026-06-10T10:20Z", "@every 1h": "2026-06-10T10:00Z", "0 0 29 2 *": "2024-02-28T23:00Z",
	} {
		if got := mustParse(t, text, "Europe/Paris", from).Latest(from, now); !got.Equal(instant(t, want)) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// watchClock finds the ticks by reading the clock every minute.
func watchClock(s *Schedule, from, to time.Time) (ticks []time.Time) {
	reading := func(t time.Time) time.Time {
		_, offset := t.In(s.zone).Zone()
		return t.UTC().Add(time.Duration(offset) * time.Second)
	}
	matches := func(r time.Time) bool { return (s.fields.Minute>>r.Minute())&(s.fields.Hour>>r.Hour())&1 == 1 }
	highest := reading(from)
	for t := from.Add(time.Minute); !t.After(to); t = t.Add(time.Minute) {
		fires := false
		for highest.Before(reading(t)) {
			highest = highest.Add(time.Minute)
			fires = fires || matches(highest)
		}
		if s.fields.Hour&allHours == allHours {
			fires = matches(reading(t))
		}
		if fires {
			ticks = append(ticks, t)
		}
	}
	return ticks
}

func TestTicksAgreeWithAWatchedClock(t *testing.T) {
	pick := func(t *rapid.T, label, choices string) string {
		return rapid.SampledFrom(strings.Fields(choices)).Draw(t, label)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := pick(t, "minute", "0 15 30 45,59 */20 *") + " " + pick(t, "hour", "* 0 1 2 3 23 0-3 */2") + " * * *"
		s := mustParse(t, text, pick(t, "zone", "America/New_York Europe/Dublin Australia/Lord_Howe America/Havana America/Santiago "+
			"Africa/Cairo Africa/Casablanca Pacific/Chatham Antarctica/Troll America/Nuuk"), time.Time{})
		change := time.Unix(s.periodAt(rapid.Int64Range(1.7e9, 2.4e9).Draw(t, "near")/60*60).end, 0)
		from, to := change.Add(-30*time.Hour), change.Add(30*time.Hour)
		want := watchClock(s, from, to)
		var got []time.Time
		for at := s.Next(from); !at.After(to); at = s.Next(at) {
			got = append(got, at)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("ticks (-want +got):\n%s", diff)
		}
		now := change.Add(time.Duration(rapid.IntRange(-7200, 7200).Draw(t, "now")) * time.Second)
		var latest time.Time
		for _, tick := range want {
			if !tick.After(now) {
				latest = tick
			}
		}
		if got := s.Latest(from, now); !got.Equal(latest) {
			t.Fatalf("the latest tick at %s is %s, want %s", now, got, latest)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"TZ=", "CRON_TZ=", "@every ", "@every 2562047h", ", * * * *", "1/9223372036854775807 * * * *", "0 0 31 2,4 *", "? ? ? ? ?",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		now := instant(t, "2026-01-01T00:00Z")
		if s, err := Parse(text, time.UTC, now); err == nil && s.Next(now).Sub(now) < time.Minute {
			t.Errorf("%q: the tick after %s is %s", text, now, s.Next(now))
		}
	})
}
