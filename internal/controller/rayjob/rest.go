package rayjob

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/gang"
)

var _ reconcile.Sleeper = (*reconciler)(nil)

// Dormant implements reconcile.Sleeper. It holds for a finished job that has nothing left to delete or to stop.
func (r *reconciler) Dormant(ctx context.Context, object client.Object) bool {
	job := object.(*apiclient.RayJob)
	settled := job.Summary != nil && job.Summary.UpToDate && job.Summary.DeleteAt.IsZero()
	return settled && !overdueInRay(&job.Status) && !r.hasChildren(ctx, job)
}

// Rests implements reconcile.Sleeper.
func (r *reconciler) Rests(ctx context.Context, object client.Object, now time.Time) (until time.Time, rests bool) {
	job := object.(*apiclient.RayJob)
	until = job.Summary.DeleteAt
	deletionDue := !until.IsZero() && !now.Before(until)
	if !job.Summary.UpToDate || deletionDue || r.hasChildren(ctx, job) {
		return until, false
	}
	if !overdueInRay(&job.Status) {
		return until, true
	}
	// The job may still run on a cluster that it does not own.
	cluster := children.Key(job, job.Status.RayClusterName)
	return until, apierrors.IsNotFound(r.Client.Get(ctx, cluster, &apiclient.RayCluster{}, client.UnsafeDisableDeepCopy))
}

// hasChildren waits for no watch: a child that the cache has yet to list wakes its job when it arrives.
func (r *reconciler) hasChildren(ctx context.Context, job *apiclient.RayJob) bool {
	has := func(name string, child client.Object) bool {
		key := children.Key(job, name)
		err := r.Client.Get(ctx, key, child, client.UnsafeDisableDeepCopy, cache.NoWait)
		return err == nil && (metav1.IsControlledBy(child, job) || orphanOf(&job.RayJob, child))
	}
	clusters, err := r.controlledClusters(ctx, job, cache.NoWait)
	return err != nil || len(clusters) > 0 ||
		r.podGroupHasMembers(ctx, &job.RayJob) ||
		has(job.Status.RayClusterName, &apiclient.RayCluster{}) ||
		has(job.Name, &batchv1.Job{}) ||
		has(desired.JobHeadServiceName(&job.RayJob), &corev1.Service{})
}

// podGroupHasMembers reports whether a finished job's PodGroup has yet to be emptied.
func (r *reconciler) podGroupHasMembers(ctx context.Context, job *rayv1.RayJob) bool {
	if gang.Scheduler(r.Options) != gang.Volcano {
		return false
	}
	want, _ := gang.JobGroup(job, gang.Parts{}, r.Options)
	have := children.Blank(want.Object).(*unstructured.Unstructured)
	if r.Client.Get(ctx, client.ObjectKeyFromObject(want.Object), have, cache.NoWait) != nil || !metav1.IsControlledBy(have, job) {
		return false
	}
	members, _, _ := unstructured.NestedInt64(have.Object, "spec", "minMember")
	return members > 0
}
