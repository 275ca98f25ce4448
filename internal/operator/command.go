package operator

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.uber.org/zap/zapcore"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/raykeeper/raykeeper/internal/operator/config"
	"github.com/raykeeper/raykeeper/internal/text/redact"
	"github.com/raykeeper/raykeeper/internal/version"
)

const (
	program = "raykeeper-operator"
	usage   = "Run the operator, in a Pod or against a kubeconfig\n\nUsage:\n  " + program + " [flags]\n\nFlags:\n"
)

// command is the operator's command line.
type command struct {
	flags         *pflag.FlagSet
	config        config.Config
	kubeconfig    string
	logging       zap.Options
	help, version bool
}

func newCommand() *command {
	c := &command{
		flags:   pflag.NewFlagSet(program, pflag.ContinueOnError),
		config:  config.Default(),
		logging: zap.Options{TimeEncoder: zapcore.RFC3339TimeEncoder, StacktraceLevel: zapcore.PanicLevel},
	}
	c.config.AddFlags(c.flags)
	c.flags.StringVar(&c.kubeconfig, "kubeconfig", "", "kubeconfig file (default: $KUBECONFIG, ~/.kube/config, or the Pod's own account)")
	c.flags.BoolVarP(&c.help, "help", "h", false, "print this help")
	c.flags.BoolVarP(&c.version, "version", "v", false, "print the version")
	zapFlags := flag.NewFlagSet("zap", flag.ContinueOnError)
	c.logging.BindFlags(zapFlags)
	c.flags.AddGoFlagSet(zapFlags)
	return c
}

// Flags returns every flag of raykeeper-operator, at its default.
func Flags() *pflag.FlagSet { return newCommand().flags }

// Main runs raykeeper-operator with the arguments that follow its name, and returns its exit status.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if err := newCommand().execute(ctx, args, stdout); err != nil {
		_, _ = fmt.Fprintf(stderr, "%s: %s\n", program, strings.TrimSpace(redact.Text(err.Error())))
		return 1
	}
	return 0
}

func (c *command) execute(ctx context.Context, args []string, stdout io.Writer) error {
	err := c.flags.Parse(config.WithTwoDashes(args))
	// The manifests of release 0.1.0 pass the word "operator", and must still start a newer image.
	words := slices.DeleteFunc(c.flags.Args(), func(word string) bool { return word == "operator" })
	switch {
	case len(words) > 0:
		return fmt.Errorf("unknown command %q: this program is the operator, and takes only flags. The command line is raykeeper", words[0])
	case err != nil:
		return fmt.Errorf("%w: see %s --help", err, program)
	case c.help:
		_, err = io.WriteString(stdout, usage+c.flags.FlagUsages())
	case c.version:
		_, err = fmt.Fprintln(stdout, program, "version", version.Current)
	default:
		err = c.run(ctx, stdout)
	}
	return err
}

func (c *command) run(ctx context.Context, stdout io.Writer) error {
	settings := c.config
	notes, err := settings.Load(os.Getenv)
	if err != nil {
		return err
	}
	if err := startLogging(stdout, c.logging, settings.Log); err != nil {
		return err
	}
	for _, note := range notes {
		log.Log.Info(note)
	}
	server, namespace, err := findServer(c.kubeconfig)
	if err != nil {
		return err
	}
	settings.Pods.Version = version.Current
	settings.Pods.Operator.Namespace = namespace
	settings.LeaseNamespace = cmp.Or(settings.LeaseNamespace, namespace)
	log.Log.Info("starting", "version", version.Current, "server", server.Host,
		"namespaces", settings.Namespaces, "featureGates", settings.Pods.Gates.String())
	return Run(ctx, server, settings)
}

// findServer follows kubectl's rules, and returns the namespace that they give too.
func findServer(kubeconfig string) (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	server, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("found no Kubernetes cluster: " +
			"set KUBECONFIG, pass --kubeconfig, or run in a Pod with a ServiceAccount token")
	}
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	server.UserAgent = "raykeeper/" + version.Current
	namespace, _, err := loader.Namespace()
	return server, namespace, err
}
