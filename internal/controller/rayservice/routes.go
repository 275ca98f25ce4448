package rayservice

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// routes are the objects that send traffic where the stored status says.
type routes struct {
	// held is why traffic may not follow the status yet. If it is set, nothing else is.
	held     *diagnose.Finding
	services []*corev1.Service
	// asFound means that the Services are KubeRay's, and keep their spec until traffic moves.
	asFound bool
	// preview leads to the pending cluster alone. It may be nil.
	preview *corev1.Service
	// gateway holds the objects of the Gateway API, in the order in which they are written.
	gateway []*unstructured.Unstructured
	// obsoleteServices and obsoleteGateway are deleted once the Services are in place.
	obsoleteServices []*corev1.Service
	obsoleteGateway  []*unstructured.Unstructured
}

// planRoutes takes the shares of traffic from the stored status, never from the next step.
func planRoutes(seen *observation, next step) routes {
	incremental := rayspec.Incremental(seen.service)
	switch old := seen.stillSelected(); {
	case seen.active.cluster == nil:
		return routes{}
	case seen.Refusal != nil && seen.service.Status.PendingServiceStatus.TrafficRoutedPercent != nil:
		// A pending cluster that fails gives its traffic back even while the spec is invalid.
		return routes{gateway: []*unstructured.Unstructured{seen.httpRoute(next)}}
	case seen.Refusal != nil:
		return routes{}
	case old != "" && !incremental && !seen.reachable(&seen.active):
		message := fmt.Sprintf("RayCluster %s has lost its endpoints, so %s keeps the traffic", seen.active.name, old)
		return routes{held: because(rayv1.ReasonProxiesStarting, message)}
	}
	r := routes{services: seen.stableServices(), asFound: seen.inherited != nil}
	wanted := slices.Clone(r.services)
	if seen.previews() {
		r.preview = desired.PreviewServeService(seen.service, seen.pending.asStarted())
		wanted = append(wanted, r.preview)
	}
	for i := range seen.services {
		have := &seen.services[i]
		if !slices.ContainsFunc(wanted, func(want *corev1.Service) bool { return want.Name == have.Name }) {
			r.obsoleteServices = append(r.obsoleteServices, have)
		}
	}
	if incremental {
		r.gateway = []*unstructured.Unstructured{desired.Gateway(seen.service), seen.httpRoute(next)}
	} else {
		r.obsoleteGateway = seen.gatewayInStatus()
	}
	return r
}

// stableServices returns the Services that keep their names across upgrades. They select the active cluster.
func (o *observation) stableServices() []*corev1.Service {
	cluster := o.active.asStarted()
	services := []*corev1.Service{desired.ServiceHeadService(o.service, cluster, o.options)}
	needed := !rayspec.Incremental(o.service) && !o.proxyless(&o.active)
	// A serve Service that is no longer needed stays, since clients may know its address.
	if needed || o.hasService(desired.StableServeName(o.service)) {
		services = append(services, desired.ServiceServeService(o.service, cluster))
	}
	return services
}

// stillSelected names the replaced cluster that the serve Service has yet to leave, if there is one.
func (o *observation) stillSelected() string {
	for _, service := range o.services {
		name := service.Spec.Selector[rayv1.LabelCluster]
		isSelected := func(c apiclient.RayCluster) bool { return c.Name == name && c.DeletionTimestamp == nil }
		if takesTraffic(service) && name != o.active.name && slices.ContainsFunc(o.clusters, isSelected) {
			return name
		}
	}
	return ""
}

// takesTraffic reports whether a Service is the one that the service's clients use.
func takesTraffic(s corev1.Service) bool {
	return s.Spec.Selector[rayv1.LabelServe] != "" && s.Labels[rayv1.LabelPreview] == ""
}

// httpRoute leaves out a cluster with neither traffic nor endpoints, since some gateways refuse the
// whole rule for it. It also leaves out one that has no traffic and is about to lose its role.
func (o *observation) httpRoute(next step) *unstructured.Unstructured {
	share := int32(0)
	if o.pending.cluster != nil {
		share = o.pendingShare()
	}
	var backends []desired.Backend
	if share < full || o.active.count(isEndpoint) > 0 {
		backends = append(backends, desired.Backend{Cluster: &o.active.cluster.RayCluster, Weight: full - share})
	}
	if share > 0 || (o.pending.count(isEndpoint) > 0 && !next.abandonsPending) {
		backends = append(backends, desired.Backend{Cluster: &o.pending.cluster.RayCluster, Weight: share})
	}
	return desired.HTTPRoute(o.service, backends)
}

// pendingShare is the percentage of the traffic that the stored status gives the pending cluster.
func (o *observation) pendingShare() int32 {
	return ptr.Deref(o.service.Status.PendingServiceStatus.TrafficRoutedPercent, 0)
}

// gatewayInStatus names the route and the Gateway if the status shows that the service has had them.
func (o *observation) gatewayInStatus() []*unstructured.Unstructured {
	if o.service.Status.ActiveServiceStatus.TargetCapacity == nil {
		return nil
	}
	return []*unstructured.Unstructured{desired.HTTPRoute(o.service, nil), desired.Gateway(o.service)}
}

var noGatewayAPI = diagnose.Finding{
	Reason:  rayv1.ReasonGatewayNotReady,
	Message: "the Gateway API is not installed",
	Fix:     "Install its CRDs and a gateway controller, or choose the strategy NewCluster.",
}

// unaccepted returns why the gateway controller does not serve the present spec of a Gateway or an HTTPRoute, or nil.
func unaccepted(object *unstructured.Unstructured) *diagnose.Finding {
	required := []string{"Accepted", "ResolvedRefs"}
	if object.GetKind() == desired.GatewayKind.Kind {
		required = []string{"Accepted", "Programmed"}
	}
	conditions := gatewayConditions(object)
	for _, kind := range required {
		message := fmt.Sprintf("%s %s is not %s", object.GetKind(), object.GetName(), kind)
		switch c := meta.FindStatusCondition(conditions, kind); {
		case c == nil:
			return &diagnose.Finding{
				Reason: rayv1.ReasonGatewayNotReady, Message: message + " yet",
				Fix: "If that lasts, check gatewayClassName and its controller.",
			}
		case c.Status != metav1.ConditionTrue:
			return &diagnose.Finding{
				Reason: rayv1.ReasonGatewayNotReady, Message: message + ": " + diagnose.Quote(c.Message),
				Fix: "Check gatewayClassName and its controller.",
			}
		case c.ObservedGeneration != 0 && c.ObservedGeneration != object.GetGeneration():
			return because(rayv1.ReasonShiftingTraffic, message+" in its new form yet")
		}
	}
	return nil
}

// gatewayConditions returns a Gateway's own conditions, or those that an HTTPRoute has from its parents.
func gatewayConditions(object *unstructured.Unstructured) []metav1.Condition {
	var parsed struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
			Parents    []struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"parents"`
		} `json:"status"`
	}
	// A status that does not decode counts as none.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &parsed)
	conditions := parsed.Status.Conditions
	for _, parent := range parsed.Status.Parents {
		conditions = append(conditions, parent.Conditions...)
	}
	return conditions
}
