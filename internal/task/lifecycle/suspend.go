package lifecycle

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

// Suspend takes a cluster's Pods until it is woken. It reports whether the cluster was running.
func Suspend(ctx context.Context, c client.Client, cluster *rayv1.RayCluster) (changed bool, err error) {
	if rayspec.Suspended(cluster) {
		return false, nil
	}
	if service := servedBy(cluster); service != "" {
		return false, fmt.Errorf("raycluster/%s belongs to rayservice/%s: set spec.suspend on that instead", cluster.Name, service)
	}
	// The operator would wake the cluster for these at once, so a caller who may not list them loses nothing.
	var jobs rayv1.RayJobList
	if err := c.List(ctx, &jobs, client.InNamespace(cluster.Namespace)); err != nil && !apierrors.IsForbidden(err) {
		return false, fmt.Errorf("listing the RayJobs that may use the cluster: %w", err)
	}
	var users []string
	for i := range jobs.Items {
		if job := (apiclient.RayJob{RayJob: jobs.Items[i]}); job.UsedCluster() == cluster.Name {
			users = append(users, "rayjob/"+job.Name)
		}
	}
	if len(users) > 0 {
		return false, fmt.Errorf("raycluster/%s is in use by %s: wait for that to end, or delete it", cluster.Name, diagnose.Some(users))
	}
	return true, annotate(ctx, c, cluster, rayv1.AnnotationSuspended, new(rayv1.SuspendedByRequest))
}

// Resume wakes a cluster. It reports whether that was asleep.
func Resume(ctx context.Context, c client.Client, cluster *rayv1.RayCluster) (changed bool, err error) {
	if ptr.Deref(cluster.Spec.Suspend, false) {
		return false, fmt.Errorf("raycluster/%s has spec.suspend set, which belongs to its manifest or its queue. "+
			`If it is yours to clear: kubectl -n %s patch raycluster %[1]s --type merge -p '{"spec": {"suspend": false}}'`,
			cluster.Name, cluster.Namespace)
	}
	if !rayspec.Asleep(cluster) {
		return false, nil
	}
	return true, annotate(ctx, c, cluster, rayv1.AnnotationSuspended, nil)
}

// SuspendSchedule sets or clears spec.suspend of this very RayCronJob. Its jobs go on.
func SuspendSchedule(ctx context.Context, c client.Client, cron *rayv1.RayCronJob, suspend bool) error {
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q}, "spec": {"suspend": %t}}`, cron.UID, suspend)
	return c.Patch(ctx, cron, client.RawPatch(types.MergePatchType, patch))
}

// WakeFor wakes the cluster of a RayCluster, RayJob or RayService if that is all it takes, and then returns its name.
func WakeFor(ctx context.Context, c client.Client, object client.Object) (woken string, err error) {
	names := portforward.Clusters(object)
	if len(names) == 0 {
		return "", nil
	}
	cluster := &rayv1.RayCluster{}
	err = c.Get(ctx, client.ObjectKey{Namespace: object.GetNamespace(), Name: names[0]}, cluster)
	if err != nil || !rayspec.Asleep(cluster) || ptr.Deref(cluster.Spec.Suspend, false) {
		return "", client.IgnoreNotFound(err)
	}
	if err := annotate(ctx, c, cluster, rayv1.AnnotationSuspended, nil); err != nil {
		return "", fmt.Errorf("RayCluster %s is suspended, and cannot be woken: %w", cluster.Name, err)
	}
	return cluster.Name, nil
}
