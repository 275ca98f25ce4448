package raycronjob

import (
	"cmp"
	"slices"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// maxRemovals keeps a long history from delaying a tick. Each deletion, or adoption, brings another pass.
const maxRemovals = 50

func finished(job *apiclient.RayJob) bool {
	state := job.Status.JobDeploymentStatus
	return state == rayv1.JobDeploymentComplete || state == rayv1.JobDeploymentFailed || state == rayv1.JobDeploymentValidationFailed
}

func held(job *apiclient.RayJob) bool { return slices.Contains(job.Finalizers, desired.FinalizerTick) }

// recorded reports whether the stored status alone keeps the job's tick from running again.
// Without one, as after a restore, no tick from before the object's creation runs.
func recorded(cron *rayv1.RayCronJob, job *apiclient.RayJob) bool {
	return !desired.TickOf(cron.Name, &job.RayJob).After(cmp.Or(recordedTick(cron), cron.CreationTimestamp.Time))
}

func releasable(cron *rayv1.RayCronJob, jobs []*apiclient.RayJob) []*apiclient.RayJob {
	return slices.DeleteFunc(slices.Clone(jobs), func(job *apiclient.RayJob) bool { return !held(job) || !recorded(cron, job) })
}

// beyondHistory returns the finished jobs to delete, oldest first.
func beyondHistory(cron *rayv1.RayCronJob, jobs []*apiclient.RayJob) []*apiclient.RayJob {
	limit, limited := validate.HistoryLimit(cron)
	if !limited {
		return nil
	}
	old := slices.DeleteFunc(slices.Clone(jobs), func(job *apiclient.RayJob) bool { return !finished(job) || job.DeletionTimestamp != nil })
	slices.SortFunc(old, func(a, b *apiclient.RayJob) int {
		return cmp.Or(desired.TickOf(cron.Name, &a.RayJob).Compare(desired.TickOf(cron.Name, &b.RayJob)), cmp.Compare(a.Name, b.Name))
	})
	old = slices.DeleteFunc(old[:max(len(old)-limit, 0)], func(job *apiclient.RayJob) bool { return held(job) || !recorded(cron, job) })
	return old[:min(len(old), maxRemovals)]
}
