package cron

import (
	"sort"
	"time"
)

// Next returns the first tick after t, in the schedule's zone.
//
// A schedule that names all hours follows the clock through a change of offset. In any other, each
// reading fires once: when the clock first reaches or passes it.
func (s *Schedule) Next(t time.Time) time.Time {
	var tick int64
	switch after := t.Unix(); {
	case s.fields == nil:
		tick = s.origin + (max(after-s.origin, 0)/s.every+1)*s.every
	case s.fields.Hour&allHours == allHours:
		tick = s.nextMatch(after)
	default:
		tick = s.firstReaching(s.nextReading(s.highestReading(after)), after)
	}
	return time.Unix(tick, 0).In(s.zone)
}

// Latest returns the last tick that is after t and not after now, or the zero time. It bisects, so
// years of ticks cost a few dozen steps.
func (s *Schedule) Latest(t, now time.Time) time.Time {
	first := s.Next(t)
	if first.After(now) {
		return time.Time{}
	}
	at := func(seconds int) time.Time { return time.Unix(first.Unix()+int64(seconds), 0).In(s.zone) }
	return at(sort.Search(int(now.Unix()-first.Unix()), func(i int) bool { return s.Next(at(i)).After(now) }))
}

// period is a stretch of time in which the zone keeps one offset. An instant is in Unix seconds, and a
// reading is what the wall clock shows: the instant plus the offset.
type period struct{ start, end, offset int64 }

func (s *Schedule) periodAt(instant int64) period {
	const hour, forever = 3600, 1 << 62
	t := time.Unix(instant, 0).In(s.zone)
	_, offset := t.Zone()
	start, end := t.ZoneBounds()
	p := period{start.Unix(), end.Unix(), int64(offset)}
	if end.IsZero() {
		p.end = forever
	} else if p.end <= instant {
		p.end = instant + hour // ZoneBounds ends a leap year a day early in zones given by a rule.
	}
	return p
}

func (s *Schedule) nextReading(after int64) int64 {
	t := time.Unix(after, 0).UTC()
	next := s.fields.Next(t)
	if next.IsZero() {
		// The library looks five years ahead, and a 29 February can be eight away.
		next = s.fields.Next(t.AddDate(4, 0, 0))
	}
	return next.Unix()
}

// nextMatch returns the next instant at which the clock shows a reading of the schedule.
func (s *Schedule) nextMatch(after int64) int64 {
	for {
		p := s.periodAt(after + 1)
		if tick := s.nextReading(after+p.offset) - p.offset; tick < p.end {
			return tick
		}
		after = p.end - 1
	}
}

// highestReading returns the latest reading that the clock has shown. It is ahead of the clock while an hour repeats.
func (s *Schedule) highestReading(instant int64) int64 {
	p := s.periodAt(instant)
	return max(instant+p.offset, p.start-1+s.periodAt(p.start-1).offset)
}

// firstReaching returns the first instant since from at which the clock shows this reading or a later one.
func (s *Schedule) firstReaching(reading, from int64) int64 {
	for {
		p := s.periodAt(from)
		if tick := max(reading-p.offset, from); tick < p.end {
			return tick
		}
		from = p.end
	}
}
