package desired

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// OpenShiftRouteKind is what takes the place of an Ingress on OpenShift.
var OpenShiftRouteKind = schema.GroupVersionKind{Group: "route.openshift.io", Version: "v1", Kind: "Route"}

// routeRoom is the longest that a Route's name and namespace may be together, since OpenShift joins them into
// one label of a host name.
const routeRoom = 51

// OpenShiftRouteNames returns KubeRay's name for the cluster's Route, and a spare one. The first is
// cut, so another cluster may hold it.
func OpenShiftRouteNames(c *rayv1.RayCluster) (usual, spare string) {
	cut := func(name string, length int) string {
		return strings.TrimRight(name[:min(len(name), max(length, 1))], "-")
	}
	room := routeRoom - len(c.Namespace)
	return cut(c.Name+"-head-route", room), cut(c.Name, room) + "-" + digest(c.Name, 4)
}

// OpenShiftRoute returns the Route to the cluster's dashboard. Administrators edit Routes, to add TLS
// or to put a proxy in front, so it is pointed anew only when the head Service changes.
func OpenShiftRoute(c *rayv1.RayCluster, name string) Partial {
	port, _ := DashboardPort(c)
	meta := exposureMeta(c, name)
	target := fmt.Sprintf("%s:%d", HeadServiceName(c), port)
	meta.Annotations = merged(PassedOn(c.Annotations), map[string]string{rayv1.AnnotationTarget: target})
	route := NewPartial(OpenShiftRouteKind, meta, map[string]any{
		"to":             map[string]any{"kind": "Service", "name": HeadServiceName(c), "weight": int64(100)},
		"port":           map[string]any{"targetPort": int64(port)},
		"wildcardPolicy": "None",
	})
	route.Stamp = rayv1.AnnotationTarget
	return route
}
