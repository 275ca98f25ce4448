package reconcile

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/raykeeper/raykeeper/internal/kube/cache"
)

// Sleeper is a reconciler whose objects pile up. A place in the queue takes more memory than such
// an object does in the cache, so the dormant ones are not queued at a start or in an upheaval.
type Sleeper interface {
	// Dormant reports whether an object needs no pass until it or a child changes. It must not wait.
	Dormant(context.Context, client.Object) bool
}

// waker queues an object for each of its own events, except a dormant one that the cache has only just met.
type waker struct {
	handler.EnqueueRequestForObject
	// sleeper is nil for a kind whose objects are never dormant.
	sleeper Sleeper
}

func newWaker(r reconcile.Reconciler) *waker {
	sleeper, _ := r.(Sleeper)
	return &waker{sleeper: sleeper}
}

func (w *waker) dormant(ctx context.Context, object client.Object) bool {
	return w.sleeper != nil && w.sleeper.Dormant(ctx, object)
}

// Create implements handler.EventHandler.
func (w *waker) Create(ctx context.Context, e event.CreateEvent, queue cache.Queue) {
	if !w.dormant(ctx, e.Object) {
		w.EnqueueRequestForObject.Create(ctx, e, queue)
	}
}
