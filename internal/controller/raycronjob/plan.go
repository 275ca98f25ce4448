package raycronjob

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	"github.com/raykeeper/raykeeper/internal/model/validate"
	"github.com/raykeeper/raykeeper/internal/text/cron"
)

// plan is what one pass should do. A zero time means none.
type plan struct {
	// halt is why no tick counts: the object is invalid or suspended. If it is nil, active is set.
	halt    *diagnose.Finding
	active  *rayv1.ActiveSchedule
	verdict reconcile.Verdict

	// last is the latest tick that is known to have a job.
	last time.Time
	// due is the tick to make a job for, and skipped the first of the missed ticks before it.
	due, skipped time.Time
	next         time.Time
	// held is set in place of due for a tick that may not start, and lapses is when it would be too late.
	held   *hold
	lapses time.Time
	// replace holds the jobs to delete before the due one is made.
	replace []*apiclient.RayJob

	// release holds the jobs that no longer need rayv1.FinalizerTick.
	release []*apiclient.RayJob
	remove  []*apiclient.RayJob
	adopt   []client.Object
}

// makePlan is pure.
func makePlan(object *apiclient.RayCronJob, seen observation, gates featuregate.Set, now time.Time) plan {
	cronJob := &object.RayCronJob
	p := plan{
		last:    lastTick(cronJob, seen.jobs),
		release: append(releasable(cronJob, seen.jobs), seen.strays...),
		adopt:   seen.orphans,
	}
	if faults := validate.CronJobGates(cronJob, gates); len(faults) > 0 {
		p.halt = new(diagnose.Invalid(faults))
		return p
	}
	p.verdict = reconcile.Judge(object, desired.Options{Gates: gates})
	p.halt = p.verdict.Refusal
	if p.halt != nil {
		return p
	}
	p.remove = beyondHistory(cronJob, seen.jobs)
	if cronJob.Spec.Suspend {
		p.halt = &diagnose.Finding{
			Reason:  rayv1.ReasonSuspended,
			Message: "spec.suspend is true, so no RayJob is created",
			Fix:     "Set it to false to go on from the next tick.",
		}
		return p
	}
	p.active = activeSchedule(cronJob, now)
	p.planTicks(cronJob, now)
	p.planStart(cronJob, seen.jobs, now)
	return p
}

// planTicks sets due, skipped and next for a valid spec.
func (p *plan) planTicks(cronJob *rayv1.RayCronJob, now time.Time) {
	after := cmp.Or(p.last, cronJob.CreationTimestamp.Time)
	// Validation has just read both.
	zone, _ := cron.Zone(cronJob.Spec.TimeZone)
	ticks, _ := cron.Parse(cronJob.Spec.Schedule, zone, after)
	// The creation time does not limit a recorded tick's successors: a restored object is younger than its ticks.
	if !p.active.Since.Equal(&cronJob.CreationTimestamp) {
		after = later(after, p.active.Since.Time)
	}
	p.due = ticks.Latest(after, now)
	p.next = ticks.Next(later(after, now))
	if first := ticks.Next(after); first.Before(p.due) {
		p.skipped = first
	}
}

// activeSchedule dates a resumption, a correction or a new schedule by when the operator first sees it.
func activeSchedule(cronJob *rayv1.RayCronJob, now time.Time) *rayv1.ActiveSchedule {
	active, stored := scheduleOf(&cronJob.Spec), cronJob.Status.ActiveSchedule
	switch {
	case stored != nil && stored.Schedule == active.Schedule && stored.TimeZone == active.TimeZone:
		active.Since = stored.Since
	case stored == nil && meta.FindStatusCondition(cronJob.Status.Conditions, rayv1.ConditionScheduleActive) == nil:
		// With no record of a pause or of another schedule, this one has always been in force.
		active.Since = cronJob.CreationTimestamp
	default:
		active.Since = metav1.NewTime(now.Truncate(time.Second))
	}
	return active
}

// scheduleOf returns the spec's schedule, with no date yet.
func scheduleOf(spec *rayv1.RayCronJobSpec) *rayv1.ActiveSchedule {
	return &rayv1.ActiveSchedule{Schedule: strings.Join(strings.Fields(spec.Schedule), " "), TimeZone: ptr.Deref(spec.TimeZone, "")}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
