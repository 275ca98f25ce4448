package charts_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
)

// notesOn returns what an install says about the values, up to the first colon of each line.
func notesOn(t *testing.T, chart, values string) (notes []string) {
	t.Helper()
	out, err := helm(t, values, "install", "demo", chart, "--dry-run=client")
	check(t, err)
	_, lines, _ := strings.Cut(string(out), "About your values:")
	for line := range strings.Lines(lines) {
		if note, _, found := strings.Cut(strings.TrimSpace(line), ":"); found {
			notes = append(notes, strings.TrimSuffix(note, " has no effect"))
		}
	}
	return notes
}

// sameRendering checks that two sets of values give the same objects.
func sameRendering(t *testing.T, chart, values, plain string) {
	t.Helper()
	got, err := helm(t, values, "template", "demo", chart)
	check(t, err)
	want, err := helm(t, plain, "template", "demo", chart)
	check(t, err)
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s with %s (-plain +got):\n%s", chart, values, diff)
	}
}

// Each value between two ' is tried with its quotes and without.
func TestQuotesChangeNothing(t *testing.T) {
	t.Parallel()
	const group = `{disabled: 'false', replicas: '0', minReplicas: '0', maxReplicas: '10', numOfHosts: '2', priority: '-1',
		ports: [{containerPort: '9000'}], podSecurityContext: {supplementalGroups: ['1000000'], runAsNonRoot: 'TRUE'},
		lifecycle: {preStop: {httpGet: {port: '80'}}}, resources: {requests: {cpu: '0.5'}}, labels: {a: "1", b: "false"}}`
	for _, tc := range []struct{ chart, values string }{
		{"./ray-cluster", "{worker: " + group + ", additionalWorkerGroups: {more: " + group + ", none: {disabled: 'yes'}}}"},
		{"./ray-cluster", `{head: {enableInTreeAutoscaling: 'False'}, gcsFaultTolerance: {enabled: 'false'}}`},
		{"./ray-cluster", `{head: {enableInTreeAutoscaling: 'True', autoscalerOptions: {idleTimeoutSeconds: '0'}, rayVersion: '2.9'},
			tlsOptions: {enabled: 'off'}, image: {tag: '0.1'}}`},
		{"./raykeeper", `{rbacEnable: 'false', leaderElectionEnabled: 'false', singleNamespaceInstall: 'false', replicas: '0',
			useKubernetesProxy: 'false', serviceAccount: {create: 'false'}, batchScheduler: {enabled: 'false'}, image: {tag: '1.5'},
			configuration: {enabled: 'false'}, metrics: {enabled: 'false', serviceMonitor: {enabled: 'false'}}}`},
		{"./raykeeper", `{replicas: '2', reconcileConcurrency: '4', kubeClient: {qps: '2.5', burst: '1000000'}, service: {port: '80'},
			featureGates: [{name: RayCronJob, enabled: 'false'}], livenessProbe: {periodSeconds: '7'}, rbac: {userRoles: 'no'},
			podDisruptionBudget: {enabled: 'false'}, metrics: {serviceMonitor: {enabled: 'true', honorLabels: 'false'}}}`},
	} {
		sameRendering(t, tc.chart, tc.values, strings.ReplaceAll(tc.values, "'", ""))
	}
}

func TestOtherSpellings(t *testing.T) {
	t.Parallel()
	sameRendering(t, "./raykeeper", "{watchNamespace: 'a,b', singleNamespaceInstall: true}",
		"{watchNamespace: [a, b], singleNamespaceInstall: true}")
	sameRendering(t, "./raykeeper", `{watchNamespace: "", env: {}, tolerations: {}, nodeSelector: [], affinity: "",
		labels: {app.kubernetes.io/instance: demo}}`, "")
	sameRendering(t, "./ray-cluster", "{head: {topologySpreadConstraints: {}, containerEnv: {}, annotations: []}}", "")
	sameRendering(t, "./ray-cluster", "worker: {maxReplicas: '010'}", "worker: {maxReplicas: 10}")
}

func TestTextThatIsNoValueIsRefusedByName(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ chart, values, want string }{
		{"./ray-cluster", "worker: {replicas: two}", "/worker/replicas"},
		{"./ray-cluster", "worker: {replicas: '1.5'}", "/worker/replicas"},
		{"./ray-cluster", "worker: {disabled: maybe}", "/worker/disabled"},
		{"./ray-cluster", "worker: {numOfHosts: '0'}", "worker.numOfHosts is 0: set it to 1 or more"},
		{"./ray-cluster", "head: {tolerations: {key: a}}", "'/head/tolerations': got object, want null or array"},
		{"./ray-cluster", "head: {containerEnv: [{name: A, valeu: b}]}", "valeu"},
		{"./ray-cluster", "{authOptions: {mode: token}, image: {tag: mine}}", "needs head.rayVersion"},
		{"./ray-cluster", "notes: []", "'notes' not allowed"},
		{"./raykeeper", "service: {port: '70000'}", "service.port is 70000: set it to 65535 or less"},
		{"./raykeeper", "kubeClient: {qps: '0'}", "kubeClient.qps is 0: set it to more than 0"},
		{"./raykeeper", "watchNamespace: a b", "/watchNamespace"},
	} {
		_, err := helm(t, tc.values, "template", "a", tc.chart)
		wantError(t, tc.values, err, tc.want)
	}
}

func TestKeysWithoutEffectAreNamed(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		chart, values, plain string
		want                 []string
	}{
		{chart: "./raykeeper"},
		{chart: "./ray-cluster"},
		{
			chart: "./raykeeper",
			values: `{createCustomResource: true, ingress: {enabled: false, hosts: []}, operatorComand: /manager,
				rbac: {create: false, apiVersion: v1}, featureGates: [{name: RayClusterStatusConditions, enabled: "false"}],
				logging: {baseDir: /logs}, configuration: {defaultPodLabels: {a: b}}}`,
			want: []string{
				"createCustomResource", "ingress", "operatorComand", "rbac.apiVersion", "rbac.create",
				"featureGates", "logging.baseDir", "configuration",
			},
		},
		{
			chart: "./ray-cluster",
			values: `{additionalWorkerGroups: {more: {groupName: a, miniReplicas: 1, maxiReplicas: 2}}, headServiceSuffix: svc,
				head: {containerEnv: [{name: A, values: b}], groupName: headgroup, replicas: 1, type: head},
				service: {headService: {}, port: 8080}, worker: {initContainerImage: busybox, initContainerSecurityContext: {}}}`,
			plain: "{additionalWorkerGroups: {more: {}}, head: {containerEnv: [{name: A}]}}",
			want: []string{
				"additionalWorkerGroups.more.groupName", "additionalWorkerGroups.more.maxiReplicas",
				"additionalWorkerGroups.more.miniReplicas", "head.containerEnv[0].values", "head.groupName", "head.replicas",
				"head.type", "headServiceSuffix", "service.headService", "service.port", "worker.initContainerImage",
				"worker.initContainerSecurityContext",
			},
		},
		{
			chart:  "./ray-cluster",
			values: "{image: {tag: 2.50}, head: {enableInTreeAutoscaling: true}, worker: {replicas: 3}}",
			plain:  "{image: {tag: '2.5'}, head: {enableInTreeAutoscaling: true}}",
			want:   []string{"image.tag was read as the number 2.5", "replicas has no effect in the group workergroup"},
		},
	} {
		sameRendering(t, tc.chart, tc.values, tc.plain)
		if diff := cmp.Diff(tc.want, notesOn(t, tc.chart, tc.values)); diff != "" {
			t.Errorf("the notes of %s on %q (-want +got):\n%s", tc.chart, tc.values, diff)
		}
	}
}

func TestCaseOldDefaults(t *testing.T) {
	t.Parallel()
	cluster, _ := renderCluster(t, "demo", read(t, "testdata/values-old-defaults.yaml"))
	group := cluster.Spec.WorkerGroupSpecs[0]
	got := []any{cluster.Spec.EnableInTreeAutoscaling, group.MaxReplicas, group.Template.Spec.Containers[0].Image}
	sameYAML(t, "the values", asJSON(t, got), `[true, 9, "rayproject/ray:0.1"]`)
}

func TestAdditionalGroupsHaveResources(t *testing.T) {
	t.Parallel()
	const usual = `{requests: {cpu: "1", memory: 1Gi}, limits: {cpu: "1", memory: 1Gi}}`
	for values, want := range map[string]string{
		read(t, "testdata/values-no-resources.yaml"):                         usual,
		"additionalWorkerGroups: {extra: {resources: {limits: {cpu: 0.5}}}}": "{limits: {cpu: 500m}}",
		"additionalWorkerGroups: {extra: {resources: {limits: {}}}}":         "{}",
	} {
		cluster, _ := renderCluster(t, "demo", values)
		sameYAML(t, values, asJSON(t, cluster.Spec.WorkerGroupSpecs[1].Template.Spec.Containers[0].Resources), want)
	}
}

func TestUpgradeAndSecurityValuesArrive(t *testing.T) {
	t.Parallel()
	const fields = `upgradeStrategy: {type: Recreate}, authOptions: {mode: token, secretName: mine}, tlsOptions: {enabled: true},
		networkPolicy: {mode: DenyAllIngress, head: {ingressRules: [{ports: [{port: 8265}]}]}}`
	cluster, object := renderCluster(t, "demo", "{"+fields+", head: {enableIngress: true, ingressOptions: {host: ray.example.com}}}")
	spec, _ := object.Object["spec"].(map[string]any)
	delete(spec, "headGroupSpec")
	delete(spec, "workerGroupSpecs")
	sameYAML(t, "the spec", asJSON(t, spec), "{rayVersion: 2.52.0, "+fields+"}")
	head := cluster.Spec.HeadGroupSpec
	sameYAML(t, "the Ingress", asJSON(t, []any{head.EnableIngress, head.IngressOptions}), "[true, {host: ray.example.com}]")
}

func TestNumberAsTheOperatorsTag(t *testing.T) {
	t.Parallel()
	pod := all[appsv1.Deployment](t, render(t, "image: {tag: 0.1}"), "Deployment")[0].Spec.Template.Spec
	if got := pod.Containers[0].Image; got != "raykeeper:0.1" {
		t.Errorf("the image is %s", got)
	}
}
