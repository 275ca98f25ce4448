package reconcile

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const (
	// conflictRetry repeats a pass in which a write got a 409. A quota, a webhook or a proxy can send
	// one though the object has not changed, and then no watch event follows. If one does, it comes sooner.
	conflictRetry = 5 * time.Second
	// permissionRetry replaces controller-runtime's back-off, which grows to many minutes.
	permissionRetry = 10 * time.Second
)

// runner runs the passes of one kind.
type runner[O client.Object] struct {
	Shared
	kind Controller[O]
	// sleeper is nil for a kind whose objects are never dormant.
	sleeper     Sleeper
	groupOwners *takeover.GroupOwners
	// missing returns the permissions that the operator lacks, and whether it has checked yet.
	missing  func() (missing []rbac.Need, checked bool)
	memories memories
	// enqueue asks for a pass, from any goroutine.
	enqueue func(ctrl.Request)
}

// Reconcile runs one pass, and tells controller-runtime when the next is due.
func (r *runner[O]) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// The log and the returned error can quote the object, as the API server's warnings do.
	secrets := func() *redact.Scrubber { return r.secretsOf(ctx, request.NamespacedName) }
	logger := redact.Logger(log.FromContext(ctx), secrets)
	passCtx, conflicted := apiclient.WatchConflicts(log.IntoContext(ctx, logger))

	r.groupOwners.Record(passCtx, request.NamespacedName)
	due, err := r.run(passCtx, request.NamespacedName)
	now := r.Clock.Now()
	switch {
	case r.lacksPermission(err):
		logger.V(1).Info("waiting for a permission", "error", err)
		due = now.Add(permissionRetry)
	case err != nil:
		return ctrl.Result{}, secrets().Error(err)
	case conflicted():
		due = Earliest(due, now.Add(conflictRetry))
	}
	if due.IsZero() {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{RequeueAfter: max(due.Sub(now), time.Millisecond)}, nil
}

// run returns when the next pass is due even if no event comes, or the zero time.
func (r *runner[O]) run(ctx context.Context, key client.ObjectKey) (due time.Time, err error) {
	object := blank[O]()
	err = r.Client.Get(ctx, key, object)
	if err == nil && apiclient.Abridged(object) && r.kind.Manages(object) {
		if until, rests := r.sleeper.Rests(ctx, object, r.Clock.Now()); rests {
			return until, r.release(ctx, key, object)
		}
		if r.Client.Behind(object) {
			return due, nil
		}
		object = blank[O]()
		err = r.Client.Live.Get(ctx, key, object)
	}
	switch {
	case apierrors.IsNotFound(err), err == nil && !r.kind.Manages(object):
		return due, r.release(ctx, key, object)
	case err != nil:
		return due, err
	case r.Client.Behind(object):
		return due, nil // The watch event for our own write is on its way.
	}

	pass := r.begin(object)
	wrote, err := takeover.Sync(ctx, r.Client, object, r.kind)
	if !wrote && err == nil {
		wrote, err = r.writeDefaults(ctx, object)
	}
	if !wrote && err == nil {
		err = r.kind.Reconcile(ctx, pass, object)
	}
	if !wrote && err == nil {
		due = Earliest(pass.due, pass.memory.retries.next())
	}
	if !pass.reported {
		if failure := pass.reportPermissions(ctx, apierrors.IsForbidden(err)); err == nil {
			err = failure
		}
	}
	return due, err
}

func (r *runner[O]) begin(object O) *Pass {
	pass := &Pass{Client: r.Client, Now: r.Clock.Now(), object: object, events: r.Events, memory: r.memories.of(object)}
	key := client.ObjectKeyFromObject(object)
	pass.lastCopies, pass.again = r.LastCopies, func() { r.enqueue(ctrl.Request{NamespacedName: key}) }
	pass.restorePruned()
	pass.missing, pass.permissionsChecked = r.missing()
	return pass
}

func (r *runner[O]) release(ctx context.Context, key client.ObjectKey, object O) error {
	r.memories.forget(key)
	return r.kind.Release(ctx, key, object)
}

func (r *runner[O]) lacksPermission(err error) bool {
	missing, _ := r.missing()
	return len(missing) > 0 && apierrors.IsForbidden(err)
}

// secretsOf is called only when there is something to log, since the search is not free.
func (r *runner[O]) secretsOf(ctx context.Context, key client.ObjectKey) *redact.Scrubber {
	object := blank[O]()
	if r.Client.Get(ctx, key, object, cache.NoWait, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return redact.Of(object)
}
