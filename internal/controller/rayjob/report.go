package rayjob

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// report stores the status if it changed, and then announces what is new in it.
func (p *pass) report(ctx context.Context, plan plan) error {
	old, status := &p.job.Status, plan.status
	status.ObservedGeneration = p.job.Generation
	conditions := diagnose.Conditions{List: &status.Conditions, Generation: p.job.Generation, Now: p.now}
	cause := plan.cause
	// A job that runs is not held up by its Service, so that shows only as an event.
	if len(p.blocked) > 0 && status.JobStatus == "" {
		cause = p.blocked[0]
	}
	setResult(conditions, status, cause)
	p.setNotes(conditions, status)
	if equality.Semantic.DeepEqual(old, status) {
		return nil
	}
	if err := p.client.PatchStatus(ctx, p.object, status); err != nil {
		return err
	}
	p.memory.Written = status
	if restored := meta.FindStatusCondition(status.Conditions, rayv1.ConditionRestored); restored != nil && old.JobDeploymentStatus == "" {
		p.announce(ctx, corev1.EventTypeNormal, restored.Reason, restored.Message)
	} else if status.JobDeploymentStatus != old.JobDeploymentStatus {
		p.announceState(ctx, status)
	} else if was := meta.FindStatusCondition(old.Conditions, rayv1.ConditionReady); len(p.blocked) == 0 && cause.Reason != "" && cause.Fault() &&
		(was == nil || was.Reason != cause.Reason) {
		p.announce(ctx, corev1.EventTypeWarning, cause.Reason, cause.String())
	}
	return nil
}

func setResult(conditions diagnose.Conditions, status *rayv1.RayJobStatus, cause diagnose.Finding) {
	switch {
	case status.JobDeploymentStatus == rayv1.JobDeploymentComplete:
		reason, message := rayv1.ReasonJobSucceeded, "the job succeeded"
		if status.JobStatus == rayv1.JobStopped {
			reason, message = rayv1.ReasonJobStopped, "the job was stopped"
		}
		conditions.Set(rayv1.ConditionComplete, true, reason, message)
		conditions.Ready(reason, message)
	case status.JobDeploymentStatus == rayv1.JobDeploymentFailed:
		failure := diagnose.Finding{Reason: rayv1.ReasonAppFailed, Message: failureSummary(status)}
		if diagnose.ValidReason(status.Reason) {
			failure.Reason = status.Reason
		}
		if status.LastFailure != nil && status.LastFailure.LogTail != "" {
			failure.Fix = "The end of its log is in status.lastFailure.logTail."
		}
		conditions.Show(rayv1.ConditionFailed, true, &failure)
		conditions.NotReady(failure)
	case cause.Reason != "":
		conditions.NotReady(cause)
	case meta.FindStatusCondition(status.Conditions, rayv1.ConditionReady) == nil:
		conditions.NotReady(diagnose.Finding{Reason: rayv1.ReasonAwaitingSubmission, Message: "asking Ray about the job"})
	default:
		for i := range status.Conditions {
			status.Conditions[i].ObservedGeneration = conditions.Generation
		}
	}
}

func (p *pass) setNotes(conditions diagnose.Conditions, status *rayv1.RayJobStatus) {
	var unsupported, warnings *diagnose.Finding
	switch {
	case p.invalid == nil:
		unsupported = diagnose.Notes(rayv1.ReasonNotImplemented, validate.JobUnsupported(p.job))
		warnings = diagnose.Notes(rayv1.ConditionSpecWarning, append(validate.JobWarnings(p.job), validate.JobGangWarnings(p.job, p.options)...))
	case status.JobDeploymentStatus != rayv1.JobDeploymentValidationFailed:
		// An edit does not end an attempt that is under way.
		warnings = p.invalid
	}
	conditions.Show(rayv1.ConditionFieldsSupported, false, unsupported)
	conditions.Show(rayv1.ConditionSpecWarning, true, warnings)
}

func (p *pass) announceState(ctx context.Context, status *rayv1.RayJobStatus) {
	switch status.JobDeploymentStatus {
	case rayv1.JobDeploymentValidationFailed:
		p.announce(ctx, corev1.EventTypeWarning, "InvalidRayJobSpec", status.Message)
	case rayv1.JobDeploymentFailed, rayv1.JobDeploymentRetrying:
		p.announce(ctx, corev1.EventTypeWarning, status.Reason, fmt.Sprintf("attempt %d failed: %s", *status.Failed, status.Message))
	case rayv1.JobDeploymentComplete:
		p.announce(ctx, corev1.EventTypeNormal, rayv1.ConditionComplete, fmt.Sprintf("job %s ended as %s", status.JobID, status.JobStatus))
	default:
	}
}

func (p *pass) announce(ctx context.Context, kind, reason, note string) {
	children.Announce(ctx, p.events, p.object, kind, reason, note)
}
