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

// objectState is how far an object is from its spec, and why.
type objectState struct{ state, reason string }

// stateOf reads Stalled and Reconciling first: a RayService is Ready while its old cluster serves.
func stateOf(conditions []metav1.Condition) objectState {
	stalled := diagnose.FirstTrue(conditions, rayv1.ConditionStalled)
	reconciling := diagnose.FirstTrue(conditions, rayv1.ConditionReconciling)
	cause := cmp.Or(stalled, reconciling, meta.FindStatusCondition(conditions, rayv1.ConditionReady))
	if cause == nil {
		return objectState{stateProgressing, rayv1.ReasonNoStatus}
	}
	switch reason := labelValue(cause.Reason); {
	case stalled != nil:
		return objectState{stateStalled, reason}
	case reconciling == nil && cause.Status == metav1.ConditionTrue:
		return objectState{state: stateReady}
	case reason == rayv1.ReasonSuspended, reason == rayv1.ReasonSuspendComplete:
		return objectState{stateSuspended, rayv1.ReasonSuspended}
	case reason == rayv1.ReasonJobRunning:
		return objectState{stateRunning, reason}
	case diagnose.Finding{Reason: reason}.Fault():
		return objectState{stateFaulty, reason}
	default:
		return objectState{stateProgressing, reason}
	}
}

func serviceState(conditions []metav1.Condition) objectState {
	current := stateOf(conditions)
	if diagnose.ReadyReason(conditions) == rayv1.ReasonNoEndpoints {
		current.state = stateDown
	}
	return current
}

// jobState falls back on the job's stage, since KubeRay's CRD drops a RayJob's conditions.
func jobState(status *rayv1.RayJobStatus) objectState {
	switch stage := status.JobDeploymentStatus; {
	case stage == rayv1.JobDeploymentFailed:
		return objectState{stateFailed, labelValue(cmp.Or(status.Reason, rayv1.ReasonAppFailed))}
	case len(status.Conditions) > 0, stage == "":
		return stateOf(status.Conditions)
	case stage == rayv1.JobDeploymentComplete:
		return objectState{state: stateReady}
	case stage == rayv1.JobDeploymentValidationFailed:
		return objectState{stateStalled, rayv1.ReasonInvalidSpec}
	case stage == rayv1.JobDeploymentSuspended:
		return objectState{stateSuspended, rayv1.ReasonSuspended}
	case stage == rayv1.JobDeploymentRunning:
		return objectState{stateRunning, rayv1.ReasonJobRunning}
	default:
		return objectState{stateProgressing, labelValue(string(stage))}
	}
}

// cronState cannot judge a RayCronJob under KubeRay's CRD, which keeps neither its conditions nor
// its observedGeneration. Under ours that is never 0.
func cronState(status *rayv1.RayCronJobStatus) objectState {
	if status.ObservedGeneration == 0 && len(status.Conditions) == 0 {
		return objectState{stateUnknown, rayv1.ReasonNoStatus}
	}
	return stateOf(status.Conditions)
}

// labelValue keeps free text out of a label: others than the operator can write a status.
func labelValue(text string) string {
	if text == "" || diagnose.ValidReason(text) {
		return text
	}
	return "Other"
}
