package canary

import (
	"fmt"
	"math"
)

const (
	// LeastRequests is the fewest that any verdict rests on, and mostNeeded the most that one waits for.
	LeastRequests, mostNeeded = 20, 1000
	// clearGap is by how many standard errors two rates must differ. The test is repeated all through an upgrade,
	// so the usual two would often take noise for a fault.
	clearGap = 3
)

// Counts are a cluster's recent requests.
type Counts struct{ Requests, Failed int64 }

// Percent is the share of the requests that failed, or 0 if there were none.
func (c Counts) Percent() float64 { return 100 * float64(c.Failed) / float64(max(c.Requests, 1)) }

// Plus returns the sum of two counts.
func (c Counts) Plus(other Counts) Counts {
	return Counts{c.Requests + other.Requests, c.Failed + other.Failed}
}

func (c Counts) String() string {
	if c.Requests == 0 {
		return "no requests"
	}
	return fmt.Sprintf("%d of %d requests failed (%.3g%%)", c.Failed, c.Requests, c.Percent())
}

// Measure is what is known of one cluster's requests.
type Measure struct {
	Counts
	// Partial means that the metrics of some Pod are not among the counts.
	Partial bool
}

// Verdict is what the requests say of a new cluster.
type Verdict int

const (
	// TooFew means that more requests are needed to tell.
	TooFew Verdict = iota
	// Unmeasured means that the verdict depends on metrics which are missing.
	Unmeasured
	// Within means that the rate is within the limit.
	Within
	// NoWorse means that it is past the limit, but that the old cluster's is as high. So a fix can ship during an outage.
	NoWorse
	// Exceeded means that it is past the limit, and worse than the old cluster's.
	Exceeded
)

// Passes reports whether an upgrade may go on.
func (v Verdict) Passes() bool { return v == Within || v == NoWorse }

// Needed returns how many requests it takes to show that a rate is within a limit: enough for one of them to fail.
func Needed(limit float64) int64 {
	if limit == 0 {
		return LeastRequests
	}
	return int64(min(max(math.Ceil(100/limit), LeastRequests), mostNeeded))
}

// Judge compares a new cluster with a limit, which is a percentage, and with the cluster that it replaces.
func Judge(limit float64, next, old Measure) Verdict {
	// A few requests are past the limit only if they would be so even when the rest that are needed succeeded.
	atBest := Counts{Requests: max(next.Requests, Needed(limit)), Failed: next.Failed}
	switch past := next.Requests >= LeastRequests && atBest.Percent() > limit; {
	case !past && next.Partial, past && old.Partial && old.Requests == 0:
		return Unmeasured
	case !past && next.Requests >= Needed(limit):
		return Within
	case !past:
		return TooFew
	case old.Percent() <= limit || clearlyWorse(next.Counts, old.Counts):
		return Exceeded
	case next.Partial:
		return Unmeasured
	case old.Requests >= LeastRequests && next.Percent() <= old.Percent():
		return NoWorse
	}
	return TooFew
}

// clearlyWorse is the two-proportion z-test.
func clearlyWorse(next, old Counts) bool {
	pooled := next.Plus(old).Percent()
	standardError := math.Sqrt(pooled * (100 - pooled) * (1/float64(next.Requests) + 1/float64(old.Requests)))
	return next.Percent()-old.Percent() > clearGap*standardError
}
