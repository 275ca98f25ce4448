package autoscaler

import (
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	firstBackOff   = time.Minute
	longestBackOff = 10 * time.Minute
	// retryWindow is the time between two back-offs in which a group may grow. One Pod on a bad node
	// must not freeze its group for ever.
	retryWindow = 3 * time.Second
)

// backOff keeps demand away from a group whose Pods do not start.
type backOff struct {
	cause        diagnose.Finding
	rounds       int
	since, until time.Time
	// replicasRemoved is set once stuck replicas were removed. Their fault is then out of sight, but may not
	// be mended.
	replicasRemoved bool
}

// backOffStatus describes a group that is backed off, or has a fault.
type backOffStatus struct {
	group string
	cause diagnose.Finding
	since time.Time
	// faultPresent means that a replica still shows the fault.
	faultPresent bool
	// isNew means that the back-off has just begun, and does not merely continue the last one.
	isNew bool
}

func (s backOffStatus) finding() diagnose.Finding {
	return because(rayv1.ReasonGroupBackedOff, "group "+s.group+" is backed off: "+s.cause.Message, s.cause.Fix)
}

func (b *backOff) active(now time.Time) bool { return now.Before(b.until) }

// update takes the group's present fault, which may be nil. It returns nil for a sound group.
func (b *backOff) update(group string, fault *diagnose.Finding, now time.Time) *backOffStatus {
	if fault == nil && (!b.replicasRemoved || now.Sub(b.until) > longestBackOff) {
		*b = backOff{}
	}
	isNew := false
	if fault != nil && now.Sub(b.until) >= retryWindow {
		isNew = b.rounds == 0 || b.replicasRemoved
		delay := min(firstBackOff<<min(b.rounds, 8), longestBackOff)
		*b = backOff{cause: *fault, rounds: b.rounds + 1, since: now, until: now.Add(delay)}
	}
	if fault == nil && !b.active(now) {
		return nil
	}
	return &backOffStatus{group: group, cause: b.cause, since: b.since, faultPresent: fault != nil, isNew: isNew}
}
