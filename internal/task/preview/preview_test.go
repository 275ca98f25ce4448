package preview

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &u.Object); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestFields(t *testing.T) {
	for _, c := range []struct {
		live, applied string
		want          []string
	}{
		{"{a: 1}", "{a: 1}", nil},
		{"{a: 1, b: 2}", "{a: 3}", []string{"spec.a", "spec.b"}},
		{"{}", "{a: {b: {ray.io/c: 1}}}", []string{"spec.a.b[ray.io/c]"}},
		{"{a: {b: 1}}", "{}", []string{"spec.a.b"}},
		{"{}", "{a: {}}", []string{"spec.a"}},
		{"{a: [x, z]}", "{a: [x]}", []string{"spec.a"}},
		{"{g: [{groupName: a}, {groupName: b, v: 1}]}", "{g: [{groupName: b, v: 2}]}", []string{"spec.g[0]", "spec.g[0].v"}},
		{"{g: [{name: a}]}", "{g: [{name: b}, {name: a}]}", []string{"spec.g[0]"}},
		{"{g: [{name: a}, {name: b}]}", "{g: [{name: b}, {name: a}]}", []string{"spec.g"}},
		{"{g: [{name: a}, {name: a}]}", "{g: [{name: a}]}", []string{"spec.g"}},
	} {
		e := edit{parse(t, "{metadata: {}, spec: "+c.live+"}"), parse(t, "{metadata: {}, spec: "+c.applied+"}")}
		if diff := cmp.Diff(c.want, e.fields()); diff != "" {
			t.Errorf("%s to %s: %s", c.live, c.applied, diff)
		}
		for take, want := range map[bool]*unstructured.Unstructured{false: e.live, true: e.applied} {
			if diff := cmp.Diff(want.Object["spec"], e.part(func(string) bool { return take })["spec"]); diff != "" {
				t.Errorf("%s to %s, taking %t: %s", c.live, c.applied, take, diff)
			}
		}
	}
}

func TestExplainFindsCauses(t *testing.T) {
	e := edit{parse(t, "{metadata: {}, spec: {}}"), parse(t, "{metadata: {}, spec: {a: 1, b: 1, c: 1, d: 1, idle: 1}}")}
	got, err := explain(e, func(edited map[string]any) ([]Change, error) {
		spec, changes := edited["spec"].(map[string]any), []Change{change(Stop, "anyway")}
		if spec["a"] != nil || spec["b"] != nil {
			changes = append(changes, change(Scale, "either"))
		}
		if spec["c"] != nil && spec["d"] != nil {
			changes = append(changes, change(ReplacePods, "both"))
		}
		return changes, nil
	})
	want := []Change{
		{Effect: ReplacePods, Message: "both", Fields: []string{"spec.c", "spec.d"}},
		{Effect: Scale, Message: "either", Fields: []string{"spec.a", "spec.b"}},
		{Effect: UpdateInPlace, Message: "stored, with no further effect now", Fields: []string{"spec.idle"}},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Change{})); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestRenderHoldsNoSecret(t *testing.T) {
	const manifest = `
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: work
  annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2, example.com/token: hunter2}
spec:
  entrypoint: HF_TOKEN=hunter2 python a.py --api-key hunter2 --password='hunter2 b' --max_tokens=kept1
  runtimeEnvYAML: |
    working_dir: https://user:hunter2@example.com/kept2.zip
    env_vars:
      AWS_SECRET_ACCESS_KEY: /hunter2
      SSH_KEY: |
        hunter2
      TOKENIZERS_PARALLELISM: kept3
  rayClusterSpec:
    gcsFaultToleranceOptions: {redisAddress: "redis:6379", redisPassword: {value: hunter2}}
    headGroupSpec:
      template:
        spec:
          containers:
          - name: ray
            env:
            - {name: RAY_AUTH_TOKEN, value: hunter2}
            - {name: CONFIG, value: '{"password": "a\"hunter2"}'}
            - {name: TLS_KEY, value: /etc/kept4.key}
            - {name: DB_PASSWORD, value: $(kept5)}
            - {name: HF_TOKEN, valueFrom: {secretKeyRef: {name: kept6, key: kept7}}}
          - name: side
            args: [--token, hunter2]
            readinessProbe: {httpGet: {port: 1, httpHeaders: [{name: Authorization, value: Basic hunter2}]}}
    workerGroupSpecs:
    - {groupName: pool, rayStartParams: {redis-password: hunter2}, template: {spec: {containers: [{name: ray}]}}}
`
	render := func(manifest string) string {
		objects, err := Render(parse(t, manifest), Settings{})
		text, _ := json.Marshal(objects)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	text := render(manifest)
	// Equal results rule out encoded copies and digests too.
	if diff := cmp.Diff(text, render(strings.ReplaceAll(manifest, "hunter2", "another"))); diff != "" {
		t.Errorf("the result depends on a secret: %s", diff)
	}
	for _, kept := range []string{"kept1", "kept2", "kept3", "kept4", "kept5", "kept6", "kept7", `"stringData"`} {
		if !strings.Contains(text, kept) {
			t.Errorf("%s is missing", kept)
		}
	}
}
