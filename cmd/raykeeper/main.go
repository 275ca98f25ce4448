// Command raykeeper is the command line for Ray on Kubernetes. Under the name kubectl-ray it is a plugin of kubectl.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/raykeeper/raykeeper/internal/cli"
)

func main() {
	os.Exit(cli.Run(signals.SetupSignalHandler(), os.Args, os.Stdout, os.Stderr))
}
