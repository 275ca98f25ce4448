// Package config holds the operator's settings, and reads them from flags, the environment and a file.
package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/clock"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/rayjob"
	"github.com/raykeeper/raykeeper/internal/controller/rayservice"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// Config is everything that can be set about the operator.
type Config struct {
	// MetricsAddr and ProbeAddr are listen addresses; "0" turns one off.
	MetricsAddr, ProbeAddr string
	LeaderElection         bool
	// LeaseNamespace is where the replicas contend for the Lease.
	LeaseNamespace string
	// IgnoreLeasesIn lists the namespaces whose operators never hold this one back.
	IgnoreLeasesIn []string
	// Namespaces are the ones to manage; none means all.
	Namespaces  []string
	Concurrency int
	// QPS and Burst limit requests to the API server. A QPS of 0 leaves that to the server.
	QPS   float32
	Burst int
	Pods  desired.Options
	// DefaultAutoscaler is the mode of new autoscaled clusters that do not choose one.
	DefaultAutoscaler string
	// DefaultAnnotations are written on new objects that lack them.
	DefaultAnnotations map[string]string
	Jobs               rayjob.Settings
	Services           rayservice.Settings
	// UseProxy sends calls to Ray through the API server.
	UseProxy bool
	// ServerURL is that of raykeeper-server, or empty where none runs.
	ServerURL string
	// KubeRayMetrics adds the metrics that have KubeRay's names.
	KubeRayMetrics bool
	// UnusedFeatures names the features whose permissions were left out on purpose.
	UnusedFeatures []string
	// Clock is the time that schedules follow.
	Clock clock.Clock
	Log   Logging

	// Settings that only Load reads.
	file                                          string
	enableBatchScheduler, forcedUpgrade, webhooks bool
}

// Logging says where log lines go, and in what format. An empty encoder is the one of the --zap flags.
type Logging struct {
	StdoutEncoder     string
	File, FileEncoder string
}

// Default is the operator with no flag and no environment variable.
func Default() Config {
	return Config{
		MetricsAddr: ":8080", ProbeAddr: ":8082", LeaderElection: true, Concurrency: 16, Burst: 200,
		DefaultAutoscaler: rayv1.AutoscalerSidecar, Jobs: rayjob.DefaultSettings(), Clock: clock.RealClock{},
		Pods: desired.Options{Operator: desired.OperatorPods{Labels: map[string]string{"app.kubernetes.io/name": "raykeeper"}}},
	}
}

// AddFlags binds the flags. Those that KubeRay has too have the same names.
func (c *Config) AddFlags(flags *pflag.FlagSet) {
	bind(flags.StringVar, &c.MetricsAddr, "metrics-addr", `address of /metrics; "0" for none`)
	bind(flags.StringVar, &c.ProbeAddr, "health-probe-bind-address", `address of /healthz and /readyz; "0" for none`)
	bind(flags.BoolVar, &c.LeaderElection, "enable-leader-election", "act only while holding the Lease "+rbac.LeaseName)
	bind(flags.StringVar, &c.LeaseNamespace, "leader-election-namespace",
		"namespace of the Lease (default: the operator's own, or the kubeconfig's)")
	bind(flags.StringSliceVar, &c.Namespaces, "watch-namespace", "namespaces to manage, separated by commas (default: all)")
	bind(flags.IntVar, &c.Concurrency, "reconcile-concurrency",
		"objects of each kind to work on at once in one namespace; twice as many in all")
	bind(flags.Float32Var, &c.QPS, "qps", "most requests per second to the API server (default: as its flow control allows)")
	bind(flags.StringVar, &c.DefaultAutoscaler, "default-autoscaler",
		"autoscaler of new clusters that do not choose one: sidecar or native")
	bind(flags.StringToStringVar, &c.DefaultAnnotations, "default-annotations",
		"annotations for new objects that lack them, as KEY=VALUE,KEY=VALUE")
	bind(flags.IntVar, &c.Burst, "burst", "requests that may exceed --qps at once")
	bind(flags.StringVar, &c.file, "config", "a "+configVersion+" "+configKind+" file, whose keys win over flags")
	flags.Var(&c.Pods.Gates, "feature-gates", "KubeRay's feature gates, as A=true,B=false")
	bind(flags.BoolVar, &c.KubeRayMetrics, "enable-metrics", "also export the kuberay_* metrics")
	bind(flags.BoolVar, &c.UseProxy, "use-kubernetes-proxy", "call Ray through the API server")
	bind(flags.StringVar, &c.Pods.BatchScheduler, "batch-scheduler",
		"gang scheduler of all Ray Pods: volcano, yunikorn, kai-scheduler or scheduler-plugins")
	bind(flags.BoolVar, &c.enableBatchScheduler, "enable-batch-scheduler", "the old way to say --batch-scheduler=volcano")
	bind(flags.BoolVar, &c.forcedUpgrade, "forced-cluster-upgrade", "no effect, as in KubeRay")
	bind(flags.StringSliceVar, &c.UnusedFeatures, "unused-features",
		"features whose permissions were left out on purpose, separated by commas")
	bind(flags.StringSliceVar, &c.IgnoreLeasesIn, "ignore-leases-in",
		"namespaces whose Ray operators never hold this one back, separated by commas")
	bind(flags.StringToStringVar, &c.Pods.Operator.Labels, "operator-pod-labels",
		"labels by which a cluster's NetworkPolicy admits the operator's Pods")
	bind(flags.StringVar, &c.ServerURL, "server-url",
		"address of raykeeper-server, whose last copy of a Pod is awaited before the Pod goes")
	bind(flags.StringVar, &c.Log.StdoutEncoder, "log-stdout-encoder", "log format: json (default) or console")
	bind(flags.StringVar, &c.Log.File, "log-file-path", "also log to this file, which is rotated")
	bind(flags.StringVar, &c.Log.FileEncoder, "log-file-encoder", "format of the log file: json (default) or console")
}

// bind defines a flag whose default is the setting's present value.
func bind[T any](define func(*T, string, T, string), setting *T, name, help string) {
	define(setting, name, *setting, help)
}

// Load completes the flags from the environment and the --config file. Its notes name the settings
// that were given and have no effect.
func (c *Config) Load(getenv func(string) string) (notes []string, err error) {
	if err := c.readEnvironment(getenv); err != nil {
		return nil, err
	}
	if err := c.readFile(os.ReadFile); err != nil {
		return nil, fmt.Errorf("--config %s: %w", c.file, err)
	}
	if err := c.resolveBatchScheduler(); err != nil {
		return nil, err
	}
	if c.forcedUpgrade {
		notes = append(notes, "--forced-cluster-upgrade has no effect, as in KubeRay: "+
			"set upgradeStrategy.type to Recreate on a RayCluster instead")
	}
	c.Pods.History = c.ServerURL != ""
	if getenv(requeueVariable) != "" {
		notes = append(notes, requeueVariable+" has no effect: "+
			"a cluster is looked at whenever something about it changes, not on a timer. Remove it")
	}
	return notes, c.Check()
}

func (c *Config) resolveBatchScheduler() error {
	if !c.enableBatchScheduler {
		return nil
	}
	if c.Pods.BatchScheduler != "" {
		return errors.New("--enable-batch-scheduler is the old way to say --batch-scheduler=volcano: set only --batch-scheduler")
	}
	c.Pods.BatchScheduler = gang.Volcano
	return nil
}

// Check returns every reason to refuse the settings.
func (c *Config) Check() error {
	errs := []error{
		c.Pods.Gates.Check(), gang.Check(c.Pods), checkFeatures(c.UnusedFeatures),
		checkNamespaces("--watch-namespace", c.Namespaces), checkNamespaces("--ignore-leases-in", c.IgnoreLeasesIn),
		checkEncoder("--log-stdout-encoder", c.Log.StdoutEncoder), checkEncoder("--log-file-encoder", c.Log.FileEncoder),
		annotation.DefaultErrors(c.DefaultAnnotations, field.NewPath("--default-annotations")).ToAggregate(),
		metavalidation.ValidateLabels(c.Pods.Operator.Labels, field.NewPath("--operator-pod-labels")).ToAggregate(),
	}
	if invalid := validate.PodDefaults(c.Pods.Defaults); len(invalid) > 0 {
		errs = append(errs, fmt.Errorf("--config %s: %w", c.file, invalid.ToAggregate()))
	}
	if c.LeaseNamespace != "" && notNamespace(c.LeaseNamespace) {
		errs = append(errs, fmt.Errorf("--leader-election-namespace is %q: give the name of one namespace", c.LeaseNamespace))
	}
	if domain := c.Pods.ClusterDomain; domain != "" && len(validation.IsDNS1123Subdomain(strings.TrimSuffix(domain, "."))) > 0 {
		errs = append(errs, fmt.Errorf("CLUSTER_DOMAIN is %q: give a domain name such as cluster.local", domain))
	}
	if mode := c.DefaultAutoscaler; mode != rayv1.AutoscalerSidecar && mode != rayv1.AutoscalerNative {
		errs = append(errs, fmt.Errorf("--default-autoscaler is %q: choose sidecar or native", mode))
	}
	if server, err := url.Parse(c.ServerURL); c.ServerURL != "" && (err != nil || server.Scheme != "http" || server.Host == "") {
		errs = append(errs, fmt.Errorf("--server-url is %q: give one such as http://raykeeper-server:8889", c.ServerURL))
	}
	if c.Concurrency < 1 {
		errs = append(errs, fmt.Errorf("--reconcile-concurrency is %d: give 1 or more", c.Concurrency))
	}
	if c.QPS < 0 || c.Burst < 1 {
		errs = append(errs, fmt.Errorf("--qps is %v and --burst is %d: give 0 or more, and 1 or more", c.QPS, c.Burst))
	}
	return errors.Join(errs...)
}

func checkEncoder(flag, encoder string) error {
	if encoder != "" && encoder != "json" && encoder != "console" {
		return fmt.Errorf("%s is %q: choose json or console", flag, encoder)
	}
	return nil
}

func checkNamespaces(flag string, names []string) error {
	if i := slices.IndexFunc(names, notNamespace); i >= 0 {
		return fmt.Errorf("%s: %q is no namespace name: separate names by commas, without spaces", flag, names[i])
	}
	return nil
}

func checkFeatures(unused []string) error {
	optional := map[string]bool{}
	for _, p := range slices.Concat(rbac.Permissions(rbac.WatchedNamespaces), rbac.Permissions(rbac.OwnNamespace)) {
		if p.Feature != rbac.Clusters && p.Feature != rbac.LeaderElection {
			optional[string(p.Feature)] = true
		}
	}
	for _, name := range unused {
		if !optional[name] {
			choices := strings.Join(slices.Sorted(maps.Keys(optional)), ", ")
			return fmt.Errorf("--unused-features: %q is no feature that can be left out: choose among %s", name, choices)
		}
	}
	return nil
}

func notNamespace(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 }
