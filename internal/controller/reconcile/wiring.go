// Package reconcile holds what the four controllers share, and joins each to it.
package reconcile

import (
	"context"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/kube/permissions"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// Shared is the same for every controller of one operator.
type Shared struct {
	Manager  manager.Manager
	Client   *apiclient.Client
	Watches  *cache.Set
	Permits  *permissions.Monitor
	Events   events.EventRecorder
	Heads    *raywatch.Dialer
	Inquirer children.Inquirer
	Options  desired.Options
	// Concurrency is how many objects of one kind in one namespace are worked on at once.
	Concurrency int
}

// Control adds the controller of a kind. An object is reconciled when it changes, when the
// operator's permissions change, after a gap in a watch, and when one of the sources asks.
func (s Shared) Control(like client.Object, r reconcile.Reconciler, sources ...source.Source) error {
	owners := &takeover.GroupOwners{Reconciler: r, Kind: rayv1.GroupVersion.WithKind(children.Kind(like)), Client: s.Client}
	sources = append(sources, s.Watches.Kind(like, owners.Handler()))
	guard := &permissions.Guard{Reconciler: owners, Like: like, Monitor: s.Permits, Client: s.Client, Events: s.Events}
	turns := &turns{next: s.withScrubbedLog(like, apiclient.RetryConflicts(guard)), places: NewPlaces(s.Concurrency)}
	// A worker for each place, and one more to put requests in line.
	options := controller.Options{Reconciler: turns, MaxConcurrentReconciles: 2*s.Concurrency + 1}
	c, err := controller.New(strings.ToLower(children.Kind(like)), s.Manager, options)
	if err != nil {
		return err
	}
	waker := newWaker(r)
	for _, events := range append(sources, s.Watches.Kind(like, waker), s.upheavals(like, waker), turns) {
		err = errors.Join(err, c.Watch(events))
	}
	return err
}

// upheavals wakes every object of a kind that a change could bear on, except the dormant ones.
func (s Shared) upheavals(like client.Object, waker *waker) source.Source {
	return source.Func(func(ctx context.Context, queue cache.Queue) error {
		kind, err := s.Client.GroupVersionKindFor(like)
		if err != nil {
			return err
		}
		blank, err := s.Client.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err != nil {
			return err
		}
		wake := func(namespace string) {
			add := func(object client.Object) {
				if !waker.dormant(ctx, object) {
					queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
				}
			}
			if err := s.Watches.Each(ctx, blank.(client.ObjectList), add, client.InNamespace(namespace), cache.NoWait, client.UnsafeDisableDeepCopy); err != nil {
				log.FromContext(ctx).Error(err, "cannot wake the objects", "kind", kind.Kind)
			}
		}
		s.Permits.OnChange(func() { wake(metav1.NamespaceAll) })
		s.Watches.OnGap(wake)
		return nil
	})
}
