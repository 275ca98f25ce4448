package raycronjob

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// report stores the status, and writes an event if the schedule has halted, or a tick is held, for a new cause.
func report(ctx context.Context, pass *reconcile.Pass, cronJob *rayv1.RayCronJob, plan plan, started time.Time) error {
	status := nextStatus(cronJob, plan, started, diagnose.First(pass.Blocked), pass.Now)
	stored, err := pass.Report(ctx, status)
	if !stored || readyMessage(status) == readyMessage(&cronJob.Status) {
		return err
	}
	switch {
	case plan.held != nil:
		pass.Warn(ctx, plan.held.reason, "%s", plan.held.message)
	case plan.halt == nil:
	case plan.halt.Reason == rayv1.ReasonSuspended:
		pass.Note(ctx, "SuspendedRayCronJob", "%s", plan.halt)
	default:
		pass.Warn(ctx, "InvalidRayCronJobSpec", "%s", plan.halt)
	}
	return nil
}

func readyMessage(status *rayv1.RayCronJobStatus) string {
	if ready := meta.FindStatusCondition(status.Conditions, rayv1.ConditionReady); ready != nil {
		return ready.Message
	}
	return ""
}

// nextStatus is the status after a pass. started is the tick whose job the pass made, or the zero time.
func nextStatus(cronJob *rayv1.RayCronJob, plan plan, started time.Time, blocked *diagnose.Finding, now time.Time) *rayv1.RayCronJobStatus {
	status := cronJob.Status.DeepCopy()
	status.ObservedGeneration = cronJob.Generation
	status.ActiveSchedule = plan.active
	if last := later(plan.last, started); !last.IsZero() {
		status.LastScheduleTime = &metav1.Time{Time: last}
	}
	conditions := diagnose.ConditionsOf(cronJob, &status.Conditions, now)
	takeover.Show(conditions, plan.verdict.Deferred)
	plan.verdict.Show(conditions)
	switch {
	case plan.halt != nil:
		conditions.NotReady(*plan.halt)
		conditions.Set(rayv1.ConditionScheduleActive, false, plan.halt.Reason, "ticks pass without a job, and are not made up for")
		return status
	case blocked != nil:
		conditions.NotReady(*blocked)
	case plan.held != nil:
		conditions.Ready(rayv1.ReasonScheduled, plan.held.message+"; the next run is at "+stamp(plan.next))
	default:
		conditions.Ready(rayv1.ReasonScheduled, "the next run is at "+stamp(plan.next))
	}
	// The condition keeps release 0.1.0's form, for migrateStatus under its CRD and for a rollback.
	conditions.Set(rayv1.ConditionScheduleActive, true, rayv1.ReasonScheduled, releasedMessage(plan.active))
	meta.FindStatusCondition(status.Conditions, rayv1.ConditionScheduleActive).LastTransitionTime = plan.active.Since
	return status
}

func stamp(tick time.Time) string { return tick.Format(time.RFC3339) }
