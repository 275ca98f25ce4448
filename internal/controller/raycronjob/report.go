package raycronjob

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// report stores the status if it changed, and then announces what is new in it.
func (p *pass) report(ctx context.Context, plan plan) error {
	old, status := &p.object.Status, nextStatus(&p.object.RayCronJob, plan, p.started, diagnose.First(p.blocked), p.now)
	if equality.Semantic.DeepEqual(old, status) {
		return nil
	}
	if err := p.client.PatchStatus(ctx, p.object, status); apiclient.Overtaken(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("storing the status: %w", err)
	}
	p.memory.Written = status
	switch was := meta.FindStatusCondition(old.Conditions, rayv1.ConditionReady); {
	case plan.halt == nil, was != nil && was.Message == meta.FindStatusCondition(status.Conditions, rayv1.ConditionReady).Message:
	case plan.halt.Reason == rayv1.ReasonSuspended:
		p.event(ctx, corev1.EventTypeNormal, "SuspendedRayCronJob", "%s", plan.halt)
	default:
		p.event(ctx, corev1.EventTypeWarning, "InvalidRayCronJobSpec", "%s", plan.halt)
	}
	return nil
}

// nextStatus is the status after a pass that made the job of the tick started, if that is not zero.
func nextStatus(cron *rayv1.RayCronJob, plan plan, started time.Time, blocked *diagnose.Finding, now time.Time) *rayv1.RayCronJobStatus {
	status := cron.Status.DeepCopy()
	status.ObservedGeneration = cron.Generation
	if last := later(plan.last, started); !last.IsZero() {
		status.LastScheduleTime = &metav1.Time{Time: last}
	}
	conditions := diagnose.Conditions{List: &status.Conditions, Generation: cron.Generation, Now: now}
	takeover.Show(conditions, plan.deferred)
	switch {
	case plan.halt != nil:
		conditions.NotReady(*plan.halt)
		conditions.Set(conditionActive, false, plan.halt.Reason, "ticks pass without a job, and are not made up for")
		return status
	case blocked != nil:
		conditions.NotReady(*blocked)
	default:
		conditions.Ready(rayv1.ReasonScheduled, "the next run is at "+stamp(plan.next))
	}
	conditions.Set(conditionActive, true, rayv1.ReasonScheduled, describe(&cron.Spec))
	meta.FindStatusCondition(status.Conditions, conditionActive).LastTransitionTime = metav1.NewTime(plan.since)
	return status
}

func stamp(tick time.Time) string { return tick.Format(time.RFC3339) }
