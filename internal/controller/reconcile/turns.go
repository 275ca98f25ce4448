package reconcile

import (
	"context"
	"sync"

	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/raykeeper/raykeeper/internal/kube/cache"
)

// turns keeps one namespace from occupying all of a controller's workers. A request that gets no
// place frees its worker at once, and is queued again when it has one.
type turns struct {
	next   ctrl.Reconciler
	places *Places
	queue  cache.Queue
	// waiting maps a request in line to whether it has been granted its place.
	waiting sync.Map
}

// Start implements source.Source.
func (t *turns) Start(_ context.Context, queue cache.Queue) error {
	t.queue = queue
	return nil
}

func (t *turns) String() string { return "requests whose turn has come" }

// Reconcile implements ctrl.Reconciler.
func (t *turns) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if !t.admit(request) {
		return ctrl.Result{}, nil
	}
	t.waiting.Delete(request)
	defer t.places.Release(request.Namespace)
	return t.next.Reconcile(ctx, request)
}

func (t *turns) admit(request ctrl.Request) bool {
	if granted, inLine := t.waiting.LoadOrStore(request, false); inLine {
		return granted.(bool)
	}
	return t.places.Take(request.Namespace, func() {
		t.waiting.Store(request, true)
		t.queue.Add(request)
	}) == nil
}
