package autoscaler

import (
	"time"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	firstBackOff   = time.Minute
	longestBackOff = 10 * time.Minute
	// opening is the time between two back-offs in which a group may grow. One Pod on a bad node
	// must not freeze its group for ever.
	opening = 3 * time.Second
)

// backOff keeps demand away from a group whose Pods do not start.
type backOff struct {
	cause        diagnose.Finding
	rounds       int
	since, until time.Time
	// gaveUp is set once stuck replicas were removed. The fault's absence then proves nothing.
	gaveUp bool
}

// trouble is a group that is backed off, or has a fault.
type trouble struct {
	group string
	cause diagnose.Finding
	since time.Time
	// present means that the fault is still in sight; fresh that the group was sound before.
	present, fresh bool
}

func (t trouble) String() string { return "group " + t.group + " is backed off: " + t.cause.Message }

func (b *backOff) holds(now time.Time) bool { return now.Before(b.until) }

func (b *backOff) update(group string, fault *diagnose.Finding, now time.Time) *trouble {
	if fault == nil && (!b.gaveUp || now.Sub(b.until) > longestBackOff) {
		*b = backOff{}
	}
	fresh := fault != nil && (b.rounds == 0 || b.gaveUp) && now.Sub(b.until) >= opening
	if fault != nil && now.Sub(b.until) >= opening {
		delay := min(firstBackOff<<min(b.rounds, 8), longestBackOff)
		*b = backOff{cause: *fault, rounds: b.rounds + 1, since: now, until: now.Add(delay)}
	}
	if fault == nil && !b.holds(now) {
		return nil
	}
	return &trouble{group: group, cause: b.cause, since: b.since, present: fault != nil, fresh: fresh}
}
