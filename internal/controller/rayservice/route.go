package rayservice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// route sends traffic where the stored status says. It comes before the step, which builds on it.
func (p *pass) route(ctx context.Context) {
	if p.active.cluster == nil || p.currentPhase() != serving {
		return
	}
	if p.invalid != nil {
		// A pending cluster that fails gives its traffic back even now.
		if p.service.Status.PendingServiceStatus.TrafficRoutedPercent != nil {
			p.keep(ctx, desired.HTTPRoute(p.service, p.backends()))
		}
		return
	}
	cluster, incremental := p.active.asStarted(), rayspec.Incremental(p.service)
	if old := p.stillSelected(); old != "" && !incremental && !p.reachable(&p.active) {
		p.routing = &diagnose.Finding{Reason: rayv1.ReasonProxiesStarting, Message: fmt.Sprintf(
			"RayCluster %s has lost its endpoints, so %s keeps the traffic", p.active.name, old)}
		return
	}
	wanted := []*corev1.Service{desired.ServiceHeadService(p.service, cluster, p.options)}
	// A serve Service from before the strategy became incremental, or the proxies went, keeps its address.
	if (!incremental && !p.proxyless(&p.active)) || p.hasService(desired.StableServeName(p.service)) {
		wanted = append(wanted, desired.ServiceServeService(p.service, cluster, p.options))
	}
	for _, service := range wanted {
		_, blocked := p.keep(ctx, service)
		p.routing = cmp.Or(p.routing, blocked)
	}
	for i := range p.services.Items {
		if old := &p.services.Items[i]; p.routing == nil && !slices.ContainsFunc(wanted, func(s *corev1.Service) bool { return s.Name == old.Name }) {
			p.remove(ctx, old)
		}
	}
	if incremental {
		p.routing = cmp.Or(p.routing, p.keepGateway(ctx))
	} else if p.routing == nil {
		p.routing = p.removeGateway(ctx)
	}
}

// stillSelected names the replaced cluster that the serve Service has yet to leave, if there is one.
func (p *pass) stillSelected() string {
	for i := range p.services.Items {
		selector := p.services.Items[i].Spec.Selector
		name := selector[rayv1.LabelCluster]
		exists := slices.ContainsFunc(p.clusters.Items, func(c apiclient.RayCluster) bool { return c.Name == name && c.DeletionTimestamp == nil })
		if selector[rayv1.LabelServe] != "" && name != p.active.name && exists {
			return name
		}
	}
	return ""
}

func (p *pass) hasService(name string) bool {
	return slices.ContainsFunc(p.services.Items, func(s corev1.Service) bool { return s.Name == name })
}

// backends leaves out a cluster with neither traffic nor endpoints: some gateways refuse the whole rule for it.
func (f *facts) backends() []desired.Backend {
	share := int32(0)
	if f.pending.cluster != nil {
		share = ptr.Deref(f.service.Status.PendingServiceStatus.TrafficRoutedPercent, 0)
	}
	var backends []desired.Backend
	for i, s := range []*side{&f.active, &f.pending} {
		if weight := []int32{full - share, share}[i]; weight > 0 || s.count(isEndpoint) > 0 {
			backends = append(backends, desired.Backend{Cluster: &s.cluster.RayCluster, Weight: weight})
		}
	}
	return backends
}

func (p *pass) keepGateway(ctx context.Context) *diagnose.Finding {
	gateway, blocked := p.keep(ctx, desired.Gateway(p.service))
	if blocked != nil {
		return blocked
	}
	route, blocked := p.keep(ctx, desired.HTTPRoute(p.service, p.backends()))
	if blocked != nil {
		return blocked
	}
	return cmp.Or(unaccepted(gateway, "Accepted", "Programmed"), unaccepted(route, "Accepted", "ResolvedRefs"))
}

var noGatewayAPI = diagnose.Finding{
	Reason: rayv1.ReasonGatewayNotReady, Message: "the Gateway API is not installed",
	Fix: "Install its CRDs and a gateway controller, or choose the strategy NewCluster.",
}

// unaccepted returns the first of the conditions that is not True for the object's present spec.
func unaccepted(object client.Object, kinds ...string) *diagnose.Finding {
	var parsed struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
			Parents    []struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"parents"`
		} `json:"status"`
	}
	// A status that does not decode counts as none.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.(*unstructured.Unstructured).Object, &parsed)
	conditions := parsed.Status.Conditions
	for _, parent := range parsed.Status.Parents {
		conditions = append(conditions, parent.Conditions...)
	}
	for _, kind := range kinds {
		name := fmt.Sprintf("%s %s is not %s", children.Kind(object), object.GetName(), kind)
		switch c := meta.FindStatusCondition(conditions, kind); {
		case c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration != 0 && c.ObservedGeneration != object.GetGeneration():
			return &diagnose.Finding{Reason: rayv1.ReasonShiftingTraffic, Message: name + " in its new form yet"}
		case c == nil:
			return &diagnose.Finding{Reason: rayv1.ReasonGatewayNotReady, Message: name + " yet", Fix: "If that lasts, check gatewayClassName and its controller."}
		case c.Status != metav1.ConditionTrue:
			return &diagnose.Finding{Reason: rayv1.ReasonGatewayNotReady, Message: name + ": " + diagnose.Quote(c.Message), Fix: "Check gatewayClassName and its controller."}
		}
	}
	return nil
}

// removeGateway deletes the Gateway and route of a service whose status shows that it has had them.
func (p *pass) removeGateway(ctx context.Context) *diagnose.Finding {
	if p.service.Status.ActiveServiceStatus.TargetCapacity == nil {
		return nil
	}
	return p.run.Try(ctx, "remove gateway", "", func() *diagnose.Finding {
		for _, want := range []client.Object{desired.HTTPRoute(p.service, nil), desired.Gateway(p.service)} {
			have := children.Blank(want)
			err := p.client.Live.Get(ctx, client.ObjectKeyFromObject(want), have)
			if err == nil && metav1.IsControlledBy(have, p.service) {
				err = p.client.Remove(ctx, have)
			}
			if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
				return diagnose.Refused("cannot delete "+children.Kind(want)+" "+want.GetName(), err)
			}
		}
		return nil
	})
}
