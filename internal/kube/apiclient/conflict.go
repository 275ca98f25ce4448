package apiclient

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// afterConflict is long enough for the watch event to come first, if there is one.
const afterConflict = 5 * time.Second

type conflictKey struct{}

// RetryConflicts repeats a pass in which a write got a 409. A quota, a webhook or a proxy can send
// one though the object has not changed, and then no watch event wakes the controller.
func RetryConflicts(r reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		var met atomic.Bool
		result, err := r.Reconcile(context.WithValue(ctx, conflictKey{}, &met), request)
		if met.Load() && err == nil && (result.RequeueAfter == 0 || result.RequeueAfter > afterConflict) {
			result.RequeueAfter = afterConflict
		}
		return result, err
	})
}

// WatchConflicts returns a context, and a function that reports whether a write under it got a 409.
func WatchConflicts(ctx context.Context) (_ context.Context, conflicted func() bool) {
	var met atomic.Bool
	return context.WithValue(ctx, conflictKey{}, &met), met.Load
}

func noteConflict(ctx context.Context, err error) error {
	if met, inPass := ctx.Value(conflictKey{}).(*atomic.Bool); inPass && apierrors.IsConflict(err) {
		met.Store(true)
	}
	return err
}

// Patch implements client.Writer, and tells RetryConflicts of a 409.
func (c *Client) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return noteConflict(ctx, c.Client.Patch(ctx, object, patch, options...))
}

// Update implements client.Writer, and tells RetryConflicts of a 409.
func (c *Client) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return noteConflict(ctx, c.Client.Update(ctx, object, options...))
}
