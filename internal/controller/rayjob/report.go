package rayjob

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// report stores the status, and writes an event about what is new in it. It returns nil if it stored none.
func report(ctx context.Context, pass *reconcile.Pass, seen observation, plan plan) (*rayv1.RayJobStatus, error) {
	status := nextStatus(seen, plan, pass.Blocked, pass.Now)
	if stored, err := pass.Report(ctx, status); !stored {
		return nil, err
	}
	cause := plan.cause
	if len(pass.Blocked) > 0 {
		cause = diagnose.Finding{} // A refused step has had its own event.
	}
	switch e := eventFor(&seen.job.Status, status, cause); {
	case e == nil:
	case e.warning:
		pass.Warn(ctx, e.reason, "%s", e.message)
	default:
		pass.Note(ctx, e.reason, "%s", e.message)
	}
	return status, nil
}

// nextStatus is the plan's status with its conditions. blocked holds what refused the plan's steps.
func nextStatus(seen observation, plan plan, blocked []diagnose.Finding, now time.Time) *rayv1.RayJobStatus {
	status := plan.status.DeepCopy()
	status.ObservedGeneration = seen.job.Generation
	conditions := diagnose.ConditionsOf(seen.job, &status.Conditions, now)
	takeover.Show(conditions, plan.deferred)

	cause := plan.cause
	// No refused step, such as its Service, holds up a job that Ray has. That shows only as an event.
	if len(blocked) > 0 && status.JobStatus == "" {
		cause = blocked[0]
	}
	showProgress(conditions, status, cause)

	if seen.invalid() && status.JobDeploymentStatus != rayv1.JobDeploymentValidationFailed {
		// An invalid edit does not end an attempt that is under way, so it is only a warning.
		conditions.Show(rayv1.ConditionFieldsSupported, false, nil)
		conditions.Show(rayv1.ConditionSpecWarning, true, seen.verdict.Refusal)
	} else {
		seen.verdict.Show(conditions)
	}
	return status
}

// showProgress writes Ready, and Complete or Failed.
func showProgress(conditions diagnose.Conditions, status *rayv1.RayJobStatus, cause diagnose.Finding) {
	switch {
	case status.JobDeploymentStatus == rayv1.JobDeploymentComplete:
		reason, message := rayv1.ReasonJobSucceeded, "the job succeeded"
		if status.JobStatus == rayv1.JobStopped {
			reason, message = rayv1.ReasonJobStopped, "the job was stopped"
		}
		conditions.Set(rayv1.ConditionComplete, true, reason, message)
		conditions.Ready(reason, message)
	case status.JobDeploymentStatus == rayv1.JobDeploymentFailed:
		failure := diagnose.Finding{Reason: failureReason(status), Message: failureSummary(status)}
		if status.LastFailure != nil && status.LastFailure.LogTail != "" {
			failure.Fix = "The end of its log is in status.lastFailure.logTail."
		}
		conditions.Show(rayv1.ConditionFailed, true, &failure)
		conditions.NotReady(failure)
	case cause.Reason != "":
		conditions.NotReady(cause)
	case meta.FindStatusCondition(status.Conditions, rayv1.ConditionReady) == nil:
		conditions.NotReady(diagnose.Finding{Reason: rayv1.ReasonAwaitingSubmission, Message: askingRay})
	default:
		// The stored cause stands, and holds for this generation too.
		for i := range status.Conditions {
			status.Conditions[i].ObservedGeneration = conditions.Generation
		}
	}
}

// failureReason is status.reason, unless another writer left one there that a condition cannot have.
func failureReason(status *rayv1.RayJobStatus) string {
	if diagnose.ValidReason(status.Reason) {
		return status.Reason
	}
	return rayv1.ReasonAppFailed
}

// failureSummary is the failure on one short line, with no full stop: `kubectl get` shows it.
func failureSummary(status *rayv1.RayJobStatus) string {
	failure := status.LastFailure
	if failure == nil || failure.Reason != status.Reason {
		return diagnose.Summary(status.Message)
	}
	summary := diagnose.Summary(failure.Message)
	if failure.PodLoss != "" {
		return summary + ". " + podLossPrefix + diagnose.Quote(failure.PodLoss)
	}
	if exception := diagnose.Exception(failure.LogTail); exception != "" && !strings.Contains(summary, exception) {
		summary += ": " + exception
	}
	return summary
}

type event struct {
	warning         bool
	reason, message string
}

// eventFor returns the event for a change of status, or nil.
func eventFor(old, status *rayv1.RayJobStatus, cause diagnose.Finding) *event {
	restored := meta.FindStatusCondition(status.Conditions, rayv1.ConditionRestored)
	switch state := status.JobDeploymentStatus; {
	case restored != nil && old.JobDeploymentStatus == "":
		return &event{reason: restored.Reason, message: restored.Message}
	case state == old.JobDeploymentStatus:
		if cause.Reason != "" && cause.Fault() && cause.Reason != diagnose.ReadyReason(old.Conditions) {
			return &event{warning: true, reason: cause.Reason, message: cause.String()}
		}
	case state == rayv1.JobDeploymentValidationFailed:
		return &event{warning: true, reason: "InvalidRayJobSpec", message: status.Message}
	case state == rayv1.JobDeploymentFailed, state == rayv1.JobDeploymentRetrying:
		return &event{warning: true, reason: status.Reason, message: fmt.Sprintf("attempt %d failed: %s", *status.Failed, status.Message)}
	case state == rayv1.JobDeploymentComplete && status.JobID == "":
		return &event{reason: rayv1.ConditionComplete, message: "the job was stopped before it started"}
	case state == rayv1.JobDeploymentComplete:
		return &event{reason: rayv1.ConditionComplete, message: fmt.Sprintf("job %s ended as %s", status.JobID, status.JobStatus)}
	case state == rayv1.JobDeploymentInitializing && old.JobDeploymentStatus == rayv1.JobDeploymentQueued:
		return &event{reason: "LeftQueue", message: "its turn has come on RayCluster " + status.RayClusterName}
	}
	return nil
}
