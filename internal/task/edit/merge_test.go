package edit

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/task/preview"
)

func decoded(t *testing.T, text string) (value map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestMerge(t *testing.T) {
	const groups = "g: [{groupName: a, count: 1, image: x}, {groupName: b}]"
	for name, tc := range map[string]struct{ base, mine, theirs, want, conflicts string }{
		"other fields":          {"{a: 1, b: 1}", "{a: 2, b: 1}", "{a: 1, b: 2, c: 3}", "{a: 2, b: 2, c: 3}", "[]"},
		"the same change":       {"a: 1", "a: 2", "a: 2", "a: 2", "[]"},
		"another value":         {"a: {b: 1}", "a: {b: 2}", "a: {b: 3}", "a: {b: 2}", "[{a.b 2 3}]"},
		"I remove":              {"{a: 1, b: 1}", "b: 1", "{a: 1, b: 2}", "b: 2", "[]"},
		"I remove their change": {"{a: 1, b: 1}", "b: 1", "{a: 2, b: 1}", "b: 1", "[{a  2}]"},
		"they remove my change": {"{a: 1, b: 1}", "{a: 2, b: 1}", "b: 1", "{a: 2, b: 1}", "[{a 2 }]"},
		"both add a map":        {"{}", "m: {a: 1}", "m: {b: 2}", "m: {a: 1, b: 2}", "[]"},
		"a list without names":  {"l: [1]", "l: [2]", "l: [3]", "l: [2]", "[{l - 2 - 3}]"},
		"an autoscaler": {
			groups, "g: [{groupName: a, count: 1, image: z}, {groupName: b}]", "g: [{groupName: a, count: 5, image: x}, {groupName: b}]",
			"g: [{groupName: a, count: 5, image: z}, {groupName: b}]", "[]",
		},
		"groups come and go": {
			groups, "g: [{groupName: c}, {groupName: b}]", "g: [{groupName: a, count: 1, image: x}, {groupName: b}, {groupName: d}]",
			"g: [{groupName: c}, {groupName: b}, {groupName: d}]", "[]",
		},
		"a name twice": {
			"e: [{name: a}]", "e: [{name: a}, {name: a}]", "e: []", "e: [{name: a}, {name: a}]", "[{e - name: a\n- name: a []}]",
		},
	} {
		var m merger
		got := m.merge("", decoded(t, tc.base), decoded(t, tc.mine), decoded(t, tc.theirs))
		if !reflect.DeepEqual(got, any(decoded(t, tc.want))) || fmt.Sprint(m.conflicts) != tc.conflicts {
			t.Errorf("%s: got %v and %v", name, got, m.conflicts)
		}
	}
}

func TestAMergeLosesNoChangeInSilence(t *testing.T) {
	object := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.IntRange(1, 3).AsAny())
	rapid.Check(t, func(t *rapid.T) {
		base, mine, theirs := object.Draw(t, "base"), object.Draw(t, "mine"), object.Draw(t, "theirs")
		var m merger
		merged := m.merge("", base, mine, theirs).(map[string]any)
		for _, key := range []string{"a", "b", "c"} {
			told := strings.Contains(fmt.Sprint(m.conflicts), "{"+key+" ")
			if mine[key] != base[key] && merged[key] != mine[key] || theirs[key] != base[key] && merged[key] != theirs[key] && !told {
				t.Fatalf("%s: got %v and %v", key, merged, m.conflicts)
			}
		}
	})
}

func TestOnlyWhatAPersonWritesIsOpened(t *testing.T) {
	text, _ := Open(&unstructured.Unstructured{Object: decoded(t, `{apiVersion: ray.io/v1, kind: RayJob, spec: {entrypoint: x},
		status: {a: b},
		metadata: {name: a, uid: b, resourceVersion: "1", finalizers: [c], annotations: {raykeeper.io/record: d, team: e}}}`)})
	const want = "apiVersion: ray.io/v1\nkind: RayJob\nmetadata:\n  annotations:\n    team: e\n  name: a\nspec:\n  entrypoint: x\n"
	if text != want {
		t.Errorf("got %q", text)
	}
}

func TestATextHoldsOneRayObject(t *testing.T) {
	const job = "{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: a}, spec: {entrypoint: x, clusterSelector: {ray.io/cluster: b}}}\n"
	for text, want := range map[string]string{
		job: "", "\ufeff" + job: "", "": "holds 0 objects", "{apiVersion: v1, kind: Pod}": "0 of them Ray's", "a: [": "manifest:",
		job + "---\n{apiVersion: v1, kind: Secret}":   "holds 2 objects",
		strings.Replace(job, "x", "'x [removed]'", 1): "has not kept this value",
	} {
		r := CheckNew(preview.Settings{}, text)
		if r.Valid() != (want == "") || !strings.Contains(fmt.Sprint(r.Problems), want) {
			t.Errorf("%q: got %v", text, r.Problems)
		}
	}
}
