package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/text/redact"
	"github.com/raykeeper/raykeeper/internal/version"
)

const (
	name      = "raykeeper-server"
	gcPercent = 30
)

// Main runs the program with these arguments, and returns its exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if err := run(ctx, args, stdout); err != nil && !errors.Is(err, pflag.ErrHelp) {
		_, _ = fmt.Fprintf(stderr, "%s: %s\n", name, redact.Text(err.Error()))
		return 1
	}
	return 0
}

func run(ctx context.Context, args []string, stdout io.Writer) error {
	c, loading := Default(), clientcmd.NewDefaultClientConfigLoadingRules()
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.SetOutput(stdout)
	c.AddFlags(flags)
	flags.StringVar(&loading.ExplicitPath, "kubeconfig", "", "kubeconfig file, for a server outside the cluster")
	onlyVersion := flags.Bool("version", false, "print the version")
	if err := flags.Parse(withTwoDashes(args, flags)); err != nil {
		return err
	}
	if *onlyVersion {
		_, err := fmt.Fprintln(stdout, name, "version", version.Current)
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("%q is no flag: see --help", flags.Arg(0))
	}
	if err := c.Check(); err != nil {
		return err
	}
	kubernetes, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return fmt.Errorf("found no Kubernetes cluster: run in a Pod, or pass --kubeconfig: %w", err)
	}
	if c.LogFile != "" {
		file, err := os.OpenFile(c.LogFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return fmt.Errorf("--logFilePath: %w", err)
		}
		defer file.Close()
		stdout = io.MultiWriter(stdout, file)
	}
	logger := redact.Logger(logr.FromSlogHandler(slog.NewJSONHandler(stdout, nil)), nil)
	log.SetLogger(logger)
	klog.SetLogger(logger)
	for _, name := range flagsOfV1 {
		if flags.Changed(name) {
			logger.Info("this flag has no effect, since it is for KubeRay's API V1: remove it", "flag", name)
		}
	}
	// Most of the heap is the watches' objects, which stay. Go would let as much garbage again pile up beside them.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	return Run(ctx, kubernetes, c)
}
