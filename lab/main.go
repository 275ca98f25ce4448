//go:build linux

// Lab runs a command beside a throw-away Kubernetes cluster that needs Linux but no Docker.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"

	"github.com/raykeeper/raykeeper/lab/internal/container"
	"github.com/raykeeper/raykeeper/lab/internal/sandbox"
)

const usage = `Usage:
  lab run [OPTIONS] -- COMMAND...
        Start a Kubernetes cluster, run COMMAND in its network, and remove the cluster.
        --ray VERSIONS        Ray versions to install, with commas between (default 2.54.0)
        --kubernetes VERSION  1.29 or 1.34 (default 1.34)
        --helm VERSION        3 or 4 (default 4)
        --with NAMES          kueue, prometheus or both, with a comma between
        --kubelet IMAGE       one node, a real kubelet in QEMU, which gets this OCI archive as localhost/raykeeper
        --operator FILE       the program in the image "raykeeper" (default: raykeeper-operator, next to lab)
        --publish PORT        a port of this machine's loopback that leads to the same of the lab's; 0 is any, and $LAB_PORT has it
  lab sandbox -- COMMAND...
        Run COMMAND with no network but loopback, with envtest's programs and helm.
  lab tool NAME ARGS...
        Run helm, kubectl, promtool, actionlint, golangci-lint, ruff or mypy.

Programs are installed on first use, into $RAYKEEPER_LAB_CACHE.
`

// commands return an exit status. With an error, 0 stands for [sandbox.Failed].
var commands = map[string]func(args []string) (int, error){
	"run":                 runCluster,
	clusterCommand:        serveCluster,
	container.InitCommand: func([]string) (int, error) { return 0, container.Init() },
	"sandbox":             runSandbox,
	"tool":                runTool,
	sandbox.InitCommand:   func([]string) (int, error) { return sandbox.Init() },
}

// Goroutines that enter a Pod's namespaces must never get the main thread, which /proc/self describes.
func init() { runtime.LockOSThread() }

func main() {
	status, err := dispatch(os.Args[1:])
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage)
	case err != nil:
		fmt.Fprintln(os.Stderr, "lab:", err)
		status = cmp.Or(status, sandbox.Failed)
	}
	os.Exit(status)
}

func dispatch(args []string) (int, error) {
	if len(args) == 0 {
		return 0, fmt.Errorf("no command given\n%s", usage)
	}
	if args[0] == "help" || args[0] == "-h" || args[0] == "--help" {
		return 0, flag.ErrHelp
	}
	command, ok := commands[args[0]]
	if !ok {
		return 0, fmt.Errorf("unknown command %q\n%s", args[0], usage)
	}
	return command(args[1:])
}
