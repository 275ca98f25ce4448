package expose

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestHeadServiceSelectsTheHeadAsItIs(t *testing.T) {
	head := clustertest.Head(clustertest.Label(rayv1.LabelIdentifier, "relabelled"))
	for want, c := range map[string]feature.Cluster{"c-head": clustertest.Cluster(""), "relabelled": clustertest.Cluster("", head)} {
		if first := planServices(c)[0]; first.Name != "c-head-svc" || first.Spec.Selector[rayv1.LabelIdentifier] != want {
			t.Errorf("Service %s selects %v, want the identifier %s", first.Name, first.Spec.Selector, want)
		}
	}
}

func TestOldHeadServiceStaysWhilePodsDialIt(t *testing.T) {
	service := clustertest.Decode[corev1.Service]
	old, renamed := service(`spec: {selector: {ray.io/node-type: head}}`), service(`metadata: {creationTimestamp: "2026-01-01T11:30:00Z"}`)
	before, after := clustertest.Worker("a"), clustertest.Worker("b", clustertest.Young)
	for name, tc := range map[string]struct {
		old, current *corev1.Service
		pods         []*corev1.Pod
		want         bool
	}{
		"a Pod from before the rename": {old, renamed, []*corev1.Pod{before, after}, true},
		"only later Pods":              {old, renamed, []*corev1.Pod{after}, false},
		"the new Service is refused":   {old, nil, []*corev1.Pod{after}, true},
		"no Pods":                      {old, nil, nil, false},
		"not a head Service":           {service(""), renamed, []*corev1.Pod{before}, false},
	} {
		if got := stillDialled(tc.old, tc.current, raypod.Groups{"g": tc.pods}); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestServiceInStatus(t *testing.T) {
	for spec, want := range map[string]string{
		`{clusterIP: None, ports: [{name: gcs, targetPort: 6379}]}`:                      "10.0.0.1 map[gcs:6379]",
		`{clusterIP: 10.9.9.9, ports: [{name: gcs, targetPort: 6379, nodePort: 30001}]}`: "10.9.9.9 map[gcs:30001]",
	} {
		status := &rayv1.RayClusterStatus{Head: rayv1.HeadInfo{PodIP: "10.0.0.1"}}
		showService(status, clustertest.Decode[corev1.Service]("spec: "+spec))
		if got := fmt.Sprint(status.Head.ServiceIP, " ", status.Endpoints); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}

func TestRouteOrIngress(t *testing.T) {
	c := clustertest.Cluster("")
	usual, spare := desired.OpenShiftRouteNames(c.RayCluster)
	for name, tc := range map[string]struct {
		seen exposure
		want string
	}{
		"no Routes":                    {exposure{}, ""},
		"a new dashboard":              {exposure{mayRoute: true}, usual},
		"an Ingress stays":             {exposure{mayRoute: true, hasIngress: true}, ""},
		"a Route keeps its name":       {exposure{mayRoute: true, route: "older"}, "older"},
		"another cluster has the name": {exposure{mayRoute: true, usualNameHolder: "other"}, spare},
		"an earlier self has the name": {exposure{mayRoute: true, usualNameHolder: "c"}, usual},
	} {
		if got := planRoute(c, tc.seen); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
