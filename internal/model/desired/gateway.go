package desired

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

const gatewayGroup = "gateway.networking.k8s.io"

// The kinds of the Gateway API that an incremental upgrade uses.
var (
	GatewayKind   = schema.GroupVersionKind{Group: gatewayGroup, Version: "v1", Kind: "Gateway"}
	HTTPRouteKind = schema.GroupVersionKind{Group: gatewayGroup, Version: "v1", Kind: "HTTPRoute"}
)

// Backend is a cluster and its share of the traffic.
type Backend struct {
	Cluster *rayv1.RayCluster
	Weight  int32
}

// Gateway returns the entry point of a service that upgrades incrementally. Its spec has every
// default of the API, so that a stored one compares equal.
func Gateway(svc *rayv1.RayService) *unstructured.Unstructured {
	options := orEmpty(orEmpty(svc.Spec.UpgradeStrategy).ClusterUpgradeOptions)
	return newUnstructured(GatewayKind, serviceChildMeta(svc, gatewayName(svc)), map[string]any{
		"gatewayClassName": options.GatewayClassName,
		"listeners": []any{map[string]any{
			"name": "http", "protocol": "HTTP", "port": int64(80),
			"allowedRoutes": map[string]any{"namespaces": map[string]any{"from": "Same"}},
		}},
	})
}

// HTTPRoute returns the route that splits the Gateway's traffic among the backends, in their order.
// Its spec has every default of the API, so that a stored one compares equal.
func HTTPRoute(svc *rayv1.RayService, backends []Backend) *unstructured.Unstructured {
	rule := map[string]any{"matches": []any{map[string]any{"path": map[string]any{"type": "PathPrefix", "value": "/"}}}}
	var refs []any
	for _, backend := range backends {
		refs = append(refs, map[string]any{
			"group": corev1.GroupName, "kind": "Service", "namespace": svc.Namespace, "name": ServeServiceName(backend.Cluster),
			"port": int64(routedPort(backend.Cluster)), "weight": int64(backend.Weight),
		})
	}
	if len(refs) > 0 {
		rule["backendRefs"] = refs
	}
	parent := map[string]any{"group": gatewayGroup, "kind": GatewayKind.Kind, "namespace": svc.Namespace, "name": gatewayName(svc)}
	return newUnstructured(HTTPRouteKind, serviceChildMeta(svc, svc.Name+"-httproute"), map[string]any{
		"parentRefs": []any{parent},
		"rules":      []any{rule},
	})
}

func gatewayName(svc *rayv1.RayService) string { return svc.Name + "-gateway" }

// routedPort is the port named serve on the cluster's serve Service, or else its first.
func routedPort(c *rayv1.RayCluster) int32 {
	port := int32(startcmd.ServePort)
	for i, p := range ServePorts(c) {
		if i == 0 || p.Name == portServe {
			port = p.Port
		}
	}
	return port
}
