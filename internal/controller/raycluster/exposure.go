package raycluster

import (
	"context"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// keepExposure keeps the way from outside to the dashboard. Pods do not wait for it.
func (p *pass) keepExposure(ctx context.Context, seen observed) (podsMayStart bool) {
	ingress := desired.Ingress(seen.asStarted(p.cluster))
	if ingress == nil {
		p.keepOnly(ctx, &networkingv1.IngressList{})
		if routes, _ := p.usesRoutes(); routes {
			p.prune(ctx, emptyListOf(desired.OpenShiftRouteKind), func(client.Object) bool { return false })
		}
		return true
	}
	var route string
	if p.try(ctx, "exposure", "", func() *diagnose.Finding {
		var err error
		route, err = p.chooseRoute(ctx)
		return diagnose.Refused("cannot choose between an Ingress and a Route", err)
	}) {
		return true
	}
	if route != "" {
		p.keepPartial(ctx, desired.OpenShiftRoute(seen.asStarted(p.cluster), route))
		return true
	}
	kept := p.keepOnly(ctx, &networkingv1.IngressList{}, ingress)
	if routes, _ := p.usesRoutes(); routes && kept {
		// KubeRay makes a Route in spite of ingressOptions, and its address may be in use.
		p.prune(ctx, emptyListOf(desired.OpenShiftRouteKind), func(route client.Object) bool { return route.GetAnnotations()[rayv1.AnnotationTarget] == "" })
	}
	return true
}

// usesRoutes asks the API server once in the life of the process.
func (r *reconciler) usesRoutes() (bool, error) {
	if r.options.IngressOnOpenShift {
		return false, nil
	}
	if known := r.servesRoutes.Load(); known != nil {
		return *known, nil
	}
	_, err := r.client.RESTMapper().RESTMapping(desired.OpenShiftRouteKind.GroupKind(), desired.OpenShiftRouteKind.Version)
	if err != nil && !meta.IsNoMatchError(err) {
		return false, err
	}
	r.servesRoutes.Store(new(err == nil))
	return err == nil, nil
}

// chooseRoute names the cluster's Route, or returns "" if it gets an Ingress. A dashboard keeps the
// address that it has, and only an Ingress can say what ingressOptions does.
func (p *pass) chooseRoute(ctx context.Context) (string, error) {
	if routes, err := p.usesRoutes(); !routes || p.cluster.Spec.HeadGroupSpec.IngressOptions != nil {
		return "", err
	}
	ours := []client.ListOption{client.InNamespace(p.cluster.Namespace), client.MatchingFields{children.ControllerIndex: string(p.cluster.UID)}}
	routes, ingresses := emptyListOf(desired.OpenShiftRouteKind), &networkingv1.IngressList{}
	if err := p.client.List(ctx, ingresses, ours...); err != nil || len(ingresses.Items) > 0 {
		return "", err
	}
	if err := p.client.List(ctx, routes, ours...); err != nil {
		return "", err
	}
	if len(routes.Items) > 0 {
		return routes.Items[0].GetName(), nil
	}
	usual, spare := desired.OpenShiftRouteNames(p.cluster)
	holder := &unstructured.Unstructured{}
	holder.SetGroupVersionKind(desired.OpenShiftRouteKind)
	err := p.client.Get(ctx, client.ObjectKey{Namespace: p.cluster.Namespace, Name: usual}, holder)
	if other := holder.GetLabels()[rayv1.LabelCluster]; other != "" && other != p.cluster.Name {
		return spare, nil
	}
	return usual, client.IgnoreNotFound(err)
}
