package takeover

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
)

// GroupOwners records who applied an object's worker groups, ahead of a pass. It does so once for each object that
// the operator meets: while the CRD's list is still atomic the API server undoes the change, and that must not loop.
type GroupOwners struct {
	Kind   schema.GroupVersionKind
	Client *apiclient.Client

	// pending holds the keys of the objects that are still to be done.
	pending sync.Map
}

// Handler takes the events of a cache that uses TrimManagedFields.
func (g *GroupOwners) Handler() handler.EventHandler {
	return handler.Funcs{CreateFunc: func(_ context.Context, e event.CreateEvent, q cache.Queue) {
		if len(e.Object.GetManagedFields()) > 0 {
			request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(e.Object)}
			g.pending.Store(request.NamespacedName, true)
			q.Add(request)
		}
	}}
}

// Record does the work for an object that is pending. A failure holds up no pass, and the next one tries again.
func (g *GroupOwners) Record(ctx context.Context, key client.ObjectKey) {
	if _, pending := g.pending.Load(key); !pending {
		return
	}
	if err := client.IgnoreNotFound(g.record(ctx, key)); err == nil {
		g.pending.Delete(key)
	} else if !apiclient.Overtaken(err) {
		log.FromContext(ctx).Error(err, "cannot record who applied the worker groups")
	}
}

func (g *GroupOwners) record(ctx context.Context, key client.ObjectKey) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(g.Kind)
	if err := g.Client.Live.Get(ctx, key, object); err != nil {
		return fmt.Errorf("reading the object: %w", err)
	}
	entries, err := ownersByGroup(object)
	if err != nil || entries == nil {
		return err
	}
	return g.Client.PatchFields(ctx, object, apiclient.Change{Path: "/metadata/managedFields", Value: entries})
}
