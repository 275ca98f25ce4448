package raytest

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// serving is the state of Serve, under the Dashboard's lock.
type serving struct {
	apps     map[string]ray.ServeApp
	capacity *float64
	proxies  []string
	deploys  [][]byte
	// status and message are what a deployed application gets.
	status, message string
	rejection       string
	proxyDown       bool
}

// Deploys returns the body of every PUT of a config that met no fault, rejected ones included. An
// accepted one removes the applications that it omits; the others keep their deployments.
func (d *Dashboard) Deploys() [][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.serving.deploys)
}

// SetDeployResult sets what later PUTs give their applications. At first that is RUNNING.
func (d *Dashboard) SetDeployResult(status, message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.serving.status, d.serving.message = status, message
}

// RejectDeploys makes PUTs get a 400 with this message, until it is called with "".
func (d *Dashboard) RejectDeploys(message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.serving.rejection = message
}

// SetApp adds or replaces an application. Without a Config, it keeps the one that was deployed. A
// deployment's Running replicas are spread over its NodeIPs.
func (d *Dashboard) SetApp(name string, app ray.ServeApp) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if app.Config == nil {
		app.Config = d.serving.apps[name].Config
	}
	app.Deployments = maps.Clone(app.Deployments)
	d.serving.apps[name] = app
}

// SetProxies sets the nodes that have a HEALTHY proxy.
func (d *Dashboard) SetProxies(ips ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.serving.proxies = slices.Clone(ips)
}

// SetProxyHealthy with false makes /-/healthz answer 503. With true, as at first, it answers 200
// while there is an application. The proxy is a process of its own, so Hang, Fail and Garble spare it.
func (d *Dashboard) SetProxyHealthy(healthy bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.serving.proxyDown = !healthy
}

func (d *Dashboard) proxyHealth(w http.ResponseWriter, _ *http.Request) {
	d.mu.Lock()
	healthy := !d.serving.proxyDown && len(d.serving.apps) > 0
	d.mu.Unlock()
	if !healthy {
		http.Error(w, "no routes", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "success")
}

func (d *Dashboard) deploy(_ string, body []byte) (int, any) {
	s := &d.serving
	s.deploys = append(s.deploys, body)
	if s.rejection != "" {
		return http.StatusBadRequest, s.rejection
	}
	var config struct {
		Applications []json.RawMessage `json:"applications"`
		Capacity     *float64          `json:"target_capacity"`
	}
	if json.Unmarshal(body, &config) != nil || config.Applications == nil {
		return http.StatusBadRequest, "the config has no list of applications"
	}
	apps := map[string]ray.ServeApp{}
	for _, text := range config.Applications {
		var app struct {
			Name string `json:"name"`
		}
		if json.Unmarshal(text, &app) != nil {
			return http.StatusBadRequest, "an application is malformed"
		}
		name := cmp.Or(app.Name, "default")
		apps[name] = ray.ServeApp{Status: s.status, Message: s.message, Config: text, Deployments: s.apps[name].Deployments}
	}
	s.apps, s.capacity = apps, config.Capacity
	return http.StatusOK, nil
}

func (d *Dashboard) applications(string, []byte) (int, any) {
	apps, proxies := map[string]any{}, map[string]any{}
	for name, app := range d.serving.apps {
		deployments := map[string]any{}
		for name, deployment := range app.Deployments {
			deployments[name] = deploymentDetails(name, deployment)
		}
		apps[name] = map[string]any{
			"name": name, "status": app.Status, "message": app.Message, "source": "declarative",
			"deployed_app_config": app.Config, "deployments": deployments,
		}
	}
	for i, ip := range d.serving.proxies {
		proxies[strconv.Itoa(i)] = map[string]string{"node_ip": ip, "status": "HEALTHY"}
	}
	return http.StatusOK, map[string]any{"applications": apps, "proxies": proxies, "target_capacity": d.serving.capacity}
}

func deploymentDetails(name string, deployment ray.ServeDeployment) map[string]any {
	replicas := make([]map[string]string, deployment.Running)
	for i := range replicas {
		replicas[i] = map[string]string{"state": "RUNNING"}
		if ips := deployment.NodeIPs; len(ips) > 0 {
			replicas[i]["node_ip"] = ips[i%len(ips)]
		}
	}
	return map[string]any{
		"name": name, "status": deployment.Status, "message": deployment.Message, "target_num_replicas": deployment.Target,
		"deployment_config": map[string]any{"name": name, "autoscaling_config": deployment.Autoscaling}, "replicas": replicas,
	}
}
