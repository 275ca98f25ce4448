//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/raykeeper/raykeeper/lab/internal/programs"
	"github.com/raykeeper/raykeeper/lab/internal/sandbox"
)

func runTool(args []string) (int, error) {
	if len(args) == 0 {
		return 0, errors.New("name a tool, as in: lab tool helm version")
	}
	env, err := programs.Tool(args[0])
	if err != nil {
		return 0, err
	}
	cache, err := install(env)
	if err != nil {
		return 0, err
	}
	return 0, syscall.Exec(cache.Program(env, args[0]), args, os.Environ())
}

func runSandbox(args []string) (int, error) {
	command, err := parseCommand(flag.NewFlagSet("sandbox", flag.ContinueOnError), args)
	if err != nil {
		return 0, err
	}
	cache, err := install(programs.Kubernetes, programs.Helm)
	if err != nil {
		return 0, err
	}
	return sandbox.Run(sandboxSpec(cache, programs.Kubernetes, programs.Helm, command))
}

func sandboxSpec(cache programs.Cache, kubernetes, helm programs.Env, command []string) sandbox.Spec {
	return sandbox.Spec{
		Command: command,
		Env:     map[string]string{"KUBEBUILDER_ASSETS": filepath.Join(cache.Dir(kubernetes), "bin")},
		Programs: map[string]string{
			"kubectl": cache.Program(kubernetes, "kubectl"),
			"helm":    cache.Program(helm, "helm"),
		},
	}
}

func parseCommand(flags *flag.FlagSet, args []string) ([]string, error) {
	flags.SetOutput(io.Discard)
	if err := flags.Parse(args); err != nil {
		return nil, fmt.Errorf("%w: see lab help", err)
	}
	if flags.NArg() == 0 {
		return nil, fmt.Errorf("name a command, as in: lab %s -- bash", flags.Name())
	}
	return flags.Args(), nil
}

func install(envs ...programs.Env) (programs.Cache, error) {
	cache, err := programs.DefaultCache()
	if err != nil {
		return "", err
	}
	return cache, cache.Install(os.Stderr, envs...)
}
