package ray

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// MaxServeMessage bounds the message of an application or a deployment, in bytes.
const MaxServeMessage = 2 << 10

var colour = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

// ServeStatus is Serve as Ray reports it. Equal states give deeply equal values; what is empty is nil.
type ServeStatus struct {
	// Apps is by name. The application without a name is called default.
	Apps map[string]ServeApp
	// Proxies holds the sorted IPs of the nodes whose proxy is HEALTHY.
	Proxies []string
	// TargetCapacity is a percentage, if the config sets one.
	TargetCapacity *float64
}

// ServeApp is one application.
type ServeApp struct {
	// Status is NOT_STARTED, DEPLOYING, RUNNING, DEPLOY_FAILED, UNHEALTHY or DELETING.
	Status, Message string
	// Config is its entry in the config that Ray last took.
	Config      json.RawMessage
	Deployments map[string]ServeDeployment
}

// ServeDeployment is one deployment of an application.
type ServeDeployment struct {
	// Status is UPDATING, HEALTHY, UNHEALTHY, DEPLOY_FAILED, UPSCALING or DOWNSCALING.
	Status, Message string
	// Target and Running count replicas.
	Target, Running int
	// Autoscaling is the autoscaling_config in force, as a config can hold it; nil if there is none.
	// It is also nil if an override could make the application fail: that is, if the deployment has
	// its own policy or request router, and the application has a runtime_env.
	Autoscaling json.RawMessage
	// NodeIPs holds the sorted IPs of the nodes that have a running replica, each once.
	NodeIPs []string
}

type serveReply struct {
	Applications map[string]appReply `json:"applications"`
	Proxies      map[string]struct {
		NodeIP string `json:"node_ip"`
		Status string `json:"status"`
	} `json:"proxies"`
	TargetCapacity *float64 `json:"target_capacity"`
}

type appReply struct {
	Status      string                     `json:"status"`
	Message     string                     `json:"message"`
	Source      string                     `json:"source"`
	Config      json.RawMessage            `json:"deployed_app_config"`
	Deployments map[string]deploymentReply `json:"deployments"`
}

type deploymentReply struct {
	Status  string `json:"status"`
	Message string `json:"message"`
	Target  int    `json:"target_num_replicas"`
	Config  struct {
		Autoscaling map[string]json.RawMessage `json:"autoscaling_config"`
		Router      struct {
			Class string `json:"request_router_class"`
		} `json:"request_router_config"`
	} `json:"deployment_config"`
	Replicas []struct {
		NodeIP string `json:"node_ip"`
		State  string `json:"state"`
	} `json:"replicas"`
}

func (r *serveReply) status() *ServeStatus {
	status := &ServeStatus{TargetCapacity: r.TargetCapacity}
	for name, app := range r.Applications {
		// Ray 2.39 ignores api_type.
		if app.Source == "imperative" {
			continue
		}
		if status.Apps == nil {
			status.Apps = map[string]ServeApp{}
		}
		status.Apps[cmp.Or(name, "default")] = app.app()
	}
	for _, proxy := range r.Proxies {
		if proxy.Status == "HEALTHY" {
			status.Proxies = append(status.Proxies, proxy.NodeIP)
		}
	}
	status.Proxies = distinct(status.Proxies)
	return status
}

func (r *appReply) app() ServeApp {
	app := ServeApp{Status: firstBytes(r.Status, maxName), Message: serveMessage(r.Message), Config: canonical(r.Config)}
	if len(r.Deployments) > 0 {
		app.Deployments = make(map[string]ServeDeployment, len(r.Deployments))
	}
	for name, deployment := range r.Deployments {
		// Ray 2.54 applies an override by importing these in the Serve controller, which runs
		// outside the runtime_env. If that fails, the application is DEPLOY_FAILED.
		if deployment.hasOwnCode() && r.hasRuntimeEnv() {
			deployment.Config.Autoscaling = nil
		}
		app.Deployments[name] = deployment.deployment()
	}
	return app
}

func (r *appReply) hasRuntimeEnv() bool {
	var config struct {
		Env map[string]json.RawMessage `json:"runtime_env"`
	}
	return json.Unmarshal(r.Config, &config) == nil && len(config.Env) > 0
}

// hasOwnCode reports whether the autoscaling policy or the request router is not one of Ray's.
func (r *deploymentReply) hasOwnCode() bool {
	var policy struct {
		Function string `json:"policy_function"`
	}
	// Ray 2.39 reports no policy.
	_ = json.Unmarshal(r.Config.Autoscaling["policy"], &policy)
	own := func(path string) bool { return path != "" && !strings.HasPrefix(path, "ray.") }
	return own(policy.Function) || own(r.Config.Router.Class)
}

func (r *deploymentReply) deployment() ServeDeployment {
	deployment := ServeDeployment{Status: firstBytes(r.Status, maxName), Message: serveMessage(r.Message), Target: r.Target}
	for _, replica := range r.Replicas {
		if replica.State == "RUNNING" {
			deployment.Running++
			deployment.NodeIPs = append(deployment.NodeIPs, replica.NodeIP)
		}
	}
	deployment.NodeIPs = distinct(deployment.NodeIPs)
	if autoscaling := r.Config.Autoscaling; len(autoscaling) > 0 {
		// Private attributes are Ray's own, and no part of a config.
		maps.DeleteFunc(autoscaling, func(key string, _ json.RawMessage) bool { return strings.HasPrefix(key, "_") })
		// What was decoded can be encoded.
		text, _ := json.Marshal(autoscaling)
		deployment.Autoscaling = canonical(text)
	}
	return deployment
}

// distinct returns the sorted IPs, each once, or nil.
func distinct(ips []string) []string {
	ips = slices.DeleteFunc(ips, func(ip string) bool { return ip == "" })
	return slices.Compact(slices.Sorted(slices.Values(ips)))
}

func serveMessage(text string) string {
	return bothEnds(strings.TrimSpace(colour.ReplaceAllString(text, "")), MaxServeMessage)
}

// canonical returns JSON with sorted keys, and numbers as written. Null gives nil.
func canonical(text json.RawMessage) json.RawMessage {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil || value == nil {
		return nil
	}
	text, _ = json.Marshal(value)
	return text
}
