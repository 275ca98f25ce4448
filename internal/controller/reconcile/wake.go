package reconcile

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
)

// Sleeper is a Controller whose objects pile up, so that the cache keeps only a summary of those
// that have finished. Neither method may wait, or make a request.
type Sleeper interface {
	// Dormant reports whether an object needs no pass until it or a child changes. Such an object is
	// not queued at a start, since a place in the queue takes more memory than its summary does.
	Dormant(context.Context, client.Object) bool
	// Rests reports whether a summarized object needs no pass now, and when it will. If it needs one,
	// the whole object is read from the API server.
	Rests(ctx context.Context, object client.Object, now time.Time) (until time.Time, rests bool)
}

// waker queues an object for each of its own events, except a dormant one that the cache has only just met.
type waker struct {
	handler.EnqueueRequestForObject
	// sleeper is nil for a kind whose objects are never dormant.
	sleeper Sleeper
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

// wakeAll queues every object that is not dormant when the operator's permissions change. It does the
// same for a namespace after a gap in a watch, during which a child may have come and gone unseen.
func (s Shared) wakeAll(kind string, waker *waker) source.Source {
	return source.Func(func(ctx context.Context, queue cache.Queue) error {
		list, err := s.Client.Scheme().New(rayv1.GroupVersion.WithKind(kind + "List"))
		if err != nil {
			return err
		}
		add := func(object client.Object) {
			if !waker.dormant(ctx, object) {
				queue.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(object)})
			}
		}
		wake := func(namespace string) {
			options := []client.ListOption{client.InNamespace(namespace), cache.NoWait, client.UnsafeDisableDeepCopy}
			if err := s.Watches.Each(ctx, list.(client.ObjectList), add, options...); err != nil {
				log.FromContext(ctx).Error(err, "cannot wake the objects", "kind", kind)
			}
		}
		s.Permits.OnChange(func() { wake(metav1.NamespaceAll) })
		s.Watches.OnGap(wake)
		return nil
	})
}
