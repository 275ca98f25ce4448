package service

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/raykeeper/raykeeper/internal/desired"
	"github.com/raykeeper/raykeeper/internal/stored"
)

// gatewayWatch watches the Gateway API from the moment that a service needs it, so that its CRDs
// are optional. It only wakes services, which read the objects themselves.
type gatewayWatch struct {
	manager    manager.Manager
	cache      cache.Cache
	controller controller.Controller

	mu      sync.Mutex
	started int
}

func (g *gatewayWatch) start() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	mapper := g.manager.GetRESTMapper()
	for _, kind := range []schema.GroupVersionKind{desired.GatewayKind, desired.HTTPRouteKind}[g.started:] {
		if _, err := mapper.RESTMapping(kind.GroupKind(), kind.Version); err != nil {
			return err
		}
		object := &metav1.PartialObjectMetadata{}
		object.SetGroupVersionKind(kind)
		wake := handler.EnqueueRequestForOwner(g.manager.GetScheme(), mapper, &stored.RayService{}, handler.OnlyControllerOwner())
		if err := g.controller.Watch(ctrlsource.Kind[client.Object](g.cache, object, wake)); err != nil {
			return err
		}
		g.started++
	}
	return nil
}
