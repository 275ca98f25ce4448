package rayservice

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// phase is what a service as a whole is doing.
type phase int

const (
	serving phase = iota
	suspending
	suspended
	timedOut
)

func (o *observation) currentPhase() phase {
	conditions, deadline := o.service.Status.Conditions, o.initializingDeadline()
	stopping := o.service.Spec.Suspend || meta.IsStatusConditionTrue(conditions, rayv1.ConditionServiceSuspending)
	switch {
	case hasTimedOut(conditions):
		return timedOut
	case stopping && o.hasChildren():
		return suspending
	case stopping:
		return suspended
	case !deadline.IsZero() && !o.now.Before(deadline):
		return timedOut
	}
	return serving
}

// shutdownIsStored reports whether the stored status says that the service is being suspended, or has timed out.
func (o *observation) shutdownIsStored() bool {
	conditions := o.service.Status.Conditions
	return hasTimedOut(conditions) || meta.IsStatusConditionTrue(conditions, rayv1.ConditionServiceSuspending)
}

// initializingDeadline returns when a service that has never served gives up, or the zero time.
func (o *observation) initializingDeadline() time.Time {
	conditions, limit := o.service.Status.Conditions, validate.InitializingTimeout(o.service)
	ready := meta.FindStatusCondition(conditions, rayv1.ConditionReady)
	if limit == 0 || ready == nil || ready.Reason != rayv1.ReasonInitializing || o.active.cluster != nil {
		return time.Time{}
	}
	if o.paused() || wasPaused(conditions) {
		return time.Time{} // Time in a queue does not count.
	}
	return ready.LastTransitionTime.Add(limit)
}

func hasTimedOut(conditions []metav1.Condition) bool {
	return diagnose.ReadyReason(conditions) == rayv1.ReasonInitializingTimeout
}

// wasPaused reports whether the conditions show a service that waits for its cluster to be resumed.
func wasPaused(conditions []metav1.Condition) bool {
	busy := meta.FindStatusCondition(conditions, rayv1.ConditionReconciling)
	return busy != nil && busy.Reason == rayv1.ReasonSuspended
}
