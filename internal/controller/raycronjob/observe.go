package raycronjob

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// observation holds jobs that share memory with the cache, and so must not be changed.
type observation struct {
	// jobs are those that the RayCronJob controls, as far as they bear on its plan.
	jobs []*apiclient.RayJob
	// strays have its label and the tick's finalizer, but it does not control them.
	strays []*apiclient.RayJob
	// orphans were left without an owner by a restore.
	orphans []client.Object
}

func (r *reconciler) observe(ctx context.Context, cronJob *rayv1.RayCronJob) (seen observation, err error) {
	_, limited := validate.HistoryLimit(cronJob)
	err = r.eachJob(ctx, cronJob.Namespace, cache.ChildrenOf(cronJob), func(job *apiclient.RayJob) {
		if limited || !finished(job) || hasFinalizer(job) || !recorded(cronJob, job) {
			seen.jobs = append(seen.jobs, job)
		}
	})
	if err != nil {
		return seen, err
	}
	err = r.eachJob(ctx, cronJob.Namespace, client.MatchingLabels{rayv1.LabelCronJob: cronJob.Name}, func(job *apiclient.RayJob) {
		switch {
		case hasFinalizer(job) && !metav1.IsControlledBy(job, cronJob):
			seen.strays = append(seen.strays, job)
		case children.Ownerless(job) && fromBeforeRestore(cronJob, job) && len(seen.orphans) < maxBatch:
			seen.orphans = append(seen.orphans, job)
		}
	})
	return seen, err
}

// fromBeforeRestore reports whether an earlier object of this name made the job. A later job without
// an owner has been set free on purpose.
func fromBeforeRestore(cronJob *rayv1.RayCronJob, job *apiclient.RayJob) bool {
	return desired.ScheduledBy(cronJob.Name, &job.RayJob) && tickOf(cronJob, job).Before(cronJob.CreationTimestamp.Time)
}

func (r *reconciler) eachJob(ctx context.Context, namespace string, filter client.ListOption, visit func(*apiclient.RayJob)) error {
	list := &apiclient.RayJobList{}
	visitObject := func(job client.Object) { visit(job.(*apiclient.RayJob)) }
	return r.watches.Each(ctx, list, visitObject, client.InNamespace(namespace), filter, client.UnsafeDisableDeepCopy)
}
