package metrics

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Values of the label "state". They spare an alert from listing reasons.
const (
	stateReady       = "ready"
	stateRunning     = "running"
	stateSuspended   = "suspended"
	stateProgressing = "progressing"
	stateFaulty      = "faulty"
	stateStalled     = "stalled"
	stateDown        = "down"
	stateFailed      = "failed"
	stateUnknown     = "unknown"
)

// reasonNoStatus stands in for the reason of an object that has no Ready condition.
const reasonNoStatus = "NoStatus"

// standing is how far an object is from its spec, and why.
type standing struct{ state, reason string }

// standingOf reads Stalled and Reconciling first: a RayService is Ready while its old cluster serves.
func standingOf(conditions []metav1.Condition) standing {
	holding := func(kind string) *metav1.Condition {
		if c := meta.FindStatusCondition(conditions, kind); c != nil && c.Status == metav1.ConditionTrue {
			return c
		}
		return nil
	}
	stalled, reconciling := holding(rayv1.ConditionStalled), holding(rayv1.ConditionReconciling)
	cause := cmp.Or(stalled, reconciling, meta.FindStatusCondition(conditions, rayv1.ConditionReady))
	if cause == nil {
		return standing{stateProgressing, reasonNoStatus}
	}
	switch reason := word(cause.Reason); {
	case stalled != nil:
		return standing{stateStalled, reason}
	case reconciling == nil && cause.Status == metav1.ConditionTrue:
		return standing{state: stateReady}
	case reason == rayv1.ReasonSuspended, reason == rayv1.ReasonSuspendComplete:
		return standing{stateSuspended, rayv1.ReasonSuspended}
	case reason == rayv1.ReasonJobRunning:
		return standing{stateRunning, reason}
	case diagnose.Finding{Reason: reason}.Fault():
		return standing{stateFaulty, reason}
	default:
		return standing{stateProgressing, reason}
	}
}

func serviceStanding(conditions []metav1.Condition) standing {
	at := standingOf(conditions)
	if ready := meta.FindStatusCondition(conditions, rayv1.ConditionReady); ready != nil && ready.Reason == rayv1.ReasonNoEndpoints {
		at.state = stateDown
	}
	return at
}

// jobStanding falls back on the job's stage, since KubeRay's CRD drops a RayJob's conditions.
func jobStanding(status *rayv1.RayJobStatus) standing {
	switch stage := status.JobDeploymentStatus; {
	case stage == rayv1.JobDeploymentFailed:
		return standing{stateFailed, word(cmp.Or(status.Reason, rayv1.ReasonAppFailed))}
	case len(status.Conditions) > 0, stage == "":
		return standingOf(status.Conditions)
	case stage == rayv1.JobDeploymentComplete:
		return standing{state: stateReady}
	case stage == rayv1.JobDeploymentValidationFailed:
		return standing{stateStalled, rayv1.ReasonInvalidSpec}
	case stage == rayv1.JobDeploymentSuspended:
		return standing{stateSuspended, rayv1.ReasonSuspended}
	case stage == rayv1.JobDeploymentRunning:
		return standing{stateRunning, rayv1.ReasonJobRunning}
	default:
		return standing{stateProgressing, word(string(stage))}
	}
}

// cronStanding cannot judge a RayCronJob under KubeRay's CRD, which keeps neither its conditions nor
// its observedGeneration. Under ours that is never 0.
func cronStanding(status *rayv1.RayCronJobStatus) standing {
	if status.ObservedGeneration == 0 && len(status.Conditions) == 0 {
		return standing{stateUnknown, reasonNoStatus}
	}
	return standingOf(status.Conditions)
}

// word keeps free text out of a label: others than the operator can write a status.
func word(text string) string {
	if text == "" || diagnose.ValidReason(text) {
		return text
	}
	return "Other"
}
