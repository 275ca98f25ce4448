package pods

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/raykeeper/raykeeper/internal/kube/cache"
)

// podEventDelay lets one pass answer a burst of Pod events.
const podEventDelay = 25 * time.Millisecond

// Handler feeds the tracker from the Pod watch, and wakes each Pod's cluster.
func (t *Tracker) Handler() handler.EventHandler {
	take := func(object client.Object, exists bool, q cache.Queue) {
		pod := object.(*corev1.Pod)
		t.Record(pod, exists)
		q.AddAfter(ctrl.Request{NamespacedName: clusterOf(pod)}, podEventDelay)
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q cache.Queue) { take(e.Object, true, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q cache.Queue) { take(e.Object, false, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q cache.Queue) {
			if clusterOf(e.ObjectOld.(*corev1.Pod)) != clusterOf(e.ObjectNew.(*corev1.Pod)) {
				take(e.ObjectOld, false, q)
			}
			take(e.ObjectNew, true, q)
		},
	}
}
