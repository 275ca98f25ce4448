package raycronjob

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/validate"
	"github.com/raykeeper/raykeeper/internal/text/cron"
)

// conditionActive is False while ticks do not count. While it is True, its message names the
// schedule, and its transition time says since when that one has been in force.
const conditionActive = "ScheduleActive"

// plan is what one pass should do. A zero time means none.
type plan struct {
	// halt is why no tick counts: the object is invalid or suspended.
	halt *diagnose.Finding
	// deferred stands in for a refusal that KubeRay would not have made.
	deferred []string
	// since is when the schedule came into force.
	since time.Time
	// last is the latest tick that is known to have a job.
	last time.Time
	// due is the tick to make a job for, and skipped the first of those that it overtook.
	due, skipped time.Time
	next         time.Time
	// release holds the jobs that no longer need desired.FinalizerTick.
	release []*apiclient.RayJob
	remove  []*apiclient.RayJob
	adopt   []client.Object
}

// makePlan decides from a RayCronJob and the jobs that it controls.
func makePlan(object *apiclient.RayCronJob, jobs []*apiclient.RayJob, now time.Time) plan {
	cronJob := &object.RayCronJob
	p := plan{last: lastTick(cronJob, jobs), release: releasable(cronJob, jobs)}
	origin := p.last
	if origin.IsZero() {
		origin = cronJob.CreationTimestamp.Time
	}
	ticks, errs := p.readSchedule(object, origin)
	if len(errs) > 0 {
		p.halt = new(diagnose.Invalid(errs))
		return p
	}
	p.remove = beyondHistory(cronJob, jobs)
	if cronJob.Spec.Suspend {
		p.halt = &diagnose.Finding{Reason: rayv1.ReasonSuspended, Message: "spec.suspend is true, so no RayJob is created", Fix: "Set it to false to go on from the next tick."}
		return p
	}
	p.since = inForceSince(cronJob, now)
	after := origin
	// The creation time is no bound beside lastScheduleTime: a restored object is younger than its ticks.
	if !p.since.Equal(cronJob.CreationTimestamp.Time) {
		after = later(after, p.since)
	}
	p.due, p.next = ticks.Latest(after, now), ticks.Next(later(after, now))
	if first := ticks.Next(after); first.Before(p.due) {
		p.skipped = first
	}
	return p
}

// refused is the plan for an object that the operator's settings do not allow.
func (p *plan) refused(errs field.ErrorList) plan {
	return plan{halt: new(diagnose.Invalid(errs)), last: p.last, release: p.release}
}

func (p *plan) readSchedule(object *apiclient.RayCronJob, origin time.Time) (*cron.Schedule, field.ErrorList) {
	if len(object.Unreadable) > 0 {
		return nil, object.Unreadable
	}
	errs, deferred := takeover.Tolerate(object, validate.CronJob(&object.RayCronJob))
	p.deferred = deferred
	if len(errs) > 0 {
		return nil, errs
	}
	// Validation has just read both.
	zone, _ := cron.Zone(object.Spec.TimeZone)
	ticks, _ := cron.Parse(object.Spec.Schedule, zone, origin)
	return ticks, nil
}

// lastTick also looks at the jobs, since the operator may have ended between a create and its record.
func lastTick(cronJob *rayv1.RayCronJob, jobs []*apiclient.RayJob) time.Time {
	last := recordedTick(cronJob)
	for _, job := range jobs {
		if !recorded(cronJob, job) {
			last = later(last, desired.TickOf(cronJob.Name, &job.RayJob))
		}
	}
	return last
}

func recordedTick(cronJob *rayv1.RayCronJob) time.Time {
	if cronJob.Status.LastScheduleTime == nil {
		return time.Time{}
	}
	return cronJob.Status.LastScheduleTime.Time
}

// inForceSince dates a resumption, a correction or a new schedule by when the operator first sees
// it. With no record of one, the schedule has always been in force.
func inForceSince(cronJob *rayv1.RayCronJob, now time.Time) time.Time {
	switch active := meta.FindStatusCondition(cronJob.Status.Conditions, conditionActive); {
	case active == nil:
		return cronJob.CreationTimestamp.Time
	case active.Status == metav1.ConditionTrue && active.Message == describe(&cronJob.Spec):
		return active.LastTransitionTime.Time
	default:
		return now.Truncate(time.Second)
	}
}

// describe is compared with its stored result, so new wording would count as an edit of every schedule.
func describe(spec *rayv1.RayCronJobSpec) string {
	zone := "the operator's time zone"
	if spec.TimeZone != nil {
		zone = *spec.TimeZone
	}
	return diagnose.Clip(fmt.Sprintf("%q in %s", strings.Join(strings.Fields(spec.Schedule), " "), zone), diagnose.MaxMessage)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
