package cache

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Queue is a controller's work queue.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// subscription passes events to one controller.
type subscription struct {
	// like is an object of the one kind, or nil for every kind but those in except.
	like   client.Object
	except []client.Object
	// lazy means that the subscription does not start the kind's watch.
	lazy   bool
	handle handler.EventHandler
	// bound is closed once the controller has started, and has given its context and its queue.
	bound chan struct{}
	ctx   context.Context
	queue Queue
}

// Start implements source.Source.
func (s *subscription) Start(ctx context.Context, queue Queue) error {
	s.ctx, s.queue = ctx, queue
	close(s.bound)
	return nil
}

func (s *Set) subscribe(sub *subscription) source.Source {
	sub.bound = make(chan struct{})
	s.subscriptions = append(s.subscriptions, sub)
	return sub
}

// Kind is the source of the events of one kind, which is then watched from the start.
func (s *Set) Kind(like client.Object, handle handler.EventHandler) source.Source {
	return s.subscribe(&subscription{like: like, handle: handle})
}

// OnceRead is the source of the events of one kind, which is watched only once something has read it.
func (s *Set) OnceRead(like client.Object, handle handler.EventHandler) source.Source {
	return s.subscribe(&subscription{like: like, lazy: true, handle: handle})
}

// Children wakes the owners of a ray.io kind when an object of any watched kind changes.
func (s *Set) Children(ownerKind string, except ...client.Object) source.Source {
	owners := func(_ context.Context, child client.Object) []reconcile.Request { return Owners(child, ownerKind) }
	return s.subscribe(&subscription{except: except, handle: handler.EnqueueRequestsFromMapFunc(owners)})
}

// OnGap has a function called whenever a watch has lost its place and listed again. An object that
// came and went in the gap causes no event, though its owner may have read it from the API server.
// The namespace is empty for a watch of all.
func (s *Set) OnGap(listener func(namespace string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gapListeners = append(s.gapListeners, listener)
}

func (s *Set) announceGap(namespace string) {
	s.mu.RLock()
	listeners := s.gapListeners
	s.mu.RUnlock()
	for _, listener := range listeners {
		listener(namespace)
	}
}

// Owners returns the requests for an object's owners of a ray.io kind. An object without any, as
// after a restore, goes by the origin in its labels.
func Owners(child metav1.Object, kind string) (requests []reconcile.Request) {
	add := func(name string) {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: child.GetNamespace(), Name: name}})
	}
	for _, owner := range child.GetOwnerReferences() {
		if owner.Kind == kind && strings.HasPrefix(owner.APIVersion, rayv1.GroupVersion.Group+"/") {
			add(owner.Name)
		}
	}
	if labels := child.GetLabels(); len(child.GetOwnerReferences()) == 0 && labels[rayv1.LabelOriginKind] == kind {
		add(labels[rayv1.LabelOriginName])
	}
	return requests
}

// fanOut is an informer's only handler. It passes each event to all subscribers.
type fanOut []*subscription

func (f fanOut) OnAdd(object any, initial bool) {
	for _, s := range f {
		s.handle.Create(s.ctx, event.CreateEvent{Object: unpacked(object), IsInInitialList: initial}, s.queue)
	}
}

func (f fanOut) OnUpdate(old, object any) {
	for _, s := range f {
		s.handle.Update(s.ctx, event.UpdateEvent{ObjectOld: unpacked(old), ObjectNew: unpacked(object)}, s.queue)
	}
}

func (f fanOut) OnDelete(object any) {
	last, missed := object.(toolscache.DeletedFinalStateUnknown)
	if missed {
		object = last.Obj
	}
	if object == nil {
		return
	}
	gone := unpacked(object)
	for _, s := range f {
		s.handle.Delete(s.ctx, event.DeleteEvent{Object: gone, DeleteStateUnknown: missed}, s.queue)
	}
}
