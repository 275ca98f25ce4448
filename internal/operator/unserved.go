package operator

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/diagnose"
	"github.com/raykeeper/raykeeper/internal/owned"
	"github.com/raykeeper/raykeeper/internal/stored"
)

// unservedParts points into an object of a kind that has no controller.
type unservedParts struct {
	managedBy  *string
	status     any
	generation *int64
	conditions *[]metav1.Condition
}

// setupUnserved makes the objects of kinds that have no controller say so, in place of hanging.
func setupUnserved(mgr manager.Manager, c *stored.Client) error {
	return errors.Join(
		refuseKind(mgr, c, &stored.RayJob{}, func(o *stored.RayJob) unservedParts {
			return unservedParts{o.Spec.ManagedBy, &o.Status, &o.Status.ObservedGeneration, &o.Status.Conditions}
		}),
		refuseKind(mgr, c, &stored.RayService{}, func(o *stored.RayService) unservedParts {
			return unservedParts{o.Spec.ManagedBy, &o.Status, &o.Status.ObservedGeneration, &o.Status.Conditions}
		}),
		refuseKind(mgr, c, &stored.RayCronJob{}, func(o *stored.RayCronJob) unservedParts {
			return unservedParts{nil, &o.Status, &o.Status.ObservedGeneration, &o.Status.Conditions}
		}),
	)
}

func refuseKind[T client.Object](mgr manager.Manager, c *stored.Client, kind T, open func(T) unservedParts) error {
	refusal := diagnose.Finding{
		Reason:  rayv1.ReasonNotImplemented,
		Message: "this version of raykeeper does not run a " + owned.Kind(kind),
		Fix:     "Create a RayCluster, and use Ray's own tools on it.",
	}
	return builder.ControllerManagedBy(mgr).For(kind).Complete(reconcile.AsReconciler(c,
		objectReconciler[T](func(ctx context.Context, object T) error {
			parts := open(object)
			before := slices.Clone(*parts.conditions)
			*parts.generation = object.GetGeneration()
			diagnose.Conditions{List: parts.conditions, Generation: object.GetGeneration(), Now: time.Now()}.NotReady(refusal)
			if !rayv1.ManagedHere(parts.managedBy) || slices.Equal(before, *parts.conditions) || c.Behind(object) {
				return nil
			}
			if err := c.PatchStatus(ctx, object, parts.status); !stored.Overtaken(err) {
				return err
			}
			return nil
		})))
}

type objectReconciler[T client.Object] func(context.Context, T) error

func (f objectReconciler[T]) Reconcile(ctx context.Context, object T) (reconcile.Result, error) {
	return reconcile.Result{}, f(ctx, object)
}
