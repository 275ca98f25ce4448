package operator

import (
	"errors"
	"fmt"
	"os"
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

// readFile takes the settings of --config, which win over flags.
func (c *Config) readFile() error {
	text, err := os.ReadFile(c.file)
	if err != nil {
		return err
	}
	return c.takeFile(text)
}

func (c *Config) takeFile(text []byte) error {
	text, err := yaml.YAMLToJSONStrict(text)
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
		return fmt.Errorf("%w: check the spelling against docs/operator.md", errors.Join(unknown...))
	}
	if file.DeleteJobs && !c.Jobs.DeleteJobs {
		return errors.New("deleteRayJobAfterJobFinishes is true: KubeRay does not act on this key, so acting on it would delete RayJobs that have been kept so far. " +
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
