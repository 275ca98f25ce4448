package desired_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// routesOf words a Service's ports as name:port, with >target where that differs.
func routesOf(service *corev1.Service) string {
	var routes []string
	for _, p := range service.Spec.Ports {
		route := fmt.Sprintf("%s:%d", p.Name, p.Port)
		if p.TargetPort.IntVal != p.Port {
			route += ">" + p.TargetPort.String()
		}
		routes = append(routes, route)
	}
	return strings.Join(routes, " ")
}

func containerPortsOf(pod *corev1.Pod) string {
	var ports []string
	for _, p := range pod.Spec.Containers[0].Ports {
		ports = append(ports, fmt.Sprintf("%s:%d", p.Name, p.ContainerPort))
	}
	return strings.Join(ports, " ")
}

func TestPortsFollowRay(t *testing.T) {
	const (
		moved    = "rayStartParams: {dashboard-port: '9265'}, "
		declared = "{name: a, ports: [{name: gcs, containerPort: 6379}, {name: dashboard, containerPort: 8265}]}"
		onlyGCS  = "{name: a, ports: [{name: gcs, containerPort: 6379}]}"
	)
	with := func(containers string) string { return "template: {spec: {containers: [" + containers + "]}}" }
	for name, tt := range map[string]struct {
		head, service, pod string
		submitsTo          int
	}{
		"none declared": {
			"rayStartParams: {port: '1', dashboard-port: '2', ray-client-server-port: '3', metrics-export-port: '4'}",
			"client:3 dashboard:2 gcs-server:1 metrics:4 serve:8000", "metrics:4", 2,
		},
		"declared otherwise": {
			moved + with(declared), "dashboard:9265 gcs:6379 metrics:8080", "gcs:6379 dashboard:9265 metrics:8080", 9265,
		},
		"declared, and Ray not told": {
			with("{name: a, ports: [{name: dashboard, containerPort: 1}, {name: client, containerPort: 2}]}"),
			"client:2 dashboard:8265 metrics:8080", "dashboard:8265 client:2 metrics:8080", 8265,
		},
		"left out of a headless Service": {moved + with(onlyGCS), "gcs:6379 metrics:8080", "gcs:6379 metrics:8080", 9265},
		"left out of one with an address": {
			moved + "headService: {}, " + with(onlyGCS), "gcs:6379 metrics:8080 dashboard:9265", "gcs:6379 metrics:8080", 9265,
		},
		"left out of a load balancer": {
			moved + "serviceType: LoadBalancer, " + with(onlyGCS), "gcs:6379 metrics:8080", "gcs:6379 metrics:8080", 9265,
		},
		"a custom Service": {
			moved + "headService: {spec: {ports: [{name: dashboard, port: 80, targetPort: 8265}]}}, " + with(onlyGCS),
			"dashboard:80>9265 gcs:6379 metrics:8080", "gcs:6379 metrics:8080", 80,
		},
		"a proxy in front": {
			moved + with(declared+", {name: login, ports: [{containerPort: 8265}]}"),
			"dashboard:8265 gcs:6379 metrics:8080", "gcs:6379 dashboard:8265 metrics:8080", 8265,
		},
		"exposed, beside what may be a proxy": {
			moved + "serviceType: LoadBalancer, " + with(declared+", {name: login}"),
			"dashboard:8265 gcs:6379 metrics:8080", "gcs:6379 dashboard:8265 metrics:8080", 8265,
		},
		"on loopback": {
			"rayStartParams: {dashboard-port: '9265', dashboard-host: 127.0.0.1}, " + with(declared),
			"dashboard:8265 gcs:6379 metrics:8080", "gcs:6379 dashboard:8265 metrics:8080", 8265,
		},
		"chosen in the container": {
			"rayStartParams: {dashboard-port: $P}, " + with(declared),
			"dashboard:8265 gcs:6379 metrics:8080", "gcs:6379 dashboard:8265 metrics:8080", 8265,
		},
		"a command of its own": {
			moved + with("{name: a, args: ['ray start --head --dashboard-port 7 --block & uvicorn --port 8']}"),
			"client:10001 dashboard:7 gcs-server:6379 metrics:8080 serve:8000", "metrics:8080", 7,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			*head(c) = *decode[rayv1.HeadGroupSpec](t, "{"+tt.head+"}")
			before := c.DeepCopy()
			equal(t, "the Service", routesOf(desired.HeadService(c, defaults)), tt.service)
			equal(t, "the container", containerPortsOf(desired.HeadPod(c, defaults)), tt.pod)
			address := fmt.Sprint("demo-head-svc.ns.svc.cluster.local:", tt.submitsTo)
			equal(t, "a submitter's address", desired.DashboardURL(c, defaults), address)
			equal(t, "the argument", c, before)
		})
	}
}

func TestRunningHeadKeepsItsPorts(t *testing.T) {
	for _, tt := range []struct{ was, is texts }{
		{nil, texts{"port": "1", "dashboard-port": "2", "ray-client-server-port": "3", "metrics-export-port": "4"}},
		{texts{"port": "1", "dashboard-port": "'2'", "dashboard-host": "$(hostname -i | cut -f1)"}, nil},
		{texts{"dashboard-port": "2"}, texts{"dashboard-port": "$P"}},
	} {
		c := newCluster()
		head(c).RayStartParams = tt.was
		pod, service := desired.HeadPod(c, defaults), desired.HeadService(c, defaults)
		address := envOf(t, worker(c).Spec.Containers[0])["RAY_ADDRESS"]
		pod.Spec.Containers = append([]corev1.Container{{Name: "mesh"}}, pod.Spec.Containers...)
		head(c).RayStartParams = tt.is
		running := desired.AsStarted(c, pod)
		equal(t, "the Service", desired.HeadService(running, defaults), service)
		equal(t, "a new worker's address", envOf(t, worker(running).Spec.Containers[0])["RAY_ADDRESS"], address)
		equal(t, "the argument", head(c).RayStartParams, tt.is)
	}
}

func TestServeOptionsReachProbesAndServices(t *testing.T) {
	const grpc = "grpc_options: {port: 9001, grpc_servicer_functions: [a.b]}"
	for _, tt := range []struct {
		options, headPorts, serveService string
		// probe is the proxy's port in a worker's readiness probe, or 0 if the worker takes no requests.
		probe  int
		routes string
	}{
		{"http_options: {port: 9000}", "", "", 9000, "serve:9000"},
		{"http_options: {port: '9000'}", "{name: serve, containerPort: 8000}", "", 9000, "serve:9000"},
		{"http_options: {port: 9000}", "{name: gcs, containerPort: 6379}", "", 9000, "serve:9000"},
		{"http_options: {port: 9000}", "", "{spec: {ports: [{name: serve, port: 80, targetPort: 8000}]}}", 9000, "serve:80>9000"},
		{"", "{name: serve, containerPort: 9000}", "", 9000, "serve:9000"},
		{"", "{name: gcs, containerPort: 6379}", "", 8000, "serve:8000"},
		{grpc, "", "", 8000, "serve:8000 serve-grpc:9001"},
		{grpc, "", "{spec: {type: LoadBalancer}}", 8000, "serve:8000"},
		{grpc, "{name: serve, containerPort: 8000}, {name: serve-grpc, containerPort: 9000}", "", 8000, "serve:8000 serve-grpc:9001"},
		{"proxy_location: HeadOnly", "", "", 0, "serve:8000"},
		{"proxy_location: Disabled", "", "", 0, "serve:8000"},
	} {
		svc := newService()
		svc.Spec.ServeConfigV2 = "applications: [{import_path: 'web:app'}]\n" + tt.options
		svc.Spec.RayClusterConfig.HeadGroupSpec.Template.Spec.Containers[0].Ports = *decode[[]corev1.ContainerPort](t, "["+tt.headPorts+"]")
		if tt.serveService != "" {
			svc.Spec.ServeService = decode[corev1.Service](t, tt.serveService)
		}
		c, what := desired.WithServeProxy(desired.ServiceCluster(svc, "shop-1"), svc), fmt.Sprint(tt)
		pod, probe := worker(c), "localhost:52365/api/local_raylet_healthz"
		if tt.probe != 0 {
			probe += fmt.Sprintf(" localhost:%d/-/healthz", tt.probe)
			equal(t, what, int(desired.ProxyPort(c)), tt.probe)
		}
		equal(t, what, targets(pod.Spec.Containers[0].ReadinessProbe), probe)
		equal(t, what, pod.Labels[rayv1.LabelServe], fmt.Sprint(tt.probe != 0))
		equal(t, what, routesOf(desired.ServiceServeService(svc, c)), tt.routes)
		equal(t, what, desired.SpecHash(&c.Spec), desired.SpecHash(&svc.Spec.RayClusterConfig))
	}
}
