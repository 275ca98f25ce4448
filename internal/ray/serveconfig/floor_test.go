package serveconfig

import "testing"

func withOverrides(list string) string { return `{"applications":[{"deployments":[` + list + `]}]}` }

func TestComposeChangesOnlyCounts(t *testing.T) {
	override := func(autoscaling, rest string) string {
		return `{"autoscaling_config":{` + autoscaling + `},"name":"D"` + rest + `}`
	}
	const low, high = `"max_replicas":9,"min_replicas":1`, `"max_replicas":9,"min_replicas":4`
	const upToTwo, higher = `"max_replicas":2,"min_replicas":0`, `"max_replicas":9,"min_replicas":6`
	const policy = `,"policy":{"policy_function":"my:policy"}`
	for name, c := range map[string]struct{ own, autoscaling, raised, lowered, rest string }{
		"raises":        {"", low, high, low, ""},
		"caps":          {"", upToTwo, `"max_replicas":2,"min_replicas":2`, upToTwo, ""},
		"never lowers":  {"", higher, higher, higher, ""},
		"low initial":   {"", `"initial_replicas":2,` + low, `"initial_replicas":4,` + high, `"initial_replicas":2,` + low, ""},
		"high initial":  {"", `"initial_replicas":7,` + low, `"initial_replicas":7,` + high, `"initial_replicas":7,` + low, ""},
		"no initial":    {"", `"initial_replicas":null,` + low, `"initial_replicas":null,` + high, `"initial_replicas":null,` + low, ""},
		"code's policy": {"", low + policy, high + policy, low + policy, ""},
		"own policy":    {override(policy[1:], ""), low + `,"policy":{}`, high + policy, low + policy, ""},
		"own default":   {override(low, ""), low + `,"policy":{}`, high, low, ""},
		"auto":          {`{"name":"D","num_replicas":"auto"}`, low, high, low, `,"num_replicas":"auto"`},
		"number":        {`{"name":"D","num_replicas":2,"user_config":1.0}`, low, high, low, `,"user_config":1.0`},
	} {
		t.Run(name, func(t *testing.T) {
			floors := []Floor{{App: "default", Deployment: "D", Autoscaling: []byte("{" + c.autoscaling + "}"), Replicas: 4}}
			for raised, want := range map[bool]string{true: c.raised, false: c.lowered} {
				got, err := Compose([]byte(withOverrides(c.own)), floors, raised, nil)
				want = withOverrides(override(want, c.rest))
				if err != nil || string(got) != want {
					t.Errorf("raised %t: %v\n got %s\nwant %s", raised, err, got, want)
				}
			}
		})
	}
}

func TestComposeOrdersOverridesAndSetsCapacity(t *testing.T) {
	floor := func(app, name string) Floor { return Floor{App: app, Deployment: name, Autoscaling: []byte("{}")} }
	config := []byte(`{"applications":[{"name":"a"},{"name":"b"}],"target_capacity":80}`)
	got, err := Compose(config, []Floor{floor("b", "Y"), floor("gone", "Z"), floor("b", "X")}, true, new(int32(0)))
	const want = `{"applications":[{"name":"a"},` +
		`{"deployments":[{"autoscaling_config":{},"name":"X"},{"autoscaling_config":{},"name":"Y"}],"name":"b"}],"target_capacity":0}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	if got, err := Compose(config, nil, true, nil); err != nil || string(got) != string(config) {
		t.Errorf("with nothing to add, got %s, %v", got, err)
	}
}

func TestComposeRefusesWhatIsNoObject(t *testing.T) {
	for _, text := range []string{"", "null", "[]", "{"} {
		if _, err := Compose([]byte(text), nil, false, nil); err == nil {
			t.Errorf("took the config %q", text)
		}
		if _, err := Compose([]byte(withOverrides("")), []Floor{{App: "default", Autoscaling: []byte(text)}}, false, nil); err == nil {
			t.Errorf("took the autoscaling_config %q", text)
		}
	}
}

func TestReach(t *testing.T) {
	for autoscaling, want := range map[string]int{`{"max_replicas":9}`: 4, `{"max_replicas":3}`: 3, `{}`: 1} {
		if got := (Floor{Autoscaling: []byte(autoscaling), Replicas: 4}).Reach(); got != want {
			t.Errorf("%s gave %d, want %d", autoscaling, got, want)
		}
	}
}
