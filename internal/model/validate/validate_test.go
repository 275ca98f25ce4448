package validate

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	atHead  = "spec.headGroupSpec."
	atGroup = "spec.workerGroupSpecs[0]."
	atRay   = "template.spec.containers[0]."
)

// manifest holds YAML fields to add to a valid cluster with one worker group. Those for a
// template, its Pod and its Ray container go to the head's.
type manifest struct{ name, groupName, meta, spec, head, group, template, pod, ray string }

func (m manifest) cluster(t *testing.T) *rayv1.RayCluster {
	t.Helper()
	return decode(t, &rayv1.RayCluster{}, fmt.Sprintf(`{metadata: {name: %q, %s}, spec: {
  headGroupSpec: {template: {metadata: {%s}, spec: {containers: [{name: ray, %s}], %s}}, %s},
  workerGroupSpecs: [{groupName: %q, template: {spec: {containers: [{name: ray}]}}, %s}], %s}}`,
		cmp.Or(m.name, "demo"), m.meta, m.template, m.ray, m.pod, m.head, cmp.Or(m.groupName, "pool"), m.group, m.spec))
}

func decode[T any](t *testing.T, into *T, text string) *T {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return into
}

func load[T any](t *testing.T, path string) *T {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return decode(t, new(T), string(text))
}

// expectEach demands, of each cluster, errors for exactly the fields that it maps to.
func expectEach(t *testing.T, cases map[manifest]string) {
	t.Helper()
	for m, want := range cases {
		expect(t, m, Cluster(m.cluster(t)), want)
	}
}

// expect demands errors for exactly these fields, given with spaces between.
func expect(t *testing.T, input any, errs field.ErrorList, want string) {
	t.Helper()
	var fields []string
	for _, err := range errs {
		fields = append(fields, err.Field)
	}
	if strings.Join(fields, " ") != want {
		t.Errorf("%+v: got %v, want errors for %q", input, errs, want)
	}
}

func TestCases(t *testing.T) {
	for name, want := range map[string]string{
		"cpu-millis-param": "spec.headGroupSpec.rayStartParams.num-cpus",
		"group-duplicate":  "spec.workerGroupSpecs[1].groupName",
	} {
		expect(t, name, Cluster(load[rayv1.RayCluster](t, "testdata/"+name+".yaml")), want)
	}
}

func TestCluster(t *testing.T) {
	const auto, v2 = "enableInTreeAutoscaling: true", "enableInTreeAutoscaling: true, autoscalerOptions: {version: v2}"
	const v2Env, serve = "env: [{name: RAY_enable_autoscaler_v2, value: '1'}]", "annotations: {ray.io/enable-serve-service: 'true'}"
	expectEach(t, map[manifest]string{
		{}:                                   "",
		{name: strings.Repeat("a", 53)}:      "",
		{name: strings.Repeat("a", 54)}:      "metadata.name",
		{name: "a.b"}:                        "metadata.name",
		{name: "1a"}:                         "metadata.name",
		{groupName: "A_b.c"}:                 "",
		{groupName: "headgroup"}:             atGroup + "groupName",
		{groupName: "a b"}:                   atGroup + "groupName",
		{groupName: "-a"}:                    atGroup + "groupName",
		{groupName: strings.Repeat("a", 64)}: atGroup + "groupName",

		{group: "minReplicas: -1"}:                                      atGroup + "minReplicas",
		{group: "maxReplicas: -1"}:                                      atGroup + "maxReplicas",
		{group: "minReplicas: 2, maxReplicas: 1"}:                       atGroup + "minReplicas",
		{group: "replicas: 100000, maxReplicas: 2147483647"}:            "",
		{group: "replicas: 2147483647, maxReplicas: 2"}:                 "",
		{group: "replicas: 100001"}:                                     atGroup + "replicas",
		{group: "minReplicas: 1048576, numOfHosts: 4096"}:               atGroup + "minReplicas",
		{group: "minReplicas: 2147483647"}:                              atGroup + "minReplicas",
		{group: "numOfHosts: 2147483647"}:                               atGroup + "numOfHosts",
		{group: "replicas: 65536, numOfHosts: 65536"}:                   atGroup + "numOfHosts",
		{group: "numOfHosts: 4097"}:                                     atGroup + "numOfHosts",
		{group: "numOfHosts: -1"}:                                       atGroup + "numOfHosts",
		{group: "resources: {CPU: 500m, a: '1e3'}"}:                     "",
		{group: "resources: {a: lots, b: '-1'}"}:                        atGroup + "resources.a " + atGroup + "resources.b",
		{group: "resources: {a: '1e999999999'}"}:                        atGroup + "resources.a",
		{group: "resources: {a: '1e-999999999'}"}:                       atGroup + "resources.a",
		{group: "resources: {a: '1'}, rayStartParams: {num-gpus: '1'}"}: atGroup + "rayStartParams.num-gpus",
		{ray: "resources: {limits: {cpu: '1e999999999'}}"}:              atHead + atRay + "resources.limits.cpu",
		{group: "labels: {a: 'b,c'}"}:                                   atGroup + "labels.a",
		{template: "labels: {'a b': c}"}:                                atHead + "template.metadata.labels",
		{template: "annotations: {Example.com/a: 'b c'}"}:               "",
		{spec: "headServiceAnnotations: {'a b': c}"}:                    "spec.headServiceAnnotations",
		{head: "serviceType: ExternalName"}:                             atHead + "serviceType",
		{head: "headService: {metadata: {name: a.b}}"}:                  atHead + "headService.metadata.name",
		{head: "headService: {metadata: {name: demo-headless}}"}:        atHead + "headService.metadata.name",
		{head: "headService: {spec: {ports: [{port: 1}, {port: 1}]}}"}:  atHead + "headService.spec.ports[1].port",
		{head: "enableIngress: true, ingressOptions: {host: 'a:80'}"}:   atHead + "ingressOptions.host",
		{head: "enableIngress: true, ingressOptions: {path: a}"}:        atHead + "ingressOptions.path",
		{meta: serve}: "",
		{meta: serve, ray: "ports: [{name: gcs, containerPort: 6379}]"}:                  atHead + atRay + "ports",
		{head: "headService: {spec: {ports: [{name: a, port: 1}, {name: a, port: 2}]}}"}: atHead + "headService.spec.ports[1].name",

		{meta: "labels: {ray.io/originated-from-crd: RayJob}", spec: "upgradeStrategy: {type: Recreate}"}: "spec.upgradeStrategy.type",

		{group: "suspend: true"}:                                                       "",
		{spec: auto, group: "suspend: true"}:                                           atGroup + "suspend",
		{ray: v2Env}:                                                                   atHead + atRay + "env[0]",
		{spec: v2, ray: v2Env}:                                                         atHead + atRay + "env[0]",
		{spec: v2, pod: "restartPolicy: Always"}:                                       atHead + "template.spec.restartPolicy",
		{spec: auto, ray: v2Env, group: "idleTimeoutSeconds: 1"}:                       "",
		{spec: auto, group: "idleTimeoutSeconds: 1"}:                                   atGroup + "idleTimeoutSeconds",
		{spec: v2, group: "idleTimeoutSeconds: -1"}:                                    atGroup + "idleTimeoutSeconds",
		{spec: "autoscalerOptions: {idleTimeoutSeconds: -1}"}:                          "spec.autoscalerOptions.idleTimeoutSeconds",
		{spec: v2 + ", rayVersion: 2.56.0", group: "priority: 1"}:                      "",
		{spec: v2 + ", rayVersion: 2.55.0", group: "priority: 1"}:                      atGroup + "priority",
		{spec: auto + ", rayVersion: 2.56.0", group: "priority: 1"}:                    atGroup + "priority",
		{spec: "autoscalerOptions: {env: [{name: KUBERAY_GEN_AUTOSCALER_START_CMD}]}"}: "spec.autoscalerOptions.env[0]",
	})
}

func TestEmptySpec(t *testing.T) {
	spec := &rayv1.RayClusterSpec{WorkerGroupSpecs: make([]rayv1.WorkerGroupSpec, 1)}
	expect(t, spec, ClusterSpec(spec, nil, field.NewPath("x")),
		"x.workerGroupSpecs[0].groupName x.headGroupSpec.template.spec.containers x.workerGroupSpecs[0].template.spec.containers")
}

func TestParams(t *testing.T) {
	for name, values := range map[string]struct{ good, bad []string }{
		"num-cpus": {[]string{"0", "'2'", "1_0", "$N", "$(nproc)", "false"},
			[]string{"250m", "0.5", "-1", "", "true", "1 2", "1\x00"}},
		"object-store-memory": {[]string{"100000000"}, []string{"1Gi", "1e9", "99999999999999999999"}},
		"system-reserved-cpu": {[]string{"0.5"}, []string{"500m", "nan", "inf"}},
		"port":                {[]string{"6380"}, []string{"0", "65536"}},
		"dashboard-port":      {[]string{"0", "65535"}, []string{"http", "-1"}},
		"worker-port-list":    {[]string{"1,2"}, []string{"1-2", "1,"}},
		"include-dashboard":   {[]string{"False", "1"}, []string{"maybe"}},
		"no-monitor":          {[]string{"true", "FALSE"}, []string{"", "1", "$X"}},
		"log-style":           {[]string{"Record"}, []string{"json"}},
		"system-config":       {[]string{`{"a": "b"}`}, []string{"[]", "null", "{a: 1}"}},
		"resources": {[]string{`{"a": 0.5}`, `"{\"a\": 1}"`, `'{}'`, `"$R"`},
			[]string{`{"a": "1"}`, `{"GPU": 1}`, `{"a": -1}`, `"{"a":1}"`, `{'a': 1}`}},
		"labels":           {nil, []string{"a=b"}},
		"from-a-newer-ray": {[]string{"any; thing"}, nil},
	} {
		for want, list := range map[string][]string{"": values.good, atHead + "rayStartParams." + name: values.bad} {
			for _, value := range list {
				c := manifest{}.cluster(t)
				c.Spec.HeadGroupSpec.RayStartParams = map[string]string{name: value}
				expect(t, name+"="+value, Cluster(c), want)
			}
		}
	}
	for name, want := range map[string]string{
		"": "", "--port": "", "a b": "", "a;b": "", "$(a)": "", "a=b": "", "a\n": "", "port": ".port", "head": ".head",
	} {
		c := manifest{}.cluster(t)
		c.Spec.WorkerGroupSpecs[0].RayStartParams = map[string]string{name: "1"}
		expect(t, name, Cluster(c), atGroup+"rayStartParams"+want)
	}
}

func TestHugeInputGivesAShortReport(t *testing.T) {
	c := manifest{}.cluster(t)
	c.Spec.HeadGroupSpec.RayStartParams = map[string]string{"node-name": strings.Repeat("a", MaxParamBytes)}
	expect(t, "long params", Cluster(c), atHead+"rayStartParams")

	c = manifest{}.cluster(t)
	long := strings.Repeat("x", 10_000)
	bad := rayv1.WorkerGroupSpec{GroupName: long, Priority: new(int32(1)), RayStartParams: map[string]string{long: "1"}}
	for len(c.Spec.WorkerGroupSpecs) < MaxGroups {
		c.Spec.WorkerGroupSpecs = append(c.Spec.WorkerGroupSpecs, bad)
	}
	errs, warnings := Cluster(c), Warnings(c)
	if size := len(fmt.Sprint(errs, warnings)); len(errs) != MaxErrors || len(warnings) != MaxNotes || size > 32<<10 {
		t.Errorf("%d errors and %d warnings, in %d bytes", len(errs), len(warnings), size)
	}
	c.Spec.WorkerGroupSpecs = append(c.Spec.WorkerGroupSpecs, bad)
	expect(t, "too many groups", Cluster(c), "spec.workerGroupSpecs")
}
