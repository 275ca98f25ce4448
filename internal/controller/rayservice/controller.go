// Package rayservice is the RayService controller. It acts through the objects that it creates, and
// through Ray's Serve API.
package rayservice

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

type reconciler struct {
	client                    *apiclient.Client
	heads                     *raywatch.Dialer
	options                   desired.Options
	settings                  Settings
	activeHeads, pendingHeads raywatch.Pool[orders, word]
}

// pass is one reconcile of one service.
type pass struct {
	*reconciler
	facts
	object *apiclient.RayService
	run    *reconcile.Pass
	// clusters and services are all that it owns. They are the cache's own objects.
	clusters apiclient.List[apiclient.RayCluster, *apiclient.RayCluster]
	services corev1.ServiceList
}

// Setup adds the controller.
func Setup(s reconcile.Shared, settings Settings) error {
	r := &reconciler{client: s.Client, heads: s.Heads, options: s.Options, settings: settings}
	return reconcile.Add(s, r,
		s.Watches.Children("RayService", &corev1.Pod{}), s.Watches.Kind(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.serviceOf)), &r.activeHeads, &r.pendingHeads)
}

func (r *reconciler) serviceOf(ctx context.Context, pod client.Object) []ctrl.Request {
	if pod.GetLabels()[rayv1.LabelServe] == "" {
		return nil
	}
	var cluster apiclient.RayCluster
	key := client.ObjectKey{Namespace: pod.GetNamespace(), Name: pod.GetLabels()[rayv1.LabelCluster]}
	if r.client.Get(ctx, key, &cluster, cache.NoWait, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return cache.Owners(&cluster, "RayService")
}

// Manages implements reconcile.Controller.
func (r *reconciler) Manages(service *apiclient.RayService) bool {
	return service.DeletionTimestamp == nil && rayv1.ManagedHere(service.Spec.ManagedBy)
}

// Reconcile implements reconcile.Controller.
func (r *reconciler) Reconcile(ctx context.Context, run *reconcile.Pass, object *apiclient.RayService) error {
	if wait, err := r.adoptClusters(ctx, run, object); wait || err != nil {
		return err
	}
	p := &pass{reconciler: r, object: object, run: run}
	if err := p.observe(ctx); err != nil {
		return err
	}
	if wrote, err := p.restoreRoles(ctx); wrote {
		return err
	}
	p.route(ctx)
	if err := errors.Join(p.askRay(&r.activeHeads, &p.active), p.askRay(&r.pendingHeads, &p.pending)); err != nil {
		return err
	}
	plan := step(&p.facts)
	if plan.movesTraffic {
		// The cache may lag, and a move ends with the deletion of a cluster.
		if err := p.confirmPods(ctx); err != nil {
			return err
		}
		plan = step(&p.facts)
	}
	p.apply(ctx, plan)
	run.WakeAt(plan.due)
	return p.report(ctx, plan)
}

// Release removes KubeRay's finalizer. The garbage collector does the rest.
func (r *reconciler) Release(ctx context.Context, key client.ObjectKey, service *apiclient.RayService) error {
	r.activeHeads.Stop(key)
	r.pendingHeads.Stop(key)
	i := slices.Index(service.Finalizers, rayv1.FinalizerService)
	if i < 0 || !rayv1.ManagedHere(service.Spec.ManagedBy) {
		return nil
	}
	if err := r.client.PatchFields(ctx, service, apiclient.Change{Path: "/metadata/finalizers", Value: slices.Delete(service.Finalizers, i, i+1)}); !apiclient.Overtaken(err) {
		return err
	}
	return nil
}
