package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// connection holds kubectl's connection flags.
type connection struct {
	cmd           *cobra.Command
	kubeconfig    string
	overrides     clientcmd.ConfigOverrides
	allNamespaces bool
	// secrets are those of the manifests that the command sends.
	secrets *redact.Scrubber
}

// scrubbedWarnings shows the API server's warnings, in which an admission policy may quote any value.
type scrubbedWarnings struct {
	from *connection
	next rest.WarningHandler
}

func (w scrubbedWarnings) HandleWarningHeader(code int, agent, text string) {
	w.next.HandleWarningHeader(code, agent, w.from.secrets.Text(text))
}

// apiServer is the Kubernetes that the flags name, reached with the caller's rights.
type apiServer struct {
	Config *rest.Config
	// Client knows Kubernetes' own kinds and those of rayv1, and has no cache.
	Client client.WithWatch
	Typed  *kubernetes.Clientset
	// Namespace is empty under -A.
	Namespace string
	// NamespaceGiven is false when Namespace is only the context's default, which a manifest's overrides.
	NamespaceGiven bool
}

// addConnection gives a command, and those below it, kubectl's connection flags.
func addConnection(cmd *cobra.Command) *connection {
	c := &connection{cmd: cmd}
	flags := cmd.PersistentFlags()
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "kubeconfig file (default: $KUBECONFIG or ~/.kube/config)")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&c.overrides, flags, names)
	_ = cmd.RegisterFlagCompletionFunc("namespace", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return starting(typed, c.names(cmd.Context(), corev1.SchemeGroupVersion.WithKind("Namespace"))), cobra.ShellCompDirectiveNoFileComp
	})
	_ = cmd.RegisterFlagCompletionFunc("context", func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		config, _ := c.loader().RawConfig()
		return starting(typed, slices.Collect(maps.Keys(config.Contexts))), cobra.ShellCompDirectiveNoFileComp
	})
	return c
}

// addAllNamespaces gives a command -A.
func (c *connection) addAllNamespaces(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
}

func (c *connection) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &c.overrides)
}

// namespace needs no cluster and no kubeconfig, so it serves a dry run.
func (c *connection) namespace() (string, error) {
	if c.allNamespaces {
		return "", nil
	} else if given := c.overrides.Context.Namespace; given != "" {
		return given, nil
	}
	namespace, _, err := c.loader().Namespace()
	if clientcmd.IsEmptyConfig(err) {
		return "default", nil
	} else if err != nil {
		return "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return namespace, nil
}

// open makes the clients. It sends no request.
func (c *connection) open() (*apiServer, error) {
	// The libraries log what they also return.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	config, err := c.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("found no Kubernetes cluster: set KUBECONFIG or pass --kubeconfig")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "raykeeper-cli/" + Version
	config.QPS = -1 // The API server's own fairness rules do the limiting.
	warnings := rest.NewWarningWriter(c.cmd.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})
	config.WarningHandler = scrubbedWarnings{c, warnings}

	server := &apiServer{Config: config, NamespaceGiven: c.overrides.Context.Namespace != ""}
	server.Namespace, err = c.namespace()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientscheme.AddToScheme(scheme), rayv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	server.Client, err = client.NewWithWatch(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	server.Typed, err = kubernetes.NewForConfig(config)
	return server, err
}
