package operator

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/diagnose"
	"github.com/raykeeper/raykeeper/internal/stored"
)

// unserved makes each RayService say that it is not run, in place of hanging.
type unserved struct{ client *stored.Client }

func setupUnserved(mgr manager.Manager, c *stored.Client) error {
	return builder.ControllerManagedBy(mgr).For(&stored.RayService{}).Complete(reconcile.AsReconciler(c, unserved{c}))
}

func (u unserved) Reconcile(ctx context.Context, service *stored.RayService) (reconcile.Result, error) {
	status := &service.Status
	before := slices.Clone(status.Conditions)
	status.ObservedGeneration = service.Generation
	diagnose.Conditions{List: &status.Conditions, Generation: service.Generation, Now: time.Now()}.NotReady(diagnose.Finding{
		Reason:  rayv1.ReasonNotImplemented,
		Message: "this version of raykeeper does not run a RayService",
		Fix:     "Create a RayCluster, and use Ray's own tools on it.",
	})
	if !rayv1.ManagedHere(service.Spec.ManagedBy) || slices.Equal(before, status.Conditions) || u.client.Behind(service) {
		return reconcile.Result{}, nil
	}
	if err := u.client.PatchStatus(ctx, service, status); !stored.Overtaken(err) {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, nil
}
