package validate

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

const (
	atConfig      = "spec.rayClusterConfig."
	atServiceHead = atConfig + "headGroupSpec."
	autoscaling   = "enableInTreeAutoscaling: true"
	noHead        = "excludeHeadPodFromServeSvc: true, "
	noServePort   = "ports: [{name: gcs, containerPort: 6379}]"
)

// serviceManifest holds YAML fields to add to the spec of a valid RayService, and to its cluster.
type serviceManifest struct {
	own string
	manifest
}

func (m serviceManifest) service(t *testing.T) *rayv1.RayService {
	t.Helper()
	c := m.cluster(t)
	svc := &rayv1.RayService{ObjectMeta: c.ObjectMeta}
	svc.Spec.RayClusterConfig, svc.Spec.ServeConfigV2 = c.Spec, "applications: [{import_path: 'web:app'}]"
	decode(t, &svc.Spec, "{"+m.own+"}")
	return svc
}

func serviceErrors(svc *rayv1.RayService) field.ErrorList {
	return ServiceUnder(svc, desired.Options{})
}

func inSteps(options string) string {
	return "upgradeStrategy: {type: NewClusterWithIncrementalUpgrade, clusterUpgradeOptions: {" + options + "}}"
}

var goodSteps = inSteps("gatewayClassName: a, stepSizePercent: 100, intervalSeconds: 1")

func TestService(t *testing.T) {
	const pace, serve = "spec.upgradeStrategy.clusterUpgradeOptions", "spec.serveService."
	const ownPort = "serveService: {spec: {ports: [{port: 8000}]}}"
	auto := manifest{spec: autoscaling}
	for _, tt := range []struct {
		own  string
		with manifest
		want string
	}{
		{"", manifest{name: strings.Repeat("a", 47)}, ""},
		{"", manifest{name: strings.Repeat("a", 48)}, "metadata.name"},
		{"", manifest{name: "a.b"}, "metadata.name"},
		{"", manifest{meta: "annotations: {raykeeper.io/match-size: 'false', ray.io/initializing-timeout: 5m}"}, ""},
		{"", manifest{meta: "annotations: {raykeeper.io/match-size: 'off'}"}, "metadata.annotations[raykeeper.io/match-size]"},
		{"", manifest{meta: "annotations: {ray.io/initializing-timeout: '0'}"}, "metadata.annotations[ray.io/initializing-timeout]"},
		{"serveConfigV2: 'applications: ['", manifest{}, "spec.serveConfigV2"},
		{"serveConfigV2: ''", manifest{}, ""},

		{"", manifest{group: "minReplicas: -1"}, atConfig + "workerGroupSpecs[0].minReplicas"},
		{"", manifest{spec: "upgradeStrategy: {type: Recreate}"}, atConfig + "upgradeStrategy.type"},
		{"", manifest{spec: kubernetesTokens}, atConfig + "authOptions.enableK8sTokenAuth"},
		{"", manifest{head: "headService: {metadata: {name: a}}"}, atServiceHead + "headService.metadata.name"},
		{"", manifest{head: "rayStartParams: {include-dashboard: 'false'}"}, atServiceHead + "rayStartParams.include-dashboard"},
		{"", manifest{head: "rayStartParams: {dashboard-host: localhost}"}, atServiceHead + "rayStartParams.dashboard-host"},
		{"", manifest{ray: noServePort}, ""},
		{"", manifest{ray: noServePort, meta: "annotations: {ray.io/enable-serve-service: 'true'}"}, atServiceHead + atRay + "ports"},
		{ownPort, manifest{ray: noServePort}, ""},
		{ownPort + ", " + goodSteps, manifest{ray: noServePort, spec: autoscaling}, ""},

		{"serveService: {metadata: {name: A}, spec: {type: ExternalName}}", manifest{}, serve + "spec.type " + serve + "metadata.name"},
		{"serveService: {metadata: {name: demo-head-svc}}", manifest{}, serve + "metadata.name"},
		{"serveService: {spec: {ports: [{name: serve}]}}", manifest{}, serve + "spec.ports[0].port"},
		{"serveService: {spec: {ports: [{name: serve, port: 9}]}}",
			manifest{ray: "ports: [{name: serve, containerPort: 8}, {name: serve-grpc, containerPort: 9}]"}, serve + "spec.ports"},

		{"upgradeStrategy: {type: None}", manifest{}, ""},
		{"upgradeStrategy: {type: Rolling}", manifest{}, "spec.upgradeStrategy.type"},
		{goodSteps, auto, ""},
		{goodSteps, manifest{}, atConfig + "enableInTreeAutoscaling"},
		{"upgradeStrategy: {type: NewClusterWithIncrementalUpgrade}", auto, pace},
		{inSteps("maxSurgePercent: 0"), auto,
			pace + ".gatewayClassName " + pace + ".maxSurgePercent " + pace + ".stepSizePercent " + pace + ".intervalSeconds"},
		{inSteps("gatewayClassName: a, intervalSeconds: 1, stepSizePercent: 21, maxSurgePercent: 20"), auto, pace + ".stepSizePercent"},
		{inSteps("gatewayClassName: a, intervalSeconds: 1, stepSizePercent: 1, maxSurgePercent: 101"), auto, pace + ".maxSurgePercent"},
	} {
		expect(t, tt, serviceErrors(serviceManifest{tt.own, tt.with}.service(t)), tt.want)
	}
}

func TestServiceWarnings(t *testing.T) {
	const serve, headService = "spec.serveService", atServiceHead + "headService.spec."
	scalable := manifest{spec: autoscaling, head: "rayStartParams: {num-cpus: '1'}", group: "rayStartParams: {num-cpus: '1'}"}
	fixed := manifest{head: "headService: {spec: {type: NodePort, clusterIP: 10.0.0.9, ports: [{port: 80, nodePort: 30080}]}}"}
	for m, want := range map[serviceManifest]string{
		{own: noHead + "serveService: {metadata: {labels: {a: b}}, spec: {ports: [{name: serve, port: 8000}]}}"}: "",

		{own: "serveConfigV2: ''"}:       "spec.serveConfigV2",
		{"", manifest{ray: noServePort}}: atServiceHead + atRay + "ports",
		{own: noHead + "serveConfigV2: '{proxy_location: HeadOnly, applications: [{import_path: a}]}'"}: "spec.excludeHeadPodFromServeSvc",

		{own: "serviceUnhealthySecondThreshold: 9"}:                      "spec.serviceUnhealthySecondThreshold",
		{own: "deploymentUnhealthySecondThreshold: 9"}:                   "spec.deploymentUnhealthySecondThreshold",
		{own: "upgradeStrategy: {clusterUpgradeOptions: {}}"}:            "spec.upgradeStrategy.clusterUpgradeOptions",
		{"serveService: {}, " + goodSteps, scalable}:                     serve,
		{own: "serveService: {metadata: {namespace: other}}"}:            serve + ".metadata.namespace",
		{own: "serveService: {metadata: {labels: {ray.io/cluster: a}}}"}: serve + ".metadata.labels[ray.io/cluster]",
		{own: "serveService: {spec: {selector: {a: b}}}"}:                serve + ".spec.selector",
		{own: "serveService: {spec: {publishNotReadyAddresses: true}}"}:  serve + ".spec.publishNotReadyAddresses",
		{own: "serveService: {spec: {ports: [{name: http, port: 80}]}}"}: serve + ".spec.ports[0]",
		{"", manifest{group: "scaleStrategy: {workersToDelete: [a]}"}}:   atConfig + "workerGroupSpecs[0].scaleStrategy.workersToDelete",

		{"", fixed}:                              headService + "clusterIP " + headService + "ports[0].nodePort",
		{"upgradeStrategy: {type: None}", fixed}: "",
		{"", manifest{template: "name: a"}}:      atServiceHead + "template.metadata.name",
	} {
		svc := m.service(t)
		expect(t, m, serviceErrors(svc), "")
		expectNotes(t, m, ServiceWarnings(svc), want)
	}
	headOnly := serviceManifest{own: "excludeHeadPodFromServeSvc: true"}.service(t)
	headOnly.Spec.RayClusterConfig.WorkerGroupSpecs = nil
	expectNotes(t, manifest{}, ServiceWarnings(headOnly), "spec.excludeHeadPodFromServeSvc")
}

func TestCanaryAnnotations(t *testing.T) {
	const holdAt, maxErrorRate = "metadata.annotations[raykeeper.io/hold-at]", "metadata.annotations[raykeeper.io/max-error-rate]"
	const noProxy = "serveConfigV2: '{proxy_location: Disabled, applications: [{import_path: a}]}'"
	for _, c := range []struct{ annotations, spec, refused, warned string }{
		{"raykeeper.io/hold-at: '0', raykeeper.io/max-error-rate: 5%", "", "", ""},
		{"raykeeper.io/hold-at: '25'", goodSteps, "", ""},
		{"raykeeper.io/hold-at: '25'", "", holdAt, ""},
		{"raykeeper.io/hold-at: '0', raykeeper.io/max-error-rate: 5%", "upgradeStrategy: {type: None}", "", holdAt + " " + maxErrorRate},
		{"raykeeper.io/max-error-rate: 5%", noProxy, "", maxErrorRate},
	} {
		const cpus = "rayStartParams: {num-cpus: '1'}"
		m := manifest{meta: "annotations: {" + c.annotations + "}", spec: autoscaling, head: cpus, group: cpus}
		svc := serviceManifest{c.spec, m}.service(t)
		expect(t, c, serviceErrors(svc), c.refused)
		expectNotes(t, c, ServiceWarnings(svc), c.warned)
	}
}

func TestInitializingTimeout(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "1h30m": 90 * time.Minute, "": 0, "0": 0, "-5": 0, "-5m": 0, "soon": 0, "1.5": 0, "99999999999": 0,
	} {
		svc := &rayv1.RayService{}
		svc.Annotations = map[string]string{rayv1.AnnotationInitializingTimeout: text}
		if got := InitializingTimeout(svc); got != want {
			t.Errorf("%q gives %v, want %v", text, got, want)
		}
	}
}
