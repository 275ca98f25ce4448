package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func inContainer(line string) string { return edited("2.54.0\n", "2.54.0\n            "+line+"\n") }
func inGroup(line string) string     { return cluster + "      " + line + "\n" }
func inSpec(line string) string      { return cluster + "  " + line + "\n" }

// mistakes each give one problem, on the head and again on the worker that shares its template.
var mistakes = []struct{ text, want string }{
	{inGroup("maxReplica: 3"),
		`17: error: RayCluster/demo: spec.workerGroupSpecs\[0\].maxReplica: unknown field; did you mean "maxReplicas"\?`},
	{inGroup("min_replicas: 1"), `17: .*did you mean "minReplicas"`},
	{edited("groupName", "gruopName"), `14: .*did you mean "groupName"`},
	{edited("  name: demo", "  name: demo\n  lables: {}"), `5: .*metadata.lables: .*did you mean "labels"`},
	{inContainer("resources: {limit: {cpu: 1}}"), `13: .*containers\[0\].resources.limit: .*did you mean "limits"`},
	{inContainer("limits: {cpu: 1}"), `13: .*did you mean spec.*containers\[0\].resources.limits\? Move it`},
	{inContainer("nodeSelector: {a: b}"), `13: .*did you mean spec.*template.spec.nodeSelector\? Move it`},
	{inGroup("tolerations: []"), `17: .*did you mean spec.workerGroupSpecs\[0\].template.spec.tolerations\?`},
	{inGroup("rayVersion: x"), `17: .*did you mean spec.rayVersion\?`},
	{cluster + "rayVersion: x\n", `17: .*did you mean spec.rayVersion\?`},
	{inSpec("qqq: 1"), `17: .*unknown field; remove it`},
	{job + "spec: {rayClusterConfig: {}}", `4: .*did you mean "rayClusterSpec"`},
	{job + "spec: {runtimeEnv: e30=}", `4: .*replaced by runtimeEnvYAML`},
	{inSpec(`"\e[2J": 1`), `17: .*spec.\\x1b\[2J: unknown`},

	{inGroup("rayStartParams: {num-cpus: 1}"), `17: .*is a number, but must be a string; put it in quotes`},
	{inContainer("env: [{name: A, value: no}]"), `13: .*value: is read as a boolean, but must be a string; put it in quotes`},
	{inGroup(`minReplicas: "1"`), `17: .*must be a whole number; remove the quotes`},
	{inContainer("env: {A: b}"), `13: .*must be a list; start each item with "- "`},
	{inContainer("resources: {limits: {memory: 4GB}}"), `13: .*"4GB" is not a quantity`},
	{inContainer("ports: [{containerPort: 1}, {containerPort: 1, protocol: TCP}]"), `13: .*ports\[1\]: repeats`},
	{cluster + "    - {groupName: pool, template: *pod}\n", `17: error: .*Specs\[1\].groupName: repeats .*line 14; give each its own`},
	{inContainer("ports: [{containerPort: 99999999999}]"), `13: .*containerPort: .*cannot be read`},
	{inSpec("autoscalerOptions: {upscalingMode: default}"), `17: .*did you mean "Default"`},
	{edited("  name: demo", "  name: demo\n  creationTimestamp: []"), `5: .*is a list, but must be a string`},
	{job + "spec: {deletionStrategy: {}}", `4: .*spec.deletionStrategy: set deletionRules, or both`},
	{job + "spec: {deletionStrategy: {deletionRules: []}}", `4: .*has 0 items; give at least 1`},
	{cluster + "status: {stat: ready}", `17: .*status.stat: unknown field; did you mean "state"`},
	{inSpec("managedBy: me"), `17: .*managedBy must be ray.io/kuberay-operator`},
	{edited("groupName: pool", "numOfHosts: 1"), `14: .*groupName: is required`},
	{edited("demo", "Demo"), `4: error: .*metadata.name: Invalid value`},
	{inGroup("minReplicas: 3\n      maxReplicas: 2"), `17: error: .*is above maxReplicas`},

	{inGroup("replicas: 3"), `17: error: .*replicas: is also set on line 15`},
	{strings.Replace(jsonCluster, `"replicas"`, `"replicas": 1, "replicas"`, 1), `4: error: .*is also set on line 4`},
	{inGroup("<<: {replicas: 3}"), `15: warning: .*the << on line 17 override`},
	{inGroup("labels: {on: a}"), `17: warning: .*reads the key on as true`},
	{edited("é", "\xe9"), `5: warning: .*not UTF-8`},
	{cluster + "---\n" + cluster, `21: warning: .*also names the object on line 1`},
	{edited("RayCluster", "Raycluster"), `2: error: ray.io has no kind "Raycluster"; did you mean "RayCluster"`},
	{edited("ray.io/v1", "ray.io/v2"), `1: error: .*no version "v2"`},
	{edited("ray.io/v1", "rayio/v1"), `1: error: .*did you mean ray.io/v1`},
	{edited("kind", "Kind"), `1: error: needs both apiVersion and kind`},
	{configMap + "---\n" + edited("  name", "\tname"), `6: error: is not YAML: .*not tabs`},
	{edited("*pod", "*other"), `16: error: .*unknown anchor`},
	{edited("replicas: 2", "replicas: 2: 3"), `15: error: is not YAML`},
	{edited("      replicas", "     replicas"), `15: error: is not YAML`},
	{edited("demo", "{{ .Release.Name }}"), `4: error: .*(render it first|is a mapping)`},
	{strings.Replace(jsonCluster, `"pool",`, `"pool"`, 1), `4: error: is not YAML: .*check the commas`},
	{configMap + jsonCluster, `2: error: .*put a line of --- between objects`},
	{strings.Replace(jsonCluster, "😀", `\ud83d\ude00`, 1), `2: error: .*write the character itself`},
	{strings.Replace(jsonCluster, "ray.io/", `ray.io\/`, 1), `1: error: .*/ with no \\ before it`},
	{inGroup("labels: {a: .inf}"), `17: error: .*labels.a: .inf is a number that JSON cannot hold`},
	{inGroup("labels: {a: !!int b}"), `17: error: .*labels.a: does not fit its tag`},
	{inGroup("labels: {~: a}"), `17: error: .*labels: has a key that is not text`},
	{inGroup("labels: {<<: a}"), `17: error: .*<< merges only mappings`},
	{strings.ReplaceAll(cluster+"---\n"+cluster, "\n", "\r"), `1: error: .*LF or CRLF`},
	{inGroup("labels: {a: b"), `17: error: is not YAML`},
	{"```yaml\n" + cluster + "```\n", `1: error: .*from Markdown`},
	{edited("kind: ", "kind:\u00a0"), `2: error: .*no-break spaces`},
	{"- a", `1: error: is not a Kubernetes object`},

	{inSpec("rayVersion: 2.9.0"), `17: warning: .*head's image has Ray 2.54.0`},
	{edited("*pod", "{spec: {containers: [{name: ray, image: 'rayproject/ray:2.39.0'}]}}"), `16: warning: .*cannot join a head`},
	{edited("2.54.0", "latest"), `12: warning: .*no fixed tag`},
	{edited("image: rayproject/ray:2.54.0", "tty: true"), `11: warning: .*has no image`},
	{edited("name: ray", "name: Ray"), `11: warning: .*no container's name`},
	{edited("2.54.0\n", "2.54.0\n        initContainers: [{name: ray, image: a}]\n"), `13: warning: .*another container has this name`},
	{inContainer("resources: {limits: {memory: 512Mi}}"), `13: warning: .*an idle head`},
	{inContainer("resources: {requests: {memory: 512m}}"), `13: warning: .*write Mi or Gi`},
	{inContainer("resources: {requests: {cpu: 2}, limits: {cpu: 1}}"), `13: warning: .*2 is above the limit of 1`},
	{inContainer("resources: {requests: {nvidia.com/gpu: 1}}"), `13: warning: .*a limit equal to its request`},
	{inContainer("resources: {limits: {gpu: 1}}"), `13: warning: .*write nvidia.com/gpu`},
	{inContainer("volumeMounts: [{name: data, mountPath: /a}, {name: shared-mem, mountPath: /b}]"), `13: warning: .*no volume "data"`},
	{edited("replicas: 2", "maxReplicas: 5"), `14: warning: .*nothing scales it`},
	{"apiVersion: ray.io/v1\nkind: RayCronJob\nmetadata: {name: a}\nspec:\n  schedule: '@daily'\n  jobTemplate:\n    entrypoint: a\n" +
		"    clusterSelector: {ray.io/cluster: a, b: c}", `8: warning: .*spec.jobTemplate.clusterSelector\[b\]: has no effect`},
}

func TestMistakes(t *testing.T) {
	if report := Parse("f", []byte(cluster)).Check(desired.Options{}); !report.Valid || len(report.Problems) > 0 {
		t.Fatalf("with no mistake: %v", report.Problems)
	}
	for _, tc := range mistakes {
		report, want := Parse("f", []byte(tc.text)).Check(desired.Options{}), regexp.MustCompile("^f:"+tc.want)
		other := func(p Problem) bool { return !want.MatchString(p.String()) }
		wantValid := strings.Contains(tc.want, "warning")
		if len(report.Problems) == 0 || slices.ContainsFunc(report.Problems, other) || report.Valid != wantValid {
			t.Errorf("want only %s, got %v", tc.want, report.Problems)
		}
	}
}

func TestAStringIsNotShownForItsType(t *testing.T) {
	if err := Parse("f", []byte(inContainer("env: PASSWORD=hunter2"))).Err(); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestAFloodOfMistakesIsCutShort(t *testing.T) {
	var unknown strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&unknown, "field%d: 1\n  ", i)
	}
	for name, text := range map[string]string{
		"wrong types":    inContainer("args: [" + strings.Repeat("1, ", 50_000) + "]"),
		"missing fields": inContainer("env: [" + strings.Repeat("{}, ", 50_000) + "]"),
		"unknown fields": inSpec(unknown.String()),
	} {
		if report := Parse("f", []byte(text)).Check(desired.Options{}); report.Errors != MaxProblems {
			t.Errorf("%s: %d errors, want %d", name, report.Errors, MaxProblems)
		}
	}
}

func TestPasses(t *testing.T) {
	for name, tc := range map[string]struct {
		report        Report
		plain, strict bool
	}{
		"valid":       {Report{Valid: true, Objects: 1}, true, true},
		"a warning":   {Report{Valid: true, Objects: 1, Warnings: 1}, true, false},
		"other kinds": {Report{Valid: true, Skipped: 1}, true, false},
		"empty":       {Report{Valid: true}, false, false},
		"an error":    {Report{Objects: 1, Errors: 1}, false, false},
	} {
		if tc.report.Passes(false) != tc.plain || tc.report.Passes(true) != tc.strict {
			t.Errorf("%s: want %t, and %t if strict", name, tc.plain, tc.strict)
		}
	}
}

func TestEveryBuiltInSchemaCompiles(t *testing.T) {
	for _, kind := range Kinds() {
		for version, compile := range schemas[kind]() {
			if compile().openAPI.Properties["spec"].Type == nil {
				t.Errorf("%s %s has no spec", kind, version)
			}
		}
	}
}
