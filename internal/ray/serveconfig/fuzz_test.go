package serveconfig

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

// A config that is accepted is canonical. Floors keep its applications, and applying them twice changes nothing.
func FuzzParseAndCompose(f *testing.F) {
	f.Add("applications: [{import_path: a}]", `{"max_replicas": 5}`, 3)
	f.Add("applications: [{name: default, import_path: a, "+
		"deployments: [{name: M, num_replicas: 2, autoscaling_config: {policy: p}}]}]", `{"min_replicas": 1e99}`, -1)
	f.Add("applications: [{import_path: a, deployments: [7, {name: [M]}]}, "+
		"{name: b, import_path: b, runtime_env: {env_vars: {A: b}}}]", `null`, 0)
	f.Fuzz(func(t *testing.T, text, autoscaling string, replicas int) {
		config, err := Parse(text)
		if err != nil {
			return
		}
		if same, err := Compose(config, nil, true, nil); err != nil || !bytes.Equal(same, config) {
			t.Fatalf("with no floor, %s became %s: %v", config, same, err)
		}
		apps := Apps(config)
		if len(apps) == 0 || len(slices.Compact(slices.Clone(apps))) != len(apps) {
			t.Fatalf("%s has the applications %q", config, apps)
		}
		floors := []Floor{{App: apps[0], Deployment: "M", Autoscaling: json.RawMessage(autoscaling), Replicas: replicas}}
		once, err := Compose(config, floors, true, nil)
		if err != nil {
			return
		}
		if twice, err := Compose(once, floors, true, nil); err != nil || !bytes.Equal(once, twice) || !slices.Equal(Apps(once), apps) {
			t.Fatalf("%s became %s, and then %s: %v", config, once, twice, err)
		}
	})
}
