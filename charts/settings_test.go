package charts_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/model/featuregate"
	operatorconfig "github.com/raykeeper/raykeeper/internal/operator/config"
)

// settings gives the operator's own parser the flags and the file that the chart makes of these values.
func settings(t *testing.T, values string) operatorconfig.Config {
	t.Helper()
	objects := render(t, values)
	pod := all[appsv1.Deployment](t, objects, "Deployment")[0].Spec.Template.Spec
	args := pod.Containers[0].Args
	for _, files := range all[corev1.ConfigMap](t, objects, "ConfigMap") {
		dir := t.TempDir()
		for name, text := range files.Data {
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		for i := range args {
			args[i] = strings.Replace(args[i], pod.Containers[0].VolumeMounts[0].MountPath, dir, 1)
		}
	}
	config, flags := operatorconfig.Default(), pflag.NewFlagSet("operator", pflag.ContinueOnError)
	config.AddFlags(flags)
	check(t, flags.Parse(args))
	_, err := config.Load(func(string) string { return "" })
	check(t, err)
	return config
}

func TestArguments(t *testing.T) {
	t.Parallel()
	const labels = " --operator-pod-labels=app.kubernetes.io/name=raykeeper,app.kubernetes.io/instance=raykeeper"
	const usual = "--enable-leader-election=true --reconcile-concurrency=16 --enable-metrics=true" + labels +
		" --default-autoscaler=sidecar "
	const everyValue = `{leaderElectionEnabled: false, reconcileConcurrency: 2, metrics: {enabled: false}, defaultAutoscaler: native,
		watchNamespace: [a, b], ignoreLeasesIn: [c, d], logging: {stdoutEncoder: console, baseDir: /logs/, fileName: e.log},
		kubeClient: {qps: 2.5, burst: 1000000}, featureGates: [{name: RayCronJob, enabled: false}, {name: RayClusterMTLS, enabled: true}],
		useKubernetesProxy: true, batchScheduler: {name: yunikorn}, rbac: {unusedFeatures: [Route, Ingress]}}`
	const everyFlag = "--enable-leader-election=false --reconcile-concurrency=2 --enable-metrics=false" + labels + `
		--default-autoscaler=native --watch-namespace=a,b --ignore-leases-in=c,d --log-stdout-encoder=console
		--log-file-path=/logs/e.log --log-file-encoder=json --qps=2.5 --burst=1000000
		--feature-gates=RayCronJob=false,RayClusterMTLS=true --use-kubernetes-proxy=true
		--batch-scheduler=yunikorn --unused-features=Route,Ingress`
	for values, want := range map[string]string{
		"":                                usual + "--log-stdout-encoder=json",
		"singleNamespaceInstall: true":    usual + "--watch-namespace=own --log-stdout-encoder=json",
		"batchScheduler: {enabled: true}": usual + "--log-stdout-encoder=json --batch-scheduler=volcano",
		everyValue:                        everyFlag,
	} {
		args := all[appsv1.Deployment](t, render(t, values), "Deployment")[0].Spec.Template.Spec.Containers[0].Args
		if diff := cmp.Diff(strings.Fields("--metrics-addr=:8080 --health-probe-bind-address=:8082 "+want), args); diff != "" {
			t.Errorf("%q (-want +got):\n%s", values, diff)
		}
		settings(t, values)
	}
}

func TestOperatorTakesKubeRaysValues(t *testing.T) {
	t.Parallel()
	config := settings(t, read(t, "testdata/kuberay-operator-values.yaml"))
	got := []any{config.Concurrency, config.QPS, config.Log.File, config.Pods.Gates.On(featuregate.CronJob)}
	sameYAML(t, "the settings", asJSON(t, got), "[1, 100, /var/log/operator/operator.log, false]")
	if defaults := asJSON(t, config.Pods.Defaults); !strings.Contains(defaults, "FROM_CHART") {
		t.Errorf("the config file did not arrive: %s", defaults)
	}
}

// choices returns the words that the operator chart's schema offers at a path.
func choices(t *testing.T, path string) (words []string) {
	t.Helper()
	node := json.RawMessage(read(t, "raykeeper/values.schema.json"))
	for key := range strings.SplitSeq(path+"/enum", "/") {
		var children map[string]json.RawMessage
		check(t, json.Unmarshal(node, &children))
		node = children[key]
	}
	check(t, json.Unmarshal(node, &words))
	return words
}

func TestOperatorTakesEveryChoice(t *testing.T) {
	t.Parallel()
	settings(t, "rbac: {unusedFeatures: "+asJSON(t, choices(t, "properties/rbac/properties/unusedFeatures/else/items"))+"}")
	for _, name := range choices(t, "properties/batchScheduler/properties/name") {
		settings(t, fmt.Sprintf("batchScheduler: {name: %q}", name))
	}
}

func TestChartDropsTheGatesThatTheOperatorRefuses(t *testing.T) {
	t.Parallel()
	for _, name := range choices(t, "properties/featureGates/else/items/properties/name") {
		gate := featuregate.Gate(name)
		flipped := !featuregate.Set{}.On(gate)
		config := settings(t, fmt.Sprintf("featureGates: [{name: %s, enabled: %t}]", gate, flipped))
		if got, want := config.Pods.Gates.On(gate) == flipped, (featuregate.Set{gate: flipped}).Check() == nil; got != want {
			t.Errorf("%s=%t reaches the operator: %t, want %t", gate, flipped, got, want)
		}
	}
}

// A key with only comments under it is null.
func TestSectionsMayBeNull(t *testing.T) {
	t.Parallel()
	settings(t, `{rbac: null, metrics: null, configuration: null, batchScheduler: null, featureGates: null, podDisruptionBudget: null,
		topologySpreadConstraints: null, ignoreLeasesIn: null, useKubernetesProxy: null, replicas: 2, kubeClient: null, server: null,
		logging: {baseDir: null, fileName: null, fileEncoder: null, sizeLimit: null}}`)
}
