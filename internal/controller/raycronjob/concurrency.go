package raycronjob

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// hold is why a tick that has come has no job. Its reason is that of an event.
type hold struct{ reason, message string }

func concurrency(cronJob *rayv1.RayCronJob) string {
	return cmp.Or(cronJob.Annotations[rayv1.AnnotationConcurrency], rayv1.ConcurrencyAllow)
}

// planStart applies the starting deadline and the concurrency policy to the tick that is due. A tick that is held is
// not recorded, so it stays due until it runs, or a later one takes its place.
func (p *plan) planStart(cronJob *rayv1.RayCronJob, jobs []*apiclient.RayJob, now time.Time) {
	if p.due.IsZero() {
		return
	}
	deadline := annotation.ParseDuration(cronJob.Annotations[rayv1.AnnotationStartingDeadline])
	active := filter(jobs, func(job *apiclient.RayJob) bool { return !finished(job) })
	switch policy := concurrency(cronJob); {
	case deadline > 0 && !now.Before(p.due.Add(deadline)):
		const late = "the run for %s is skipped, since it did not start within the %s of %s"
		p.held = &hold{"MissedSchedule", fmt.Sprintf(late, stamp(p.due), deadline, rayv1.AnnotationStartingDeadline)}
	case policy == rayv1.ConcurrencyForbid && len(active) > 0:
		first := slices.MinFunc(active, func(a, b *apiclient.RayJob) int { return cmp.Compare(a.Name, b.Name) })
		const waits = "the run for %s waits for RayJob %s to end, since %s is forbid"
		p.held = &hold{"JobAlreadyActive", fmt.Sprintf(waits, stamp(p.due), first.Name, rayv1.AnnotationConcurrency)}
		if deadline > 0 {
			p.lapses = p.due.Add(deadline)
		}
	case policy == rayv1.ConcurrencyReplace:
		p.replace = active
	}
	if p.held != nil {
		p.due, p.skipped = time.Time{}, time.Time{}
	}
}

// makeRoom comes before the due tick's job is created, and deletes the jobs that it replaces. It asks the API server,
// since the cache may lack the last job, or its end. stale means that the plan rests on such a gap.
func makeRoom(ctx context.Context, pass *reconcile.Pass, cronJob *rayv1.RayCronJob, plan plan) (stale bool, err error) {
	if concurrency(cronJob) == rayv1.ConcurrencyAllow {
		return false, nil
	}
	names := sets.New(desired.ScheduledJobName(cronJob.Name, plan.last))
	for _, job := range plan.replace {
		names.Insert(job.Name)
	}
	for _, name := range sets.List(names) {
		job := &apiclient.RayJob{}
		if err := pass.Client.Live.Get(ctx, children.Key(cronJob, name), job); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		if !metav1.IsControlledBy(job, cronJob) || finished(job) {
			continue
		}
		if concurrency(cronJob) == rayv1.ConcurrencyForbid {
			return true, nil
		}
		deleted, err := pass.Delete(ctx, job)
		if err != nil {
			return false, err
		}
		if deleted {
			pass.Note(ctx, "ReplacedRayJob", "deleted RayJob %s, which had not ended when the run for %s was due", name, stamp(plan.due))
		}
	}
	return false, nil
}
