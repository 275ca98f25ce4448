package controller

import (
	"encoding/json"
	"fmt"
	"net"

	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// standIn plays the GCS, the dashboard and the Serve proxy of one cluster. Its applications run at once.
type standIn struct {
	*raytest.Dashboard
	s      *scene
	params map[string]string
}

func (s *scene) listenServe() standIn {
	s.Helper()
	dashboard, params := s.listenDashboard()
	dashboard.SetProxies(podIP)
	gcs, err := raytest.Listen(podIP + ":0")
	s.must(err)
	s.Cleanup(gcs.Close)
	_, params["port"], err = net.SplitHostPort(gcs.Address())
	s.must(err)
	return standIn{dashboard, s, params}
}

// hold keeps applications from starting until run.
func (d standIn) hold() { d.SetDeployResult("DEPLOYING", "") }

func (d standIn) run() {
	d.SetDeployResult("RUNNING", "")
	d.says("RUNNING", "", 1)
}

// says sets the state of the application "web", and the size of its one deployment.
func (d standIn) says(status, message string, size int) {
	model := ray.ServeDeployment{Status: "HEALTHY", Target: size, Running: size, NodeIPs: []string{podIP}}
	model.Autoscaling = []byte(`{"min_replicas":1,"max_replicas":9}`)
	d.SetApp("web", ray.ServeApp{Status: status, Message: message, Deployments: map[string]ray.ServeDeployment{"Model": model}})
}

type sentConfig struct {
	TargetCapacity *float64 `json:"target_capacity"`
	Applications   []struct {
		ImportPath string `json:"import_path"`
	} `json:"applications"`
}

func (d standIn) sent() (configs []sentConfig) {
	d.s.Helper()
	for _, body := range d.Deploys() {
		var config sentConfig
		d.s.must(json.Unmarshal(body, &config))
		configs = append(configs, config)
	}
	return configs
}

func (d standIn) importPaths() (paths []string) {
	for _, config := range d.sent() {
		paths = append(paths, config.Applications[0].ImportPath)
	}
	return paths
}

// waitSent waits until just these configs have been sent.
func (d standIn) waitSent(importPaths ...string) {
	d.s.Helper()
	d.s.eventually(func() error { return differ("configs sent", d.importPaths(), importPaths) })
}

// waitPolls waits until the operator has had a few more answers.
func (d standIn) waitPolls() {
	d.s.Helper()
	before := d.Calls()
	d.s.eventually(func() error {
		if made := d.Calls() - before; made < 5 {
			return fmt.Errorf("only %d more calls to the dashboard", made)
		}
		return nil
	})
}
