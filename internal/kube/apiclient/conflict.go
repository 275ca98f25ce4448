package apiclient

import (
	"context"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type conflictKey struct{}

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

// Patch implements client.Writer, and tells WatchConflicts of a 409.
func (c *Client) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return noteConflict(ctx, c.Client.Patch(ctx, object, patch, options...))
}

// Update implements client.Writer, and tells WatchConflicts of a 409.
func (c *Client) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	return noteConflict(ctx, c.Client.Update(ctx, object, options...))
}
