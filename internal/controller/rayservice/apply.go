package rayservice

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// outcome is what apply could not do. The zero value means that everything succeeded.
type outcome struct {
	// routing is why traffic does not go where the stored status says, or nil.
	routing *diagnose.Finding
	// unmarked means that abandonedMark could not be stored.
	unmarked bool
	// blocked holds what refused a write.
	blocked []diagnose.Finding
	// deferred holds the changes that KubeRay's Services were spared.
	deferred []string
}

// fellShort reports whether something failed that the next step may build on.
func (o outcome) fellShort() bool { return o.routing != nil || o.unmarked }

// apply writes the service's children. It returns no error: a refused write becomes a finding, and
// is tried again with back-off.
func (r *reconciler) apply(ctx context.Context, pass *reconcile.Pass, service *apiclient.RayService, p plan) (applied outcome) {
	if p.decision != nil {
		storeDecision(ctx, pass, service, *p.decision)
	}
	applied.routing, applied.deferred = applyRoutes(ctx, pass, p.service, p.routes)
	remove(ctx, pass, p.deleteNow...)
	if p.create != nil {
		keep(ctx, pass, &apiclient.RayCluster{RayCluster: *p.create}, false)
	}
	for _, update := range p.updates {
		if patched := patchCluster(ctx, pass, update); !patched && update.marksAbandoned {
			applied.unmarked = true
		}
	}
	for _, label := range p.labels {
		write(ctx, pass, "cannot label Pod "+label.pod.Name, func() error {
			return pass.Client.LabelPod(ctx, label.pod, rayv1.LabelServe, label.value)
		})
	}
	r.watchers.update(client.ObjectKeyFromObject(p.service), p.watches, p.trial)
	if applied.routing == nil {
		for _, old := range p.retire {
			retire(ctx, pass, old)
		}
		remove(ctx, pass, p.deleteOnceRouted...)
	}
	pass.WakeAt(p.due)
	applied.blocked = pass.Blocked
	return applied
}

func storeDecision(ctx context.Context, pass *reconcile.Pass, service *apiclient.RayService, update decisionUpdate) {
	write(ctx, pass, "cannot write the annotation "+rayv1.AnnotationRollout, func() error {
		err := pass.Client.SetAnnotation(ctx, service, rayv1.AnnotationRollout, update.value)
		if err == nil && update.warning != nil {
			pass.Warn(ctx, update.warning.reason, "%s", update.warning.message)
		}
		return err
	})
}

// applyRoutes returns why traffic does not take the routes yet, or nil if it does.
func applyRoutes(ctx context.Context, pass *reconcile.Pass, owner metav1.Object, r routes) (cause *diagnose.Finding, deferred []string) {
	cause = r.held
	for _, want := range r.services {
		_, differs, blocked := keep(ctx, pass, want, r.asFound)
		if differs {
			deferred = append(deferred, "changing Service "+want.Name+" to what the spec says")
		}
		cause = cmp.Or(cause, blocked)
	}
	if r.preview != nil {
		keep(ctx, pass, r.preview, false) // No traffic waits for it.
	}
	if cause == nil {
		remove(ctx, pass, r.obsoleteServices...)
		cause = removeGateway(ctx, pass, owner, r.obsoleteGateway)
	}
	return cmp.Or(cause, keepGateway(ctx, pass, r.gateway)), deferred
}

// keepGateway returns what refused one of the objects, or else the first that its controller has not accepted.
func keepGateway(ctx context.Context, pass *reconcile.Pass, objects []*unstructured.Unstructured) (cause *diagnose.Finding) {
	for _, want := range objects {
		have, _, blocked := keep(ctx, pass, want, false)
		if blocked != nil {
			return blocked
		}
		cause = cmp.Or(cause, unaccepted(have.(*unstructured.Unstructured)))
	}
	return cause
}

// removeGateway reads from the API server, since the cache would start to watch a kind that is no longer needed.
func removeGateway(ctx context.Context, pass *reconcile.Pass, owner metav1.Object, objects []*unstructured.Unstructured) *diagnose.Finding {
	return pass.Try(ctx, "remove gateway", "", func() *diagnose.Finding {
		for _, object := range objects {
			have := children.Blank(object)
			err := pass.Client.Live.Get(ctx, client.ObjectKeyFromObject(object), have)
			if err == nil && metav1.IsControlledBy(have, owner) {
				err = pass.Client.Remove(ctx, have)
			}
			if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
				return diagnose.Refused("cannot delete "+kindAndName(object), err)
			}
		}
		return nil
	})
}

func patchCluster(ctx context.Context, pass *reconcile.Pass, update clusterUpdate) (patched bool) {
	write(ctx, pass, "cannot update RayCluster "+update.cluster.Name, func() error {
		err := pass.Client.PatchFields(ctx, update.cluster, update.changes...)
		patched = err == nil
		return err
	})
	if patched {
		announce(ctx, pass, update.events)
	}
	return patched
}

func retire(ctx context.Context, pass *reconcile.Pass, old retirement) {
	cluster := old.cluster.DeepCopyObject().(*apiclient.RayCluster) // The plan holds the cache's own object.
	change := apiclient.Annotation(cluster, rayv1.AnnotationRetireAt, old.at.UTC().Format(time.RFC3339Nano))
	write(ctx, pass, "cannot retire RayCluster "+cluster.Name, func() error { return pass.Client.PatchFields(ctx, cluster, change) })
}

// keep creates or mends a child, and returns it as it is stored. asFound is for a Service that keeps
// its spec, and differs reports whether that spares it a change.
func keep(
	ctx context.Context, pass *reconcile.Pass, want client.Object, asFound bool,
) (have client.Object, differs bool, blocked *diagnose.Finding) {
	name := kindAndName(want)
	blocked = pass.Try(ctx, name, "", func() *diagnose.Finding {
		var action children.Action
		var err error
		if asFound {
			want, differs, err = children.AsFound(ctx, pass.Client, want.(*corev1.Service))
		}
		if err == nil {
			have, action, err = children.Ensure(ctx, pass.Client, want)
		}
		if err == nil && action == children.Create {
			pass.Note(ctx, "Created"+children.Kind(want), "created %s", name)
		}
		if meta.IsNoMatchError(err) {
			return new(noGatewayAPI)
		}
		return diagnose.Refused("cannot keep "+name, err)
	})
	return have, differs, blocked
}

func remove[T client.Object](ctx context.Context, pass *reconcile.Pass, objects ...T) {
	for _, object := range objects {
		name := kindAndName(object)
		write(ctx, pass, "cannot delete "+name, func() error {
			deleted, err := pass.Delete(ctx, object)
			if deleted {
				pass.Note(ctx, "Deleted"+children.Kind(object), "deleted %s", name)
			}
			return err
		})
	}
}

// write is Pass.Request for a write that needs no retry if it loses a race, since a watch event follows.
func write(ctx context.Context, pass *reconcile.Pass, failure string, do func() error) {
	pass.Request(ctx, failure, "", func() error { return apiclient.IgnoreOvertaken(do()) })
}

func kindAndName(object client.Object) string { return children.Kind(object) + " " + object.GetName() }
