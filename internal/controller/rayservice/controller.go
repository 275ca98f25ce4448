package rayservice

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
)

const kindRayService = "RayService"

// Settings are the operator's settings for services.
type Settings struct {
	// NoUpgrades makes None the strategy of a service that names none.
	NoUpgrades bool
}

type reconciler struct {
	reconcile.Shared
	settings Settings
	watchers watchers
}

// Setup adds the controller.
func Setup(s reconcile.Shared, settings Settings) error {
	r := &reconciler{Shared: s, settings: settings, watchers: watchers{dialer: s.Heads}}
	return reconcile.Add(s, r,
		s.Watches.Children(kindRayService, &corev1.Pod{}),
		s.Watches.Kind(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.serviceOf)),
		&r.watchers.pools[roleActive],
		&r.watchers.pools[rolePending],
		&r.watchers.meters,
	)
}

// serviceOf finds the service whose requests a Pod may take.
func (r *reconciler) serviceOf(ctx context.Context, pod client.Object) []ctrl.Request {
	if pod.GetLabels()[rayv1.LabelServe] == "" {
		return nil
	}
	var cluster apiclient.RayCluster
	key := client.ObjectKey{Namespace: pod.GetNamespace(), Name: pod.GetLabels()[rayv1.LabelCluster]}
	if r.Client.Get(ctx, key, &cluster, cache.NoWait, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return cache.Owners(&cluster, kindRayService)
}

// Manages implements reconcile.Controller.
func (r *reconciler) Manages(service *apiclient.RayService) bool {
	return service.DeletionTimestamp == nil && rayv1.ManagedHere(service.Spec.ManagedBy)
}

// Reconcile implements reconcile.Controller.
func (r *reconciler) Reconcile(ctx context.Context, pass *reconcile.Pass, service *apiclient.RayService) error {
	seen, err := r.observe(ctx, pass, service)
	if err != nil {
		return err
	}
	if restoring, err := restore(ctx, pass, service, seen); restoring {
		return err
	}
	plan := makePlan(seen)
	applied := r.apply(ctx, pass, service, plan)
	seen, next, err := r.confirm(ctx, seen, plan.next, applied)
	if err != nil {
		return err
	}
	return report(ctx, pass, seen, next, applied)
}

// confirm returns the step that is safe to store, and the observation behind it. The plan's step
// assumes that apply succeeds, and it relies on cached Pods. Those may be out of date, which is too
// great a risk for a move of traffic.
func (r *reconciler) confirm(ctx context.Context, seen *observation, next step, applied outcome) (*observation, step, error) {
	if applied.fellShort() {
		next = nextStep(seen, applied)
	}
	if !next.movesTraffic {
		return seen, next, nil
	}
	seen, err := r.withLivePods(ctx, *seen)
	if err != nil {
		return nil, step{}, err
	}
	return seen, nextStep(seen, applied), nil
}

// Release stops the watchers and removes KubeRay's finalizer. The garbage collector does the rest.
func (r *reconciler) Release(ctx context.Context, key client.ObjectKey, service *apiclient.RayService) error {
	r.watchers.update(key, [roleCount]*watch{}, nil)
	if !rayv1.ManagedHere(service.Spec.ManagedBy) {
		return nil
	}
	_, err := children.RemoveFinalizer(ctx, r.Client, service, rayv1.FinalizerService)
	return err
}
