package cron

import (
	"testing"
	"time"
)

// In zones with odd changes of the clock, ticks move forward, none is skipped, and Latest agrees with Next.
func FuzzTicks(f *testing.F) {
	zones := []string{
		"UTC", "Europe/Paris", "Australia/Lord_Howe", "America/Havana", "Africa/Casablanca", "Pacific/Apia", "Antarctica/Troll",
	}
	f.Add("30 2 * * *", uint8(1), uint32(1774740000))
	f.Add("*/20 * * * *", uint8(2), uint32(1775313000))
	f.Add("0 12 30 12 *", uint8(5), uint32(1325100000))
	f.Add("0 0 29 2 *", uint8(3), uint32(4000000000))
	f.Add("@every 90m", uint8(4), uint32(1800000000))
	f.Fuzz(func(t *testing.T, text string, zoneIndex uint8, seconds uint32) {
		zone, err := Zone(&zones[int(zoneIndex)%len(zones)])
		if err != nil {
			t.Fatal(err)
		}
		start := time.Unix(int64(seconds), 0)
		s, err := Parse(text, zone, start)
		if err != nil {
			return
		}
		last := start
		for i := range 3 {
			next := s.Next(last)
			if !next.After(last) || i > 0 && next.Unix()/60 == last.Unix()/60 {
				t.Fatalf("%q in %s: after %s comes %s", text, zone, last, next)
			}
			if again := s.Next(next.Add(-time.Second)); !again.Equal(next) {
				t.Fatalf("%q in %s: the tick at %s is %s when seen from a second before", text, zone, next, again)
			}
			if latest := s.Latest(start, next); !latest.Equal(next) {
				t.Fatalf("%q in %s: the latest tick at %s is %s", text, zone, next, latest)
			}
			last = next
		}
	})
}
