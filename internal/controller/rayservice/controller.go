// Package rayservice is the RayService controller. It acts through the objects that it creates, and
// through Ray's Serve API.
package rayservice

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

type reconciler struct {
	client                    *apiclient.Client
	heads                     *raywatch.Dialer
	events                    events.EventRecorder
	clock                     clock.PassiveClock
	options                   desired.Options
	settings                  Settings
	activeHeads, pendingHeads raywatch.Pool[orders, word]
	memories                  children.Memories
}

// pass is one reconcile of one service.
type pass struct {
	*reconciler
	facts
	object *apiclient.RayService
	memory *children.Memory
	// clusters and services are all that it owns. They are the cache's own objects.
	clusters apiclient.List[apiclient.RayCluster, *apiclient.RayCluster]
	services corev1.ServiceList
	blocked  []diagnose.Finding
	// recheck is when an old cluster is due to go.
	recheck time.Time
}

// Setup adds the controller.
func Setup(s reconcile.Shared, settings Settings) error {
	r := &reconciler{client: s.Client, heads: s.Heads, events: s.Events, clock: clock.RealClock{}, options: s.Options, settings: settings}
	return s.Control(&apiclient.RayService{}, r,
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

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var object apiclient.RayService
	err := r.client.Get(ctx, request.NamespacedName, &object)
	if apierrors.IsNotFound(err) || (err == nil && (object.DeletionTimestamp != nil || !rayv1.ManagedHere(object.Spec.ManagedBy))) {
		r.memories.Forget(request.NamespacedName)
		r.activeHeads.Stop(request.NamespacedName)
		r.pendingHeads.Stop(request.NamespacedName)
		return ctrl.Result{}, r.release(ctx, &object)
	}
	if err != nil || r.client.Behind(&object) {
		return ctrl.Result{}, err
	}
	if wait, err := r.adoptClusters(ctx, &object); wait || err != nil {
		return ctrl.Result{}, err
	}
	if wrote, err := r.takeOver(ctx, &object); wrote {
		return ctrl.Result{}, err
	}
	p := &pass{reconciler: r, object: &object, memory: r.memories.Of(&object)}
	if err := p.observe(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if wrote, err := p.restoreRoles(ctx); wrote {
		return ctrl.Result{}, err
	}
	p.route(ctx)
	if err := errors.Join(p.askRay(&r.activeHeads, &p.active), p.askRay(&r.pendingHeads, &p.pending)); err != nil {
		return ctrl.Result{}, err
	}
	plan := step(&p.facts)
	if plan.movesTraffic {
		// The cache may lag, and a move ends with the deletion of a cluster.
		if err := p.confirmPods(ctx); err != nil {
			return ctrl.Result{}, err
		}
		plan = step(&p.facts)
	}
	p.apply(ctx, plan)
	if err := p.report(ctx, plan); err != nil && !apiclient.Overtaken(err) {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: children.Until(children.Earliest(plan.due, p.recheck, p.memory.Retries.Next()), r.clock.Now())}, nil
}

// release removes KubeRay's finalizer. The garbage collector does the rest.
func (r *reconciler) release(ctx context.Context, service *apiclient.RayService) error {
	i := slices.Index(service.Finalizers, rayv1.FinalizerService)
	if i < 0 || !rayv1.ManagedHere(service.Spec.ManagedBy) {
		return nil
	}
	if err := r.client.PatchFields(ctx, service, apiclient.Change{Path: "/metadata/finalizers", Value: slices.Delete(service.Finalizers, i, i+1)}); !apiclient.Overtaken(err) {
		return err
	}
	return nil
}
