package raycronjob

import (
	"cmp"
	"slices"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// maxBatch keeps a long history from delaying a tick. Each deletion, or adoption, brings another pass.
const maxBatch = 50

func finished(job *apiclient.RayJob) bool { return rayspec.JobOver(job.Status.JobDeploymentStatus) }

func hasFinalizer(job *apiclient.RayJob) bool {
	return slices.Contains(job.Finalizers, rayv1.FinalizerTick)
}

func tickOf(cronJob *rayv1.RayCronJob, job *apiclient.RayJob) time.Time {
	return desired.TickOf(cronJob.Name, &job.RayJob)
}

func recordedTick(cronJob *rayv1.RayCronJob) time.Time {
	if cronJob.Status.LastScheduleTime == nil {
		return time.Time{}
	}
	return cronJob.Status.LastScheduleTime.Time
}

// recorded reports whether the stored status alone keeps the job's tick from running again.
// Without one, as after a restore, no tick from before the object's creation runs.
func recorded(cronJob *rayv1.RayCronJob, job *apiclient.RayJob) bool {
	return !tickOf(cronJob, job).After(cmp.Or(recordedTick(cronJob), cronJob.CreationTimestamp.Time))
}

// lastTick also looks at the jobs, since the operator may have ended between a create and its record.
func lastTick(cronJob *rayv1.RayCronJob, jobs []*apiclient.RayJob) time.Time {
	last := recordedTick(cronJob)
	for _, job := range jobs {
		if !recorded(cronJob, job) {
			last = later(last, tickOf(cronJob, job))
		}
	}
	return last
}

// releasable returns the jobs that no longer need their finalizer.
func releasable(cronJob *rayv1.RayCronJob, jobs []*apiclient.RayJob) []*apiclient.RayJob {
	return filter(jobs, func(job *apiclient.RayJob) bool { return hasFinalizer(job) && recorded(cronJob, job) })
}

// beyondHistory returns the finished jobs to delete, oldest first.
func beyondHistory(cronJob *rayv1.RayCronJob, jobs []*apiclient.RayJob) []*apiclient.RayJob {
	limit, limited := validate.HistoryLimit(cronJob)
	if !limited {
		return nil
	}
	history := filter(jobs, func(job *apiclient.RayJob) bool { return finished(job) && job.DeletionTimestamp == nil })
	// A job that a person ran has no tick.
	began := func(job *apiclient.RayJob) time.Time { return cmp.Or(tickOf(cronJob, job), job.CreationTimestamp.Time) }
	slices.SortFunc(history, func(a, b *apiclient.RayJob) int {
		return cmp.Or(began(a).Compare(began(b)), cmp.Compare(a.Name, b.Name))
	})
	surplus := history[:max(len(history)-limit, 0)]
	surplus = filter(surplus, func(job *apiclient.RayJob) bool { return !hasFinalizer(job) && recorded(cronJob, job) })
	return surplus[:min(len(surplus), maxBatch)]
}

func filter(jobs []*apiclient.RayJob, keep func(*apiclient.RayJob) bool) []*apiclient.RayJob {
	return slices.DeleteFunc(slices.Clone(jobs), func(job *apiclient.RayJob) bool { return !keep(job) })
}
