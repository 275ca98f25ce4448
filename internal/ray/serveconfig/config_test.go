package serveconfig

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseIsCanonical(t *testing.T) {
	const want = `{"applications":[{"args":{"big":12345678901234567890123,"day":"2026-01-02","rate":1.0},` +
		`"import_path":"m:a","name":"z"},{"import_path":"m:b"}]}`
	for _, text := range []string{want, `# A comment.
applications:
  - name: z
    import_path: m:a
    args: {rate: 1.0, day: 2026-01-02, big: 12345678901234567890123}
  - <<: {import_path: "m:b"}
`} {
		got, err := Parse(text)
		if err != nil || string(got) != want {
			t.Errorf("got %s, %v", got, err)
		}
		if diff := cmp.Diff([]string{"default", "z"}, Apps(got)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestParseNamesTheFault(t *testing.T) {
	app := func(fields string) string { return "applications: [{import_path: m.a, " + fields + "}]" }
	for _, c := range [][2]string{
		{"a: 1\nb: c: d", "is not YAML: line 2"},
		{"- a", "must be a mapping, with keys such as applications"},
		{"", "no list of applications"},
		{"applications: []", "no list of applications"},
		{"applications: {a: b}", "no list of applications"},
		{"applications: [x]", "no mapping at applications[0]"},
		{"applications: [{import_path: m.a}, {name: b}]", "no import_path in applications[1]"},
		{"applications: [{import_path: m.a}, {import_path: m.b, name: default}]", `named "default", applications[0] and applications[1]`},
		{app("name: 7"), "applications[0].name; quote it"},
		{app("runtime_env: {env_vars: [A]}"), "no mapping at applications[0].runtime_env.env_vars"},
		{app("runtime_env: {env_vars: {A: x, B: on}}"), `applications[0].runtime_env.env_vars["B"]; quote it`},
		{
			app("deployments: [{ray_actor_options: {runtime_env: {env_vars: {A: 1}}}}]"),
			`deployments[0].ray_actor_options.runtime_env.env_vars["A"]`,
		},
		{app("args: {a: " + strings.Repeat("x", 100<<10) + "}"), "100 KiB"},
	} {
		if _, err := Parse(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.80q: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestFromApps(t *testing.T) {
	got := FromApps([]json.RawMessage{[]byte(`{"name": "z", "args": {"n": 1.0}}`), nil, []byte("null"), []byte(`{"name": "a"}`)})
	if want := `{"applications":[{"name":"a"},{"args":{"n":1.0},"name":"z"}]}`; string(got) != want {
		t.Errorf("got %s", got)
	}
	if got := FromApps(nil); string(got) != `{"applications":[]}` || Apps(got) != nil {
		t.Errorf("got %s", got)
	}
}
