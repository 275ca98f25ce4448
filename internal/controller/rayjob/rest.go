package rayjob

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

var _ reconcile.Sleeper = (*reconciler)(nil)

// Dormant implements reconcile.Sleeper. It holds for a finished job that has nothing left to delete or to stop.
func (r *reconciler) Dormant(ctx context.Context, object client.Object) bool {
	job := object.(*apiclient.RayJob)
	return job.Summary != nil && job.Summary.UpToDate && job.Summary.DeleteAt.IsZero() && !overdueInRay(&job.Status) && !r.holdsChildren(ctx, job)
}

// Rests implements reconcile.Sleeper.
func (r *reconciler) Rests(ctx context.Context, object client.Object, now time.Time) (until time.Time, rests bool) {
	job := object.(*apiclient.RayJob)
	return job.Summary.DeleteAt, r.atRest(ctx, job, now)
}

// atRest reports whether a job of which the cache has only a summary needs no pass now. It makes no request.
func (r *reconciler) atRest(ctx context.Context, job *apiclient.RayJob, now time.Time) bool {
	if due := job.Summary.DeleteAt; !job.Summary.UpToDate || (!due.IsZero() && !now.Before(due)) {
		return false
	}
	if r.holdsChildren(ctx, job) {
		return false
	}
	if !overdueInRay(&job.Status) {
		return true
	}
	// The job may still run on a cluster that it does not own.
	cluster := client.ObjectKey{Namespace: job.Namespace, Name: job.Status.RayClusterName}
	return apierrors.IsNotFound(r.client.Get(ctx, cluster, &apiclient.RayCluster{}, client.UnsafeDisableDeepCopy))
}

// holdsChildren waits for no watch: a child that the cache has yet to list wakes its job when it arrives.
func (r *reconciler) holdsChildren(ctx context.Context, job *apiclient.RayJob) bool {
	holds := func(name string, child client.Object) bool {
		err := r.client.Get(ctx, client.ObjectKey{Namespace: job.Namespace, Name: name}, child, client.UnsafeDisableDeepCopy, cache.NoWait)
		return err == nil && (metav1.IsControlledBy(child, job) || orphanOf(&job.RayJob, child))
	}
	var clusters apiclient.List[apiclient.RayCluster, *apiclient.RayCluster]
	controlled := client.MatchingFields{children.ControllerIndex: string(job.UID)}
	if err := r.client.List(ctx, &clusters, client.InNamespace(job.Namespace), controlled, client.UnsafeDisableDeepCopy, cache.NoWait); err != nil {
		return true
	}
	return len(clusters.Items) > 0 || r.holdsGang(ctx, &job.RayJob) || holds(job.Status.RayClusterName, &apiclient.RayCluster{}) ||
		holds(job.Name, &batchv1.Job{}) || holds(desired.JobHeadServiceName(&job.RayJob), &corev1.Service{})
}
