package serveconfig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// Floor is the size at which to hold an autoscaling deployment until it gets traffic.
type Floor struct {
	App        string `json:"a"`
	Deployment string `json:"d"`
	// Autoscaling is the deployment's whole autoscaling_config from before it was raised. Ray
	// replaces the one in the code with an override, and does not merge the two.
	Autoscaling json.RawMessage `json:"c"`
	Replicas    int             `json:"n"`
}

// Reach returns Replicas, capped by the deployment's max_replicas.
func (f Floor) Reach() int {
	autoscaling, _ := decode(f.Autoscaling)
	return min(f.Replicas, count(autoscaling, "max_replicas", 1))
}

// Compose returns the config to send. A capacity becomes its target_capacity, or scales the one that
// it has. Each floor's deployment gets an override with the floor's Autoscaling, whose min_replicas is
// at least Reach if raised. A floor of an application that the config lacks has no effect.
//
// Ray 2.54 hashes the policy of every override that has an autoscaling_config into the
// application's code version, so adding or removing one restarts all its replicas. Hence the
// override stays when it is not raised, and only the numbers of replicas differ.
func Compose(config []byte, floors []Floor, raised bool, capacity *int32) ([]byte, error) {
	root, err := decode(config)
	if err != nil {
		return nil, fmt.Errorf("the Serve config %w", err)
	}
	if capacity != nil {
		root["target_capacity"] = share(root["target_capacity"], *capacity)
	}
	apps, _ := root["applications"].([]any)
	// Floors are sorted because the order of the overrides is part of the application's code version.
	byDeployment := func(a, b Floor) int { return cmp.Compare(a.Deployment, b.Deployment) }
	for _, floor := range slices.SortedStableFunc(slices.Values(floors), byDeployment) {
		for _, entry := range apps {
			if app, isObject := entry.(object); isObject && appName(app) == floor.App {
				if err := floor.apply(override(app, floor.Deployment), raised); err != nil {
					return nil, err
				}
			}
		}
	}
	return encode(root), nil
}

// share returns a percentage of the config's own target_capacity, or of 100 if it has no valid one.
func share(own any, percent int32) float64 {
	number, _ := own.(json.Number)
	whole, err := number.Float64()
	if err != nil || whole < 0 || whole > 100 {
		return float64(percent)
	}
	return whole * float64(percent) / 100
}

// override returns an application's entry for a deployment, which it adds if there is none.
func override(app object, name string) object {
	deployments, _ := app["deployments"].([]any)
	for _, entry := range deployments {
		if deployment, _ := entry.(object); deployment["name"] == name {
			return deployment
		}
	}
	deployment := object{"name": name}
	app["deployments"] = append(deployments, deployment)
	return deployment
}

func (f Floor) apply(deployment object, raised bool) error {
	autoscaling, err := decode(f.Autoscaling)
	if err != nil {
		return fmt.Errorf("the autoscaling_config of deployment %.100q in application %.100q %w", f.Deployment, f.App, err)
	}
	// Where the user has an override, its policy stays as written, and so does the code version.
	if own, isObject := deployment["autoscaling_config"].(object); isObject {
		delete(autoscaling, "policy")
		if policy, set := own["policy"]; set {
			autoscaling["policy"] = policy
		}
	}
	if reach := f.Reach(); raised && reach > count(autoscaling, "min_replicas", 1) {
		autoscaling["min_replicas"] = reach
		if count(autoscaling, "initial_replicas", reach) < reach {
			autoscaling["initial_replicas"] = reach
		}
	}
	// Ray refuses a numeric num_replicas beside an autoscaling_config. It had no effect beside the one in the code.
	if deployment["num_replicas"] != "auto" {
		delete(deployment, "num_replicas")
	}
	deployment["autoscaling_config"] = autoscaling
	return nil
}

// count returns a number of an autoscaling_config, or unset if it has none.
func count(autoscaling object, key string, unset int) int {
	number, _ := autoscaling[key].(json.Number)
	if value, err := number.Float64(); err == nil {
		return int(value)
	}
	return unset
}
