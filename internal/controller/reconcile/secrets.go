package reconcile

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// withScrubbedLog keeps an object's secrets out of what its reconcile logs, which includes the API
// server's warnings and the error that it returns. A reconcile that logs nothing searches for none.
func (s Shared) withScrubbedLog(like client.Object, r reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		known := func() *redact.Scrubber {
			object := children.Blank(like)
			if s.Client.Get(ctx, request.NamespacedName, object, cache.NoWait, client.UnsafeDisableDeepCopy) != nil {
				return nil
			}
			return redact.Of(object)
		}
		result, err := r.Reconcile(log.IntoContext(ctx, redact.Logger(log.FromContext(ctx), known)), request)
		if err != nil {
			err = known().Error(err)
		}
		return result, err
	})
}
