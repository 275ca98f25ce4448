package reconcile

import (
	"maps"
	"time"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	firstRetry   = 250 * time.Millisecond
	slowestRetry = 30 * time.Second
)

// retries holds the back-off of one object's refused steps, by name.
type retries map[string]*refusal

type refusal struct {
	finding diagnose.Finding
	tries   int
	until   time.Time
	// wanted is set when the present pass has asked for the step.
	wanted bool
}

// try runs the step unless it is backing off, and returns what blocks it. isNew means that the step
// has just failed for another reason than the time before.
func (r *retries) try(step string, now time.Time, do func() *diagnose.Finding) (finding *diagnose.Finding, isNew bool) {
	var last refusal
	if known := (*r)[step]; known != nil {
		known.wanted = true
		last = *known
	}
	if now.Before(last.until) {
		return &last.finding, false
	}
	finding = do()
	if finding == nil {
		delete(*r, step)
		return nil, false
	}
	if *r == nil {
		*r = retries{}
	}
	delay := min(firstRetry<<min(last.tries, 16), slowestRetry)
	(*r)[step] = &refusal{finding: *finding, tries: last.tries + 1, until: now.Add(delay), wanted: true}
	return finding, last.finding.Reason != finding.Reason
}

// reset lets every step run again at once.
func (r *retries) reset() {
	for _, refused := range *r {
		refused.tries, refused.until = 0, time.Time{}
	}
}

// next ends a pass. It forgets the steps that the pass did not ask for, and returns when the first
// of the others is due, or the zero time.
func (r *retries) next() (due time.Time) {
	maps.DeleteFunc(*r, func(_ string, refused *refusal) bool { return !refused.wanted })
	for _, refused := range *r {
		refused.wanted = false
		due = Earliest(due, refused.until)
	}
	return due
}
