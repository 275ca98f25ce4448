package pages

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/raykeeper/raykeeper/internal/task/live"
)

// A chart is drawn in a square of this side, which the browser stretches.
const chartSide = 1000

// Chart shows two amounts over time: an area for what there is, and a line for what is asked for.
type Chart struct {
	Title, Have, Asked string
	Points             []live.Point
	From, Until        time.Time
	// Holds is how long a point counts if no other follows it, or 0 for ever.
	Holds time.Duration
}

// top is the amount at the upper edge. It is even, so that the middle is a whole number.
func (c Chart) top() float64 {
	most := 1.0
	for _, p := range c.Points {
		most = max(most, float64(p.Have), float64(p.Asked))
	}
	return 2 * math.Ceil(most/2)
}

// outline returns an SVG path in steps. With filled, each unbroken run of points is closed along the bottom.
func (c Chart) outline(amount func(live.Point) float32, filled bool) string {
	var path strings.Builder
	from, until, top := c.From.Unix(), c.Until.Unix(), c.top()
	x := func(unix int64) float64 {
		return chartSide * float64(max(unix, from)-from) / float64(max(until-from, 1))
	}
	broken := true
	for i, p := range c.Points {
		end := until
		if i+1 < len(c.Points) {
			end = c.Points[i+1].Unix
		}
		y := chartSide * (1 - float64(amount(p))/top)
		if broken && filled {
			fmt.Fprintf(&path, "M%.1f %d", x(p.Unix), chartSide)
		} else if broken {
			fmt.Fprintf(&path, "M%.1f %.1f", x(p.Unix), y)
		}
		lapses := p.Unix + int64(c.Holds.Seconds())
		if broken = c.Holds > 0 && end > lapses; broken {
			end = lapses
		}
		fmt.Fprintf(&path, "V%.1fH%.1f", y, x(end))
		if filled && (broken || i+1 == len(c.Points)) {
			fmt.Fprintf(&path, "V%dZ", chartSide)
		}
	}
	return path.String()
}

func have(p live.Point) float32  { return p.Have }
func asked(p live.Point) float32 { return p.Asked }

func (c Chart) latest(amount func(live.Point) float32) string {
	if len(c.Points) == 0 {
		return ""
	}
	return Amount(float64(amount(c.Points[len(c.Points)-1])))
}

// Phase is one stretch of a job's timeline.
type Phase struct {
	Title, Note string
	Tone        Tone
	// End is zero while the phase lasts. Both are zero if its times are not known.
	Start, End time.Time
}

// place returns where a phase's bar begins among all phases, and its length.
func (p Phase) place(all []Phase, now time.Time) (x, width string) {
	end := func(p Phase) time.Time {
		if p.End.IsZero() {
			return now
		}
		return p.End
	}
	first, last := p.Start, end(p)
	for _, other := range all {
		if !other.Start.IsZero() && other.Start.Before(first) {
			first = other.Start
		}
		if !other.Start.IsZero() && end(other).After(last) {
			last = end(other)
		}
	}
	// Even the shortest phase can be seen.
	whole := max(last.Sub(first).Seconds(), 1)
	length := max(end(p).Sub(p.Start).Seconds(), whole/100)
	return percent(min(p.Start.Sub(first).Seconds(), whole-length), whole), percent(length, whole)
}
