package reconcile

import (
	"context"
	"errors"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/kube/permissions"
)

// Control adds the controller of a kind. An object is reconciled when it changes, when the
// operator's permissions change, after a gap in a watch, and when one of the sources asks.
func (s Shared) Control(like client.Object, r reconcile.Reconciler, sources ...source.Source) error {
	owners := &takeover.GroupOwners{Kind: rayv1.GroupVersion.WithKind(children.Kind(like)), Client: s.Client}
	sources = append(sources, s.Watches.Kind(like, owners.Handler()))
	recorded := reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		owners.Record(ctx, request.NamespacedName)
		return r.Reconcile(ctx, request)
	})
	guard := &permissions.Guard{Reconciler: recorded, Like: like, Monitor: s.Permits, Client: s.Client, Events: s.Events}
	turns := &turns{next: s.withScrubbedLog(like, apiclient.RetryConflicts(guard)), places: NewPlaces(s.Concurrency)}
	// A worker for each place, and one more to put requests in line.
	options := controller.Options{Reconciler: turns, MaxConcurrentReconciles: 2*s.Concurrency + 1}
	c, err := controller.New(strings.ToLower(children.Kind(like)), s.Manager, options)
	if err != nil {
		return err
	}
	sleeper, _ := r.(Sleeper)
	waker := &waker{sleeper: sleeper}
	for _, events := range append(sources, s.Watches.Kind(like, waker), s.wakeAll(like, waker), turns) {
		err = errors.Join(err, c.Watch(events))
	}
	return err
}
