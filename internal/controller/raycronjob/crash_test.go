package raycronjob

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

// world is an API server with one RayCronJob, whose operator may end after any write.
type world struct {
	cron *apiclient.RayCronJob
	jobs []*apiclient.RayJob
	now  time.Time
	crd  string
	made map[string]bool
}

// pass carries out the first few steps of a plan. A blind pass has no jobs in its cache.
func (w *world) pass(t *rapid.T, steps int, blind bool) {
	seen := w.jobs
	if blind {
		seen = nil
	}
	cronJob := read(w.cron)
	p := makePlan(cronJob, observation{jobs: seen}, gates, w.now)
	if p.due.After(w.now) || (p.halt == nil && !p.next.After(w.now)) || (w.cron.Spec.Suspend && !p.due.IsZero()) {
		t.Fatalf("at %s: %+v", w.now, p)
	}
	for _, step := range []func(){
		func() { w.create(t, p.due) },
		func() {
			for _, job := range p.release {
				job.Finalizers = nil
			}
			for _, job := range p.remove {
				job.DeletionTimestamp = &metav1.Time{Time: w.now}
			}
			w.collect()
		},
		func() { w.cron.Status = crds[w.crd](*nextStatus(&cronJob.RayCronJob, p, p.due, nil, w.now)) },
	}[:steps] {
		step()
	}
}

func (w *world) create(t *rapid.T, tick time.Time) {
	job := jobFor(w.cron, tick)
	if tick.IsZero() || slices.ContainsFunc(w.jobs, func(j *apiclient.RayJob) bool { return j.Name == job.Name }) {
		return
	}
	if w.made[job.Name] {
		t.Fatalf("the tick %s ran twice", tick)
	}
	w.made[job.Name], w.jobs = true, append(w.jobs, job)
}

func (w *world) collect() {
	w.jobs = slices.DeleteFunc(w.jobs, func(j *apiclient.RayJob) bool { return j.DeletionTimestamp != nil && !hasFinalizer(j) })
}

func (w *world) changeJob(t *rapid.T, change func(*apiclient.RayJob)) {
	if len(w.jobs) > 0 {
		change(w.jobs[rapid.IntRange(0, len(w.jobs)-1).Draw(t, "job")])
		w.collect()
	}
}

// Each of these zones changes its offset within three hours of the given time.
var beforeChange = map[string]time.Time{
	"America/New_York":    time.Date(2026, 11, 1, 4, 0, 0, 0, time.UTC),
	"Europe/Paris":        time.Date(2026, 3, 28, 23, 0, 0, 0, time.UTC),
	"Australia/Lord_Howe": time.Date(2026, 4, 4, 13, 0, 0, 0, time.UTC),
	"America/Havana":      time.Date(2026, 11, 1, 3, 0, 0, 0, time.UTC),
}

func newWorld(t *rapid.T, schedule string) *world {
	zone := rapid.SampledFrom([]string{"America/New_York", "Europe/Paris", "Australia/Lord_Howe", "America/Havana"}).Draw(t, "zone")
	crd := rapid.SampledFrom([]string{"current", "released", "KubeRay's"}).Draw(t, "CRD")
	w := &world{now: beforeChange[zone], crd: crd, made: map[string]bool{}}
	w.cron = newCron(schedule, zone, w.now)
	w.cron.Annotations[rayv1.AnnotationHistoryLimit] = "0"
	return w
}

func TestNoTickRunsTwice(t *testing.T) {
	schedules := rapid.SampledFrom([]string{"* * * * *", "*/20 * * * *", "30 0-2 * * *", "@daily", "@every 61s", "@every 25m10s"})
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, schedules.Draw(t, "schedule"))
		t.Repeat(map[string]func(*rapid.T){
			"": func(t *rapid.T) { w.pass(t, rapid.IntRange(0, 3).Draw(t, "steps"), rapid.Bool().Draw(t, "blind")) },
			"clock": func(t *rapid.T) {
				w.now = w.now.Add(time.Duration(rapid.IntRange(-1800, 7200).Draw(t, "seconds")) * time.Second)
			},
			"edit": func(t *rapid.T) {
				w.cron.Spec.Schedule = schedules.Draw(t, "schedule")
				w.cron.Generation++
			},
			"suspend": func(t *rapid.T) { w.cron.Spec.Suspend = rapid.Bool().Draw(t, "suspend") },
			"finish": func(t *rapid.T) {
				w.changeJob(t, func(j *apiclient.RayJob) { j.Status.JobDeploymentStatus = rayv1.JobDeploymentComplete })
			},
			"delete": func(t *rapid.T) {
				w.changeJob(t, func(j *apiclient.RayJob) { j.DeletionTimestamp = &metav1.Time{Time: w.now} })
			},
		})
		w.pass(t, 3, false)
		w.pass(t, 3, false)
		if i := slices.IndexFunc(w.jobs, hasFinalizer); i >= 0 {
			t.Fatalf("%s still has its finalizer", w.jobs[i].Name)
		}
	})
}

func TestCrashesLoseNoDailyRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, rapid.SampledFrom([]string{"30 0 * * *", "45 1 * * *", "15 2 * * *"}).Draw(t, "schedule"))
		w.now = w.now.Add(-12 * time.Hour)
		w.cron.CreationTimestamp.Time = w.now
		for range 2 * 48 {
			w.now = w.now.Add(30 * time.Minute)
			w.pass(t, rapid.IntRange(0, 3).Draw(t, "steps"), false)
			w.changeJob(t, func(j *apiclient.RayJob) { j.DeletionTimestamp = &metav1.Time{Time: w.now} })
			w.pass(t, 3, false)
		}
		if len(w.made) != 2 {
			t.Fatalf("two days made the jobs %v", w.made)
		}
	})
}
