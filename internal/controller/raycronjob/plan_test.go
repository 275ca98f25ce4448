package raycronjob

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/featuregate"
)

var gates featuregate.Set

var midnight = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func at(hour, minute int) time.Time {
	return midnight.Add(time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute)
}

func newCron(schedule, zone string, created time.Time) *apiclient.RayCronJob {
	return &apiclient.RayCronJob{RayCronJob: rayv1.RayCronJob{
		ObjectMeta: metav1.ObjectMeta{
			Name: "report", UID: "1", CreationTimestamp: metav1.NewTime(created), Annotations: map[string]string{},
		},
		Spec: rayv1.RayCronJobSpec{Schedule: schedule, TimeZone: &zone, JobTemplate: rayv1.RayJobSpec{
			Entrypoint: "true", ClusterSelector: map[string]string{rayv1.LabelCluster: "shared"},
		}},
	}}
}

func jobFor(cron *apiclient.RayCronJob, tick time.Time) *apiclient.RayJob {
	return &apiclient.RayJob{RayJob: *desired.ScheduledJob(&cron.RayCronJob, tick)}
}

// settle stores the status of a pass in which nothing fails.
func settle(cron *apiclient.RayCronJob, now time.Time) {
	p := makePlan(cron, observation{}, gates, now)
	cron.Status = *nextStatus(&cron.RayCronJob, p, p.due, nil, now)
}

func TestPlan(t *testing.T) {
	type ticks struct {
		Halt               string
		Due, Skipped, Next time.Time
	}
	// during has the operator see a change at 00:40, and its reversal at 03:10.
	during := func(change func(*rayv1.RayCronJobSpec)) func(*apiclient.RayCronJob) {
		return func(c *apiclient.RayCronJob) {
			before := c.Spec
			change(&c.Spec)
			settle(c, at(0, 40))
			c.Spec = before
			settle(c, at(3, 10))
		}
	}
	ran := func(tick time.Time) func(*apiclient.RayCronJob) {
		return func(c *apiclient.RayCronJob) { c.Status.LastScheduleTime = &metav1.Time{Time: tick} }
	}
	afterEdit := func(change func(*rayv1.RayCronJobSpec)) func(*apiclient.RayCronJob) {
		return func(c *apiclient.RayCronJob) {
			settle(c, at(2, 0))
			change(&c.Spec)
		}
	}
	refused := ticks{Halt: rayv1.ReasonInvalidSpec}
	waits, runs := ticks{Next: at(4, 0)}, ticks{Due: at(3, 0), Next: at(4, 0)}
	for name, c := range map[string]struct {
		past func(*apiclient.RayCronJob)
		want ticks
	}{
		"one tick is due":       {ran(at(2, 0)), runs},
		"the tick has run":      {ran(at(3, 0)), waits},
		"never ran":             {func(*apiclient.RayCronJob) {}, ticks{Due: at(3, 0), Skipped: at(1, 0), Next: at(4, 0)}},
		"older than the object": {ran(at(-9, 0)), ticks{Due: at(3, 0), Skipped: at(-8, 0), Next: at(4, 0)}},
		"the clock went back":   {ran(at(7, 0)), ticks{Next: at(8, 0)}},
		"was suspended":         {during(func(s *rayv1.RayCronJobSpec) { s.Suspend = true }), waits},
		"was invalid":           {during(func(s *rayv1.RayCronJobSpec) { s.JobTemplate.ClusterSelector = nil }), waits},
		"had another schedule":  {during(func(s *rayv1.RayCronJobSpec) { s.Schedule = "@yearly" }), waits},
		"a new zone":            {afterEdit(func(s *rayv1.RayCronJobSpec) { s.TimeZone = new("Europe/Paris") }), waits},
		"a new template":        {afterEdit(func(s *rayv1.RayCronJobSpec) { s.JobTemplate.Entrypoint = "ls" }), runs},
		"a new interval":        {afterEdit(func(s *rayv1.RayCronJobSpec) { s.Schedule = "@every 50m" }), ticks{Next: at(3, 40)}},
		"is suspended":          {afterEdit(func(s *rayv1.RayCronJobSpec) { s.Suspend = true }), ticks{Halt: rayv1.ReasonSuspended}},
		"is invalid":            {afterEdit(func(s *rayv1.RayCronJobSpec) { s.Schedule = "TZ=" }), refused},
		"a bad zone":            {afterEdit(func(s *rayv1.RayCronJobSpec) { s.TimeZone = new("Mars") }), refused},
		"had a bad zone":        {during(func(s *rayv1.RayCronJobSpec) { s.TimeZone = new("Mars") }), waits},
		"had a bare TZ":         {during(func(s *rayv1.RayCronJobSpec) { s.Schedule = "TZ=" }), waits},
		"new spacing":           {afterEdit(func(s *rayv1.RayCronJobSpec) { s.Schedule = " @hourly" }), runs},
		"had a bad limit": {
			func(c *apiclient.RayCronJob) {
				c.Annotations[rayv1.AnnotationHistoryLimit] = "few"
				settle(c, at(0, 40))
				c.Annotations[rayv1.AnnotationHistoryLimit] = "5"
			},
			waits,
		},
		"has a bad limit": {func(c *apiclient.RayCronJob) { c.Annotations[rayv1.AnnotationHistoryLimit] = "few" }, refused},
		"is unreadable": {
			func(c *apiclient.RayCronJob) {
				c.Unreadable = field.ErrorList{field.Invalid(field.NewPath("spec"), 1, "")}
			},
			refused,
		},
	} {
		cron := newCron("@hourly", "UTC", at(0, 30))
		c.past(cron)
		p := makePlan(cron, observation{}, gates, at(3, 20))
		got := ticks{Due: p.due, Skipped: p.skipped, Next: p.next}
		if p.halt != nil {
			got.Halt = p.halt.Reason
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestHistory(t *testing.T) {
	cron := newCron("@hourly", "UTC", midnight)
	cron.Status.LastScheduleTime = &metav1.Time{Time: at(6, 0)}
	var jobs []*apiclient.RayJob
	for hour, state := range map[int]rayv1.JobDeploymentStatus{
		0: rayv1.JobDeploymentRunning, 1: rayv1.JobDeploymentFailed, 2: rayv1.JobDeploymentRetrying, 3: rayv1.JobDeploymentValidationFailed,
		4: rayv1.JobDeploymentSuspended, 5: rayv1.JobDeploymentComplete, 6: rayv1.JobDeploymentComplete, 7: rayv1.JobDeploymentComplete,
	} {
		job := jobFor(cron, at(hour, 0))
		job.Finalizers, job.Status.JobDeploymentStatus = nil, state
		if hour == 6 {
			job.DeletionTimestamp = &metav1.Time{Time: midnight}
		}
		jobs = append(jobs, job)
	}
	// The job of 07:00 always stays, as the only record of its tick.
	for limit, want := range map[string][]int{"": nil, "-1": nil, "0": {1, 3, 5}, "2": {1, 3}, "3": {1}, "4": nil} {
		clear(cron.Annotations)
		if limit != "" {
			cron.Annotations[rayv1.AnnotationHistoryLimit] = limit
		}
		var got []int
		for _, job := range makePlan(cron, observation{jobs: jobs}, gates, at(7, 30)).remove {
			got = append(got, desired.TickOf(cron.Name, &job.RayJob).Hour())
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("limit %q: hours of the deleted jobs (-want +got):\n%s", limit, diff)
		}
	}
}

func TestAMisspeltAnnotationIsNamedAndStopsNothing(t *testing.T) {
	for key, warned := range map[string]bool{rayv1.AnnotationHistoryLimit: false, "raykeeper.io/history-limt": true} {
		cron := newCron("@hourly", "UTC", at(0, 30))
		cron.Annotations = map[string]string{key: "3"}
		settle(cron, at(0, 45))
		warning := meta.FindStatusCondition(cron.Status.Conditions, rayv1.ConditionSpecWarning)
		if (warning != nil) != warned || (warned && !strings.Contains(warning.Message, "history-limit")) {
			t.Errorf("%s: the warning is %+v", key, warning)
		}
		if !meta.IsStatusConditionTrue(cron.Status.Conditions, rayv1.ConditionReady) {
			t.Errorf("%s: the schedule is not ready", key)
		}
	}
}
