package children

import (
	"maps"
	"slices"
	"time"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	firstRetry   = 250 * time.Millisecond
	slowestRetry = 30 * time.Second
)

// Retries holds back, for one owner, the steps that something unwatched has refused: a quota, a
// permission, a missing object. Between tries a step keeps its finding and costs no request.
// The zero value is ready for use.
type Retries struct {
	blocked map[string]*block
}

type block struct {
	finding diagnose.Finding
	tries   int
	until   time.Time
	wanted  bool
}

// Try runs the step unless it is held back, and returns what blocks it, if anything. news is true
// when the step has just failed for another reason than the time before.
func (r *Retries) Try(step string, now time.Time, do func() *diagnose.Finding) (finding *diagnose.Finding, news bool) {
	b := r.blocked[step]
	if b != nil && now.Before(b.until) {
		b.wanted = true
		return &b.finding, false
	}
	finding = do()
	if finding == nil {
		delete(r.blocked, step)
		return nil, false
	}
	if b == nil {
		b = &block{}
		if r.blocked == nil {
			r.blocked = map[string]*block{}
		}
		r.blocked[step] = b
	}
	news = b.finding.Reason != finding.Reason
	*b = block{finding: *finding, tries: b.tries + 1, until: now.Add(min(firstRetry<<min(b.tries, 16), slowestRetry)), wanted: true}
	return finding, news
}

// Hurry lets every step run again at once.
func (r *Retries) Hurry() {
	for _, b := range r.blocked {
		b.tries, b.until = 0, time.Time{}
	}
}

// Next ends a pass. It forgets the steps that the pass did not ask for, and returns when the first
// of the others is due, or the zero time.
func (r *Retries) Next() time.Time {
	maps.DeleteFunc(r.blocked, func(_ string, b *block) bool { return !b.wanted })
	var due []time.Time
	for _, b := range r.blocked {
		b.wanted, due = false, append(due, b.until)
	}
	return Earliest(due...)
}

// Earliest returns the first of the times that is not zero, or the zero time.
func Earliest(times ...time.Time) time.Time {
	times = slices.DeleteFunc(times, time.Time.IsZero)
	if len(times) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(times, time.Time.Compare)
}

// Until returns the delay for a reconcile result: zero for the zero time, and positive otherwise.
func Until(due, now time.Time) time.Duration {
	if due.IsZero() {
		return 0
	}
	return max(due.Sub(now), time.Millisecond)
}
