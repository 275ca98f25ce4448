package expose

import (
	"context"
	"sync/atomic"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// Dashboard keeps the way from outside to the dashboard. Pods do not wait for it. One serves all
// clusters, so the API server is asked only once whether it has OpenShift's Routes.
type Dashboard struct {
	servesRoutes atomic.Pointer[bool]
}

// Reconcile implements feature.Feature.
func (d *Dashboard) Reconcile(ctx context.Context, pass *feature.Pass, c feature.Cluster) (result feature.Result) {
	routes, err := d.usesRoutes(pass.Client, c.Options)
	ingress := desired.Ingress(c.AsStarted())
	if ingress == nil {
		unwanted := func(client.Object) bool { return false }
		prune(ctx, pass, c, &networkingv1.IngressList{}, unwanted)
		if routes {
			prune(ctx, pass, c, feature.ListOf(desired.OpenShiftRouteKind), unwanted)
		}
		return result
	}
	var seen exposure
	refusal := pass.Request(ctx, "cannot choose between an Ingress and a Route", "", func() error {
		if routes && c.Spec.HeadGroupSpec.IngressOptions == nil {
			seen, err = observeExposure(ctx, pass, c)
		}
		return err
	})
	if refusal != nil {
		return result
	}
	if route := planRoute(c, seen); route != "" {
		pass.KeepPartial(ctx, desired.OpenShiftRoute(c.AsStarted(), route))
		return result
	}
	kept := keepIngress(ctx, pass, c, ingress)
	prune(ctx, pass, c, &networkingv1.IngressList{}, func(stored client.Object) bool { return stored.GetName() == ingress.Name })
	if routes && kept {
		// KubeRay makes a Route in spite of ingressOptions, and its address may be in use.
		byKubeRay := func(route client.Object) bool { return route.GetAnnotations()[rayv1.AnnotationTarget] == "" }
		prune(ctx, pass, c, feature.ListOf(desired.OpenShiftRouteKind), byKubeRay)
	}
	return result
}

func (d *Dashboard) usesRoutes(c client.Client, o desired.Options) (bool, error) {
	if o.IngressOnOpenShift {
		return false, nil
	}
	if known := d.servesRoutes.Load(); known != nil {
		return *known, nil
	}
	_, err := c.RESTMapper().RESTMapping(desired.OpenShiftRouteKind.GroupKind(), desired.OpenShiftRouteKind.Version)
	if err != nil && !meta.IsNoMatchError(err) {
		return false, err
	}
	d.servesRoutes.Store(new(err == nil))
	return err == nil, nil
}

// exposure is what bears on the choice of a Route. The zero value means that the cluster cannot have one:
// there are no Routes, or it has ingressOptions, which only an Ingress can express.
type exposure struct {
	mayRoute, hasIngress bool
	// route names the Route that the cluster has.
	route string
	// usualNameHolder is the cluster whose Route has the name that this one's would get.
	usualNameHolder string
}

func observeExposure(ctx context.Context, pass *feature.Pass, c feature.Cluster) (exposure, error) {
	seen := exposure{mayRoute: true}
	var ingresses networkingv1.IngressList
	if err := pass.ListChildren(ctx, &ingresses); err != nil || len(ingresses.Items) > 0 {
		seen.hasIngress = true
		return seen, err
	}
	routes := feature.ListOf(desired.OpenShiftRouteKind)
	if err := pass.ListChildren(ctx, routes); err != nil {
		return seen, err
	}
	if len(routes.Items) > 0 {
		seen.route = routes.Items[0].GetName()
		return seen, nil
	}
	usual, _ := desired.OpenShiftRouteNames(c.RayCluster)
	holder := &unstructured.Unstructured{}
	holder.SetGroupVersionKind(desired.OpenShiftRouteKind)
	err := pass.Client.Get(ctx, children.Key(c, usual), holder)
	seen.usualNameHolder = holder.GetLabels()[rayv1.LabelCluster]
	return seen, client.IgnoreNotFound(err)
}

// planRoute names the cluster's Route, or returns "" if it gets an Ingress. A dashboard keeps the address that it has.
func planRoute(c feature.Cluster, seen exposure) string {
	usual, spare := desired.OpenShiftRouteNames(c.RayCluster)
	switch {
	case !seen.mayRoute || seen.hasIngress:
		return ""
	case seen.route != "":
		return seen.route
	case seen.usualNameHolder != "" && seen.usualNameHolder != c.Name:
		return spare
	}
	return usual
}
