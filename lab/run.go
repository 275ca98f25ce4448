//go:build linux

package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/raykeeper/raykeeper/lab/internal/plane"
	"github.com/raykeeper/raykeeper/lab/internal/programs"
	"github.com/raykeeper/raykeeper/lab/internal/sandbox"
)

func runCluster(args []string) (int, error) {
	flags := flag.NewFlagSet("run", flag.ContinueOnError)
	versions, operatorFlag := flags.String("ray", programs.DefaultRay, ""), flags.String("operator", "", "")
	publish := flags.Int("publish", -1, "")
	command, err := parseCommand(flags, args)
	if err != nil {
		return 0, err
	}
	var rays []programs.Env
	for version := range strings.SplitSeq(*versions, ",") {
		env, err := programs.Ray(strings.TrimSpace(version))
		if err != nil {
			return 0, fmt.Errorf("--ray: %w", err)
		}
		rays = append(rays, env)
	}
	operator, err := findOperator(*operatorFlag)
	if err != nil {
		return 0, err
	}
	always := []programs.Env{programs.Kubernetes, programs.Helm, programs.Traefik, programs.Valkey, programs.SeaweedFS}
	cache, err := install(append(always, rays...)...)
	if err != nil {
		return 0, err
	}
	logs := filepath.Join(sandbox.Scratch, "logs")
	if os.Getenv("LAB_KEEP") == "1" {
		logs, err = os.MkdirTemp("", "raykeeper-lab-")
		if err != nil {
			return 0, err
		}
		defer fmt.Fprintln(os.Stderr, "lab: the logs are in", logs)
	}

	spec := sandboxSpec(cache, command)
	spec.Service = []string{clusterCommand, string(cache), operator, logs}
	spec.Programs["raykeeper-operator"] = operator
	spec.Programs["raykeeper"] = filepath.Join(filepath.Dir(operator), "raykeeper")
	spec.Programs["ray"] = cache.Program(rays[len(rays)-1], "ray")
	spec.Programs["traefik"] = cache.Program(programs.Traefik, "traefik")
	spec.Env["KUBECONFIG"] = filepath.Join(stateDir, plane.Kubeconfig)
	spec.Env["KUBECACHEDIR"] = filepath.Join(stateDir, "kubectl")
	spec.Env["LAB_DIR"], spec.Env["LAB_AUDIT_LOG"] = logs, filepath.Join(logs, plane.AuditLog)
	spec.Env["RAY_USAGE_STATS_ENABLED"] = "0"
	if *publish >= 0 {
		var port int
		if spec.Published, port, err = sandbox.Publish(*publish); err != nil {
			return 0, fmt.Errorf("--publish: %w", err)
		}
		defer spec.Published.Close()
		spec.Env["LAB_PORT"] = strconv.Itoa(port)
	}
	return sandbox.Run(spec)
}

// findOperator only warns of a missing default, since the lab is of use without the operator.
func findOperator(path string) (string, error) {
	if path != "" {
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			return "", fmt.Errorf("--operator: %s is not a file: `make build` writes bin/raykeeper-operator", path)
		}
		return filepath.Abs(path)
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path = filepath.Join(filepath.Dir(self), "raykeeper-operator")
	if _, err := os.Stat(path); err != nil {
		fmt.Fprintf(os.Stderr, "lab: %s is missing, so the image \"raykeeper\" cannot be pulled: run `make build`\n", path)
	}
	return path, nil
}
