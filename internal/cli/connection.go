package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/text/redact"
	"github.com/raykeeper/raykeeper/internal/version"
)

func init() {
	// With no kubeconfig, kubectl's flags would lead to localhost:8080. Saying that there is none helps more.
	clientcmd.ClusterDefaults.Server = ""
}

// connection holds kubectl's connection flags.
type connection struct {
	cmd           *cobra.Command
	flags         *genericclioptions.ConfigFlags
	allNamespaces bool
	// secrets are those of the manifests that the command sends.
	secrets *redact.Scrubber
}

// redactedWarnings shows the API server's warnings, in which an admission policy may quote any value.
type redactedWarnings struct {
	from *connection
	next rest.WarningHandler
}

func (w redactedWarnings) HandleWarningHeader(code int, agent, text string) {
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

// ray reaches heads through port-forwards.
func (s *apiServer) ray() portforward.Ray {
	return portforward.Ray{Reader: s.Client, Dial: portforward.Pods{Server: s.Config}.Dial, Token: os.Getenv(desired.EnvAuthToken)}
}

// addConnection gives a command, and those below it, kubectl's connection flags.
func addConnection(cmd *cobra.Command) *connection {
	flags := genericclioptions.NewConfigFlags(false).WithDeprecatedPasswordFlag()
	// A nil field has no flag. Nothing here is cached.
	flags.CacheDir, flags.ImpersonateUserExtra = nil, nil
	flags.AddFlags(cmd.PersistentFlags())
	cmd.Flag("kubeconfig").Usage = "kubeconfig file (default: $KUBECONFIG or ~/.kube/config)"
	c := &connection{cmd: cmd, flags: flags}
	_ = cmd.RegisterFlagCompletionFunc("namespace", c.completeNames("Namespace"))
	_ = cmd.RegisterFlagCompletionFunc("context", offer(c.contexts))
	return c
}

// addAllNamespaces gives a command -A.
func (c *connection) addAllNamespaces(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "look in every namespace")
}

func (c *connection) loader() clientcmd.ClientConfig {
	// Unless Password is nil, the loader asks on standard input when the kubeconfig has no credentials.
	if ptr.Deref(c.flags.Password, "") == "" {
		c.flags.Password = nil
	}
	return c.flags.ToRawKubeConfigLoader()
}

// namespace needs no cluster and no kubeconfig, so it serves a dry run.
func (c *connection) namespace() (string, error) {
	if c.allNamespaces {
		return "", nil
	}
	if given := *c.flags.Namespace; given != "" {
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
	config.UserAgent = "raykeeper-cli/" + version.Current
	config.QPS = -1 // The API server's own fairness rules do the limiting.
	warnings := rest.NewWarningWriter(c.cmd.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})
	config.WarningHandler = redactedWarnings{c, warnings}

	server := &apiServer{Config: config, NamespaceGiven: *c.flags.Namespace != ""}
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
