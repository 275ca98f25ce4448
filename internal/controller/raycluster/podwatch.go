package raycluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// podEventDelay lets one pass answer a burst of Pod events.
const podEventDelay = 25 * time.Millisecond

// handler feeds the census from the Pod watch, and wakes each Pod's cluster.
func (c *census) handler() handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	take := func(object client.Object, exists bool, q queue) {
		pod := object.(*corev1.Pod)
		c.watch(pod, exists)
		q.AddAfter(reconcile.Request{NamespacedName: clusterOf(pod)}, podEventDelay)
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { take(e.Object, true, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { take(e.Object, false, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			if clusterOf(e.ObjectOld.(*corev1.Pod)) != clusterOf(e.ObjectNew.(*corev1.Pod)) {
				take(e.ObjectOld, false, q)
			}
			take(e.ObjectNew, true, q)
		},
	}
}
