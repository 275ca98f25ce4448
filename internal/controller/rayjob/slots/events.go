package slots

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/model/queue"
)

// JobEvents keeps the book, and wakes the jobs whose turn has changed. It has to be subscribed before the handler that
// wakes a job for its own events, so that each pass is followed by one that the book has caught up with.
func (b *Book) JobEvents(clusters client.Reader) handler.EventHandler {
	wakeFronts := func(ctx context.Context, q cache.Queue, moved []types.NamespacedName) {
		for _, key := range moved {
			var cluster apiclient.RayCluster
			if clusters.Get(ctx, key, &cluster, cache.NoWait, client.UnsafeDisableDeepCopy) != nil {
				continue // When the cluster arrives, it wakes its whole queue.
			}
			if limit, limited := queue.Limit(cluster.Annotations); limited {
				wake(q, key.Namespace, b.misplaced(key, limit))
			}
		}
	}
	note := func(job client.Object) []types.NamespacedName { return b.note(&job.(*apiclient.RayJob).RayJob) }
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q cache.Queue) { wakeFronts(ctx, q, note(e.Object)) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q cache.Queue) {
			wakeFronts(ctx, q, b.forget(e.Object.GetUID()))
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q cache.Queue) {
			wakeFronts(ctx, q, note(e.ObjectNew))
			// After a gap in the watch, a job that was deleted and created again looks like an edit.
			if e.ObjectOld.GetUID() != e.ObjectNew.GetUID() {
				wakeFronts(ctx, q, b.forget(e.ObjectOld.GetUID()))
			}
		},
	}
}

// ClusterEvents wakes a whole queue when its cluster comes, goes or gets another limit.
func (b *Book) ClusterEvents() handler.EventHandler {
	wakeAll := func(cluster client.Object, q cache.Queue) {
		wake(q, cluster.GetNamespace(), b.waiting(client.ObjectKeyFromObject(cluster)))
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q cache.Queue) { wakeAll(e.Object, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q cache.Queue) { wakeAll(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q cache.Queue) {
			oldLimit, wasLimited := queue.Limit(e.ObjectOld.GetAnnotations())
			if limit, limited := queue.Limit(e.ObjectNew.GetAnnotations()); limit != oldLimit || limited != wasLimited {
				wakeAll(e.ObjectNew, q)
			}
		},
	}
}

func wake(q cache.Queue, namespace string, names []string) {
	for _, name := range names {
		q.Add(ctrl.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}})
	}
}
