package activity

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
)

// ReadRayJobs returns from the cache the RayJobs that use the cluster. Those that the operator cannot see, it does not run.
func ReadRayJobs(ctx context.Context, pass *feature.Pass) (jobs []RayJob, err error) {
	var list apiclient.RayJobList
	err = pass.Client.List(ctx, &list, cache.UsersOf(pass.Object), client.UnsafeDisableDeepCopy)
	if err != nil && !apierrors.IsForbidden(err) && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("reading the RayJobs that use the cluster: %w", err)
	}
	for i := range list.Items {
		jobs = append(jobs, rayJobOf(&list.Items[i]))
	}
	slices.SortFunc(jobs, func(a, b RayJob) int { return strings.Compare(a.Name, b.Name) })
	return jobs, nil
}

func rayJobOf(job *apiclient.RayJob) RayJob {
	return RayJob{Name: job.Name, Begun: job.Status.DashboardURL != ""}
}

// RayJobEvents wakes a cluster when ReadRayJobs would return something else for it.
func RayJobEvents() handler.EventHandler {
	wake := func(object client.Object, q cache.Queue) {
		if name := object.(*apiclient.RayJob).UsedCluster(); name != "" {
			q.Add(ctrl.Request{NamespacedName: children.Key(object, name)})
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q cache.Queue) { wake(e.Object, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q cache.Queue) { wake(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q cache.Queue) {
			old, job := e.ObjectOld.(*apiclient.RayJob), e.ObjectNew.(*apiclient.RayJob)
			if old.UsedCluster() != job.UsedCluster() || rayJobOf(old) != rayJobOf(job) {
				wake(old, q)
				wake(job, q)
			}
		},
	}
}
