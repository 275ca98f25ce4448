package config

import (
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/model/desired"
)

const (
	configVersion = "config.ray.io/v1alpha1"
	configKind    = "Configuration"
)

// configFile is KubeRay's Configuration. Its pointers lead into a Config, so an absent key changes nothing.
type configFile struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`

	MetricsAddr          *string  `json:"metricsAddr"`
	ProbeAddr            *string  `json:"probeAddr"`
	LeaderElection       *bool    `json:"enableLeaderElection"`
	LeaseNamespace       *string  `json:"leaderElectionNamespace"`
	Concurrency          *int     `json:"reconcileConcurrency"`
	QPS                  *float32 `json:"qps"`
	Burst                *int     `json:"burst"`
	KubeRayMetrics       *bool    `json:"enableMetrics"`
	UseProxy             *bool    `json:"useKubernetesProxy"`
	BatchScheduler       *string  `json:"batchScheduler"`
	EnableBatchScheduler *bool    `json:"enableBatchScheduler"`
	LogFile              *string  `json:"logFile"`
	LogFileEncoder       *string  `json:"logFileEncoder"`
	LogStdoutEncoder     *string  `json:"logStdoutEncoder"`

	WatchNamespace *string `json:"watchNamespace"`
	DeleteJobs     bool    `json:"deleteRayJobAfterJobFinishes"`
	desired.PodDefaults
}

// FileKey is a key of the --config file. Flag names the flag that it wins over, if there is one.
type FileKey struct{ Name, Flag, Help string }

// FileKeys lists every key of the --config file beside apiVersion and kind.
var FileKeys = []FileKey{
	{"watchNamespace", "watch-namespace", "Namespaces to manage, separated by commas. Empty means all."},
	{"enableLeaderElection", "enable-leader-election", "Act only while holding the Lease."},
	{"leaderElectionNamespace", "leader-election-namespace", "Namespace of the Lease."},
	{"reconcileConcurrency", "reconcile-concurrency", "Objects of each kind to work on at once in one namespace."},
	{"qps", "qps", "Most requests per second to the API server."},
	{"burst", "burst", "Requests that may exceed `qps` at once."},
	{"batchScheduler", "batch-scheduler", "Gang scheduler of all Ray Pods."},
	{"enableBatchScheduler", "enable-batch-scheduler", "The old way to say `batchScheduler: volcano`."},
	{"useKubernetesProxy", "use-kubernetes-proxy", "Call Ray through the API server."},
	{"metricsAddr", "metrics-addr", "Address of `/metrics`."},
	{"enableMetrics", "enable-metrics", "Also export the `kuberay_*` metrics."},
	{"probeAddr", "health-probe-bind-address", "Address of `/healthz` and `/readyz`."},
	{"logStdoutEncoder", "log-stdout-encoder", "Log format: `json` or `console`."},
	{"logFile", "log-file-path", "Also log to this file. It is rotated at 100 MB, and three old files stay."},
	{"logFileEncoder", "log-file-encoder", "Format of the log file: `json` or `console`."},
	{"defaultPodLabels", "", "Labels for new heads and workers. A manifest's own label of the same name wins."},
	{"defaultPodAnnotations", "", "Annotations for new heads and workers. A manifest's own annotation of the same name wins."},
	{"defaultContainerEnvs", "", "Variables for the Ray container of new Pods. A manifest's own variable of the same name wins."},
	{"headSidecarContainers", "", "Containers to add to new heads. A manifest's own container of the same name wins."},
	{"workerSidecarContainers", "", "Containers to add to new workers. A manifest's own container of the same name wins."},
	{"deleteRayJobAfterJobFinishes", "", "No effect, as in KubeRay. True is refused without `DELETE_RAYJOB_CR_AFTER_JOB_FINISHES=true`."},
}

// readFile takes the settings of --config, which win over flags. It comes after readEnvironment,
// since one key is checked against a variable.
func (c *Config) readFile(read func(path string) ([]byte, error)) error {
	if c.file == "" {
		return nil
	}
	text, err := read(c.file)
	if err != nil {
		return err
	}
	text, err = yaml.YAMLToJSONStrict(text)
	if err != nil {
		return err
	}
	file := configFile{
		MetricsAddr: &c.MetricsAddr, ProbeAddr: &c.ProbeAddr, LeaderElection: &c.LeaderElection, LeaseNamespace: &c.LeaseNamespace,
		Concurrency: &c.Concurrency, QPS: &c.QPS, Burst: &c.Burst, KubeRayMetrics: &c.KubeRayMetrics, UseProxy: &c.UseProxy,
		BatchScheduler: &c.Pods.BatchScheduler, EnableBatchScheduler: &c.enableBatchScheduler,
		LogFile: &c.Log.File, LogFileEncoder: &c.Log.FileEncoder, LogStdoutEncoder: &c.Log.StdoutEncoder,
	}
	unknown, err := json.UnmarshalStrict(text, &file)
	if err != nil {
		return err
	}
	if file.APIVersion != configVersion || file.Kind != configKind {
		return fmt.Errorf("apiVersion is %q and kind is %q: set them to %s and %s", file.APIVersion, file.Kind, configVersion, configKind)
	}
	if len(unknown) > 0 {
		return fmt.Errorf("%w: check the spelling against docs/reference/flags.md", errors.Join(unknown...))
	}
	if file.DeleteJobs && !c.Jobs.DeleteJobs {
		return errors.New("deleteRayJobAfterJobFinishes is true: KubeRay does not act on this key, " +
			"so acting on it would delete RayJobs that have been kept so far. " +
			"Remove it, or set DELETE_RAYJOB_CR_AFTER_JOB_FINISHES=true to have them deleted")
	}
	if list := file.WatchNamespace; list != nil {
		c.Namespaces = nil
		if *list != "" {
			c.Namespaces = strings.Split(*list, ",")
		}
	}
	c.Pods.Defaults = file.PodDefaults
	return nil
}
