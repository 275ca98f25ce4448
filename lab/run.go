//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/raykeeper/raykeeper/lab/internal/plane"
	"github.com/raykeeper/raykeeper/lab/internal/programs"
	"github.com/raykeeper/raykeeper/lab/internal/sandbox"
)

// choice is what the flags of `lab run` have chosen.
type choice struct {
	kubernetes, helm programs.Env
	rays, neighbours []programs.Env
}

func choose(kubernetes, helm, rays, neighbours string) (c choice, err error) {
	var errs [4]error
	c.kubernetes, errs[0] = programs.Plane(kubernetes)
	c.helm, errs[1] = programs.HelmOf(helm)
	c.rays, errs[2] = findEach(rays, programs.Ray)
	if neighbours != "" {
		c.neighbours, errs[3] = findEach(neighbours, programs.Neighbour)
	}
	return c, errors.Join(errs[:]...)
}

func split(list string) []string { return strings.Split(strings.ReplaceAll(list, " ", ""), ",") }

func findEach(list string, find func(string) (programs.Env, error)) (envs []programs.Env, err error) {
	for _, name := range split(list) {
		env, err := find(name)
		if err != nil {
			return nil, err
		}
		envs = append(envs, env)
	}
	return envs, nil
}

// offer puts the chosen programs where the command finds them.
func (c choice) offer(spec sandbox.Spec, cache programs.Cache) {
	spec.Programs["ray"] = cache.Program(c.rays[len(c.rays)-1], "ray")
	spec.Programs["traefik"] = cache.Program(programs.Traefik, "traefik")
	for _, env := range c.neighbours {
		switch env.Name {
		case programs.Kueue.Name:
			spec.Env["LAB_KUEUE_CHART"] = cache.Chart(env, "kueue")
		case programs.Prometheus.Name:
			spec.Programs["prometheus"] = cache.Program(env, "prometheus")
		}
	}
}

func runCluster(args []string) (int, error) {
	flags := flag.NewFlagSet("run", flag.ContinueOnError)
	kubernetes, helm := flags.String("kubernetes", programs.DefaultKubernetes, ""), flags.String("helm", programs.DefaultHelm, "")
	rays, neighbours := flags.String("ray", programs.DefaultRay, ""), flags.String("with", "", "")
	guestImage := flags.String("kubelet", "", "")
	operatorFlag, publish := flags.String("operator", "", ""), flags.Int("publish", -1, "")
	command, err := parseCommand(flags, args)
	if err != nil {
		return 0, err
	}
	chosen, err := choose(*kubernetes, *helm, *rays, *neighbours)
	if err != nil {
		return 0, err
	}
	operator, err := findOperator(*operatorFlag)
	if err != nil {
		return 0, err
	}
	always := []programs.Env{chosen.kubernetes, chosen.helm, programs.Traefik, programs.Valkey, programs.SeaweedFS}
	if *guestImage != "" {
		if *guestImage, err = checkGuest(*guestImage); err != nil {
			return 0, err
		}
		always = append(always, programs.Kubelet, programs.GuestSystem, programs.GuestBase)
	}
	cache, err := install(slices.Concat(always, chosen.rays, chosen.neighbours)...)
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

	spec := sandboxSpec(cache, chosen.kubernetes, chosen.helm, command)
	chosen.offer(spec, cache)
	cluster, _ := json.Marshal(clusterSpec{cache, operator, logs, *kubernetes, split(*rays), *guestImage}) // It holds only text.
	spec.Service = []string{clusterCommand, string(cluster)}
	spec.Programs["raykeeper-operator"] = operator
	spec.Programs["raykeeper"] = filepath.Join(filepath.Dir(operator), "raykeeper")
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
