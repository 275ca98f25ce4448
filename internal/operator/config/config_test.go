package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"

	"github.com/raykeeper/raykeeper/internal/model/featuregate"
)

const fileHead = "apiVersion: config.ray.io/v1alpha1\nkind: Configuration\n"

// given is flags and NAME=value words for the environment, and the text of a --config file.
type given struct{ words, file string }

func (g given) load(t *testing.T) (Config, []string, error) {
	t.Helper()
	var args []string
	env := map[string]string{}
	for word := range strings.FieldsSeq(g.words) {
		if name, value, _ := strings.Cut(word, "="); strings.HasPrefix(word, "-") {
			args = append(args, word)
		} else {
			env[name] = value
		}
	}
	if g.file != "" {
		path := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(path, []byte(g.file), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, "--config", path)
	}
	c, flags := Default(), pflag.NewFlagSet("", pflag.ContinueOnError)
	c.AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		return c, nil, err
	}
	notes, err := c.Load(func(name string) string { return env[name] })
	c.file, c.enableBatchScheduler = "", false
	return c, notes, err
}

func TestEachSettingChangesItsFieldAlone(t *testing.T) {
	for _, tc := range []struct {
		words, key string
		want       func(*Config)
	}{
		{"--metrics-addr=:1", "metricsAddr: ':1'", func(c *Config) { c.MetricsAddr = ":1" }},
		{"--health-probe-bind-address=:1", "probeAddr: ':1'", func(c *Config) { c.ProbeAddr = ":1" }},
		{"--enable-leader-election=false", "enableLeaderElection: false", func(c *Config) { c.LeaderElection = false }},
		{"--leader-election-namespace=a", "leaderElectionNamespace: a", func(c *Config) { c.LeaseNamespace = "a" }},
		{"--reconcile-concurrency=3", "reconcileConcurrency: 3", func(c *Config) { c.Concurrency = 3 }},
		{"--watch-namespace=a,b", "watchNamespace: a,b", func(c *Config) { c.Namespaces = []string{"a", "b"} }},
		{"--qps=1.5", "qps: 1.5", func(c *Config) { c.QPS = 1.5 }},
		{"--burst=3", "burst: 3", func(c *Config) { c.Burst = 3 }},
		{"--enable-metrics", "enableMetrics: true", func(c *Config) { c.KubeRayMetrics = true }},
		{"--use-kubernetes-proxy", "useKubernetesProxy: true", func(c *Config) { c.UseProxy = true }},
		{"--batch-scheduler=yunikorn", "batchScheduler: yunikorn", func(c *Config) { c.Pods.BatchScheduler = "yunikorn" }},
		{"--enable-batch-scheduler", "enableBatchScheduler: true", func(c *Config) { c.Pods.BatchScheduler = "volcano" }},
		{"--log-file-path=a", "logFile: a", func(c *Config) { c.Log.File = "a" }},
		{"--log-file-encoder=console", "logFileEncoder: console", func(c *Config) { c.Log.FileEncoder = "console" }},
		{"--log-stdout-encoder=console", "logStdoutEncoder: console", func(c *Config) { c.Log.StdoutEncoder = "console" }},
		{"", "defaultPodLabels: {a: b}", func(c *Config) { c.Pods.Defaults.Labels = map[string]string{"a": "b"} }},
		{"--feature-gates=RayCronJob=false,RayMultiHostIndexing=true, --feature-gates=KubernetesWAS=true", "", func(c *Config) {
			c.Pods.Gates = featuregate.Set{featuregate.CronJob: false, featuregate.MultiHostIndexing: true, featuregate.Workloads: true}
		}},
		{"--unused-features=Ingress,Route", "", func(c *Config) { c.UnusedFeatures = []string{"Ingress", "Route"} }},
		{"--ignore-leases-in=a", "", func(c *Config) { c.IgnoreLeasesIn = []string{"a"} }},
		{"--operator-pod-labels=a=b", "", func(c *Config) { c.Pods.Operator.Labels = map[string]string{"a": "b"} }},
		{"ENABLE_INIT_CONTAINER_INJECTION=false", "", func(c *Config) { c.Pods.NoInitContainer = true }},
		{"ENABLE_PROBES_INJECTION=False", "", func(c *Config) { c.Pods.NoProbes = true }},
		{"ENABLE_GCS_FT_REDIS_CLEANUP=false", "", func(c *Config) { c.Pods.NoRedisCleanup = true }},
		{"ENABLE_ZERO_DOWNTIME=false", "", func(c *Config) { c.Services.NoUpgrades = true }},
		{"ENABLE_RANDOM_POD_DELETE=true", "", func(c *Config) { c.Pods.RandomPodDelete = true }},
		{"ENABLE_LOGIN_SHELL=true", "", func(c *Config) { c.Pods.LoginShell = true }},
		{"ENABLE_DETERMINISTIC_HEAD_POD_NAME=true", "", func(c *Config) { c.Pods.FixedHeadName = true }},
		{"ENABLE_RAY_HEAD_CLUSTER_IP_SERVICE=true", "", func(c *Config) { c.Pods.HeadClusterIP = true }},
		{"USE_INGRESS_ON_OPENSHIFT=true", "", func(c *Config) { c.Pods.IngressOnOpenShift = true }},
		{"DELETE_RAYJOB_CR_AFTER_JOB_FINISHES=true", "", func(c *Config) { c.Jobs.DeleteJobs = true }},
		{"CLUSTER_DOMAIN=a.b", "", func(c *Config) { c.Pods.ClusterDomain = "a.b" }},
		{"RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS=1", "", func(c *Config) { c.Jobs.StatusTimeout = time.Second }},
		{"RAYJOB_DEPLOYMENT_STATUS_TRANSITION_GRACE_PERIOD_SECONDS=1", "", func(c *Config) { c.Jobs.SubmitterGrace = time.Second }},
		{"ENABLE_WEBHOOKS=false", "deleteRayJobAfterJobFinishes: false", func(*Config) {}},
	} {
		want := Default()
		tc.want(&want)
		var ways []given
		if tc.words != "" {
			ways = append(ways, given{words: tc.words})
		}
		if tc.key != "" {
			ways = append(ways, given{file: fileHead + tc.key})
		}
		for _, way := range ways {
			if got, notes, err := way.load(t); err != nil || len(notes) > 0 || !reflect.DeepEqual(got, want) {
				t.Errorf("%q: got %+v, %q and %v, want %+v", way, got, notes, err, want)
			}
		}
	}
}

func TestFileWinsWhereItSpeaks(t *testing.T) {
	c, _, err := given{"--burst=1 --qps=2 --watch-namespace=a", fileHead + "burst: 3\nqps: null\nwatchNamespace: ''"}.load(t)
	if err != nil || c.Burst != 3 || c.QPS != 2 || len(c.Namespaces) > 0 {
		t.Errorf("got %+v and %v", c, err)
	}
}

func TestSettingsWithoutEffectAreNamed(t *testing.T) {
	for _, name := range []string{"--forced-cluster-upgrade", "RAYCLUSTER_DEFAULT_REQUEUE_SECONDS_ENV"} {
		if _, notes, err := (given{words: name + "=1"}).load(t); err != nil || len(notes) != 1 || !strings.HasPrefix(notes[0], name) {
			t.Errorf("%s: got %q and %v", name, notes, err)
		}
	}
}

func TestRefusedSettingsAreNamed(t *testing.T) {
	for want, g := range map[string]given{
		`"Typo" is unknown`:                     {words: "--feature-gates=Typo=true"},
		"write RayCronJob=true or":              {words: "--feature-gates=RayCronJob"},
		"RayClusterStatusConditions=false is":   {words: "--feature-gates=RayClusterStatusConditions=false"},
		"RayMultiHostIndexing=false is":         {words: "--feature-gates=RayMultiHostIndexing=false"},
		"SidecarSubmitterRestart=true is":       {words: "--feature-gates=SidecarSubmitterRestart=true"},
		"KubernetesWAS each choose":             {words: "--feature-gates=KubernetesWAS=true --enable-batch-scheduler"},
		"set only --batch-scheduler":            {words: "--batch-scheduler=volcano --enable-batch-scheduler"},
		`--batch-scheduler: "slurm"`:            {words: "--batch-scheduler=slurm"},
		"ENABLE_WEBHOOKS is true":               {words: "ENABLE_WEBHOOKS=true"},
		`--unused-features: "ingress"`:          {words: "--unused-features=ingress"},
		`--unused-features: "RayCluster"`:       {words: "--unused-features=RayCluster"},
		`--ignore-leases-in: "*"`:               {words: "--ignore-leases-in=*"},
		`--leader-election-namespace is "a,b"`:  {words: "--leader-election-namespace=a,b"},
		"--operator-pod-labels: Invalid":        {words: "--operator-pod-labels=a=b/c"},
		`--log-file-encoder is "xml"`:           {words: "--log-file-encoder=xml"},
		"--config absent.yaml":                  {words: "--config=absent.yaml"},
		"set them to config.ray.io/v1alpha1":    {file: "burst: 1"},
		`unknown field "Burst"`:                 {file: fileHead + "Burst: 1"},
		`"headSidecarContainers[0].imag"`:       {file: fileHead + "headSidecarContainers: [{name: a, imag: b}]"},
		`key "burst" already set`:               {file: fileHead + "burst: 1\nburst: 2"},
		"burst of type int":                     {file: fileHead + "burst: many"},
		"deleteRayJobAfterJobFinishes is true":  {file: fileHead + "deleteRayJobAfterJobFinishes: true"},
		"workerSidecarContainers[0].image":      {file: fileHead + "workerSidecarContainers: [{name: a}]"},
		"headSidecarContainers[1].name":         {file: fileHead + "headSidecarContainers: [{name: a, image: a}, {name: a, image: a}]"},
		"defaultContainerEnvs[0].name":          {file: fileHead + "defaultContainerEnvs: [{value: a}]"},
		`defaultPodLabels: Invalid value: "b `:  {file: fileHead + "defaultPodLabels: {a: b c}"},
		"defaultPodAnnotations: Invalid value:": {file: fileHead + "defaultPodAnnotations: {a b: c}"},
	} {
		if _, _, err := g.load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", g, err, want)
		}
	}
}

func TestTheReferenceListsEveryKeyOfTheFile(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/flags.md")
	if err != nil {
		t.Fatal(err)
	}
	// A key follows its flag in the table of flags, or begins a row in the table of keys without one.
	keyCell := regexp.MustCompile("(?m)^\\| (?:`--[^`]+` \\| )?`([a-z]\\w*)` \\|")
	listed := []string{"apiVersion", "kind"}
	ofTheOperator, _, _ := strings.Cut(string(page), "\n## raykeeper-server\n")
	for _, cell := range keyCell.FindAllStringSubmatch(ofTheOperator, -1) {
		listed = append(listed, cell[1])
	}
	c, flags := Default(), pflag.NewFlagSet("", pflag.ContinueOnError)
	c.AddFlags(flags)
	var read []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[configFile]()) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key != "" {
			read = append(read, key)
		}
		if flag := field.Tag.Get("flag"); flag != "" && flags.Lookup(flag) == nil {
			t.Errorf("%s names --%s, which is no flag", key, flag)
		}
	}
	if diff := cmp.Diff(read, listed, cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("keys of the config file (-read +listed):\n%s", diff)
	}
}

func TestVariablesStateTheirDefaults(t *testing.T) {
	for _, variable := range Variables {
		got, _, err := given{words: variable.Name + "=" + variable.Default}.load(t)
		if got.Pods.ClusterDomain == "cluster.local" {
			got.Pods.ClusterDomain = "" // Empty stands for that domain.
		}
		if err != nil || !reflect.DeepEqual(got, Default()) {
			t.Errorf("%s=%s is not the default: got %+v and %v", variable.Name, variable.Default, got, err)
		}
	}
}
