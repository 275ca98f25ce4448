// Command raykeeper-operator is the Kubernetes operator for Ray. The command line is cmd/raykeeper.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/raykeeper/raykeeper/internal/operator"
)

func main() {
	os.Exit(operator.Main(signals.SetupSignalHandler(), os.Args[1:], os.Stdout, os.Stderr))
}
