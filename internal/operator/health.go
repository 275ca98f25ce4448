package operator

import (
	"context"
	"errors"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// syncWait stays below the timeout of a probe.
const syncWait = 500 * time.Millisecond

// watchesReady fails while a watch has not caught up, as when a permission is missing. A replica
// that does not lead has no watches, and is ready.
func watchesReady(mgr manager.Manager) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), syncWait)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("a watch has not caught up with the API server; the log says why")
		}
		return nil
	}
}
