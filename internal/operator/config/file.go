package config

import (
	"errors"
	"fmt"
	"reflect"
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
// The tag "flag" names the flag that a key wins over.
type configFile struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`

	MetricsAddr          *string  `json:"metricsAddr" flag:"metrics-addr"`
	ProbeAddr            *string  `json:"probeAddr" flag:"health-probe-bind-address"`
	LeaderElection       *bool    `json:"enableLeaderElection" flag:"enable-leader-election"`
	LeaseNamespace       *string  `json:"leaderElectionNamespace" flag:"leader-election-namespace"`
	Concurrency          *int     `json:"reconcileConcurrency" flag:"reconcile-concurrency"`
	QPS                  *float32 `json:"qps" flag:"qps"`
	Burst                *int     `json:"burst" flag:"burst"`
	KubeRayMetrics       *bool    `json:"enableMetrics" flag:"enable-metrics"`
	UseProxy             *bool    `json:"useKubernetesProxy" flag:"use-kubernetes-proxy"`
	BatchScheduler       *string  `json:"batchScheduler" flag:"batch-scheduler"`
	EnableBatchScheduler *bool    `json:"enableBatchScheduler" flag:"enable-batch-scheduler"`
	LogFile              *string  `json:"logFile" flag:"log-file-path"`
	LogFileEncoder       *string  `json:"logFileEncoder" flag:"log-file-encoder"`
	LogStdoutEncoder     *string  `json:"logStdoutEncoder" flag:"log-stdout-encoder"`

	WatchNamespace *string `json:"watchNamespace" flag:"watch-namespace"`
	DeleteJobs     bool    `json:"deleteRayJobAfterJobFinishes"`
	desired.PodDefaults
}

// KeysByFlag returns, for each flag that has one, its key in the --config file.
func KeysByFlag() map[string]string {
	keys := map[string]string{}
	for field := range reflect.TypeFor[configFile]().Fields() {
		if flag := field.Tag.Get("flag"); flag != "" {
			keys[flag] = field.Tag.Get("json")
		}
	}
	return keys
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
