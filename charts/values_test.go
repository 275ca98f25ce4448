package charts_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

func TestBadValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	for chart, cases := range map[string]map[string]string{
		"./raykeeper": {
			"logging: {stdoutEncoder: xml}":                                                           "stdoutEncoder",
			"watchNamespace: ['a,b']":                                                                 "watchNamespace",
			"server: {store: {url: 'http://bucket'}}":                                                 "url",
			"server: {store: {url: 's3://key:secret@bucket'}}":                                        "url",
			"server: {store: {size: '20'}}":                                                           "size",
			"server: {retention: a month}":                                                            "retention",
			"server: {enabled: true, retention: null}":                                                "--reset-then-reuse-values",
			"server: {store: {url: 's3://a', existingClaim: b}}":                                      "set only one",
			"reconcileConcurrency: 0":                                                                 "reconcileConcurrency",
			"featureGates: [{name: RayCronjob, enabled: true}]":                                       "featureGates",
			"rbac: {unusedFeatures: [RayCluster]}":                                                    "unusedFeatures",
			"env: [{name: ENABLE_WEBHOOKS, value: 'true'}]":                                           "ENABLE_WEBHOOKS has no equivalent",
			"{batchScheduler: {name: volcano}, featureGates: [{name: KubernetesWAS, enabled: true}]}": "KubernetesWAS and batchScheduler",
			"batchScheduler: {name: kueue}":                                                           "batchScheduler",
			"{replicas: 2, leaderElectionEnabled: false}":                                             "set leaderElectionEnabled=true",
			"labels: {app.kubernetes.io/name: other}":                                                 "use nameOverride",
			"image: {repository: example.com/kuberay/operator}":                                       "image.repository is",
			"batchScheduler: {enabled: true, name: yunikorn}":                                         "remove batchScheduler.enabled",
			"{rbacEnable: false, rbac: {extraRules: [{verbs: [get]}]}}":                               "rbac.extraRules has no role",
			"featureGates: [{name: RayCronJob, enabled: true}, {name: RayCronJob, enabled: false}]":   "RayCronJob twice",
		},
		"./ray-cluster": {
			"worker: {minReplicas: 6}":                     "worker.maxReplicas",
			"additionalWorkerGroups: {workergroup: {}}":    "worker.groupName",
			"gcsFaultTolerance: {enabled: true}":           "gcsFaultTolerance.redisAddress",
			"fullnameOverride: " + strings.Repeat("a", 54): "set fullnameOverride",
		},
	} {
		for values, want := range cases {
			_, err := helm(t, values, "template", "a", chart)
			wantError(t, values, err, want)
		}
	}
}

func TestMistypedKeysAreNamed(t *testing.T) {
	t.Parallel()
	for chart, values := range map[string]string{
		"./raykeeper": `{typoA: 2, rbac: {extraRules: [{typoB: [get]}]}, resources: {limits: {typoC: 1Gi}},
			env: [{valueFrom: {fieldRef: {typoD: a}}}],
			affinity: {nodeAffinity: {typoE: {}}}, securityContext: {capabilities: {typoF: []}}, metrics: {serviceMonitor: {typoG: true}},
			configuration: {headSidecarContainers: [{ports: [{typoH: 1}]}]}}`,
		"./ray-cluster": `{typoA: 2, head: {typoB: 1, autoscalerOptions: {typoC: 1}, headService: {metadata: {typoD: a}}},
			worker: {volumes: [{emptyDir: {typoE: a}}]}, gcsFaultTolerance: {redisPassword: {typoF: a}},
			additionalWorkerGroups: {gpu: {typoG: 1, tolerations: [{typoH: a}]}}}`,
	} {
		_, err := helm(t, values, "template", "a", chart)
		for _, letter := range "ABCDEFGH" {
			wantError(t, chart, err, "typo"+string(letter))
		}
	}
}

// A mistyped key at any depth fails only if no object in a schema is left open.
func TestSchemasHaveNoOpenObject(t *testing.T) {
	t.Parallel()
	var walk func(path string, node any)
	walk = func(path string, node any) {
		schema, _ := node.(map[string]any)
		types, _ := json.Marshal(schema["type"])
		if strings.Contains(string(types), `"object"`) && !strings.HasSuffix(path, "/properties") {
			if rest := schema["additionalProperties"]; (rest == nil || rest == true) && !strings.HasSuffix(path, "/fieldsV1") {
				t.Errorf("%s admits any key", path)
			}
		}
		for key, child := range schema {
			walk(path+"/"+key, child)
		}
	}
	for _, chart := range []string{"raykeeper", "ray-cluster"} {
		var schema any
		check(t, json.Unmarshal([]byte(read(t, chart+"/values.schema.json")), &schema))
		walk(chart, schema)
	}
}

func TestKubeRaysValuesInstall(t *testing.T) {
	t.Parallel()
	c, namespace := apiServer(t)
	_, err := helm(t, read(t, "testdata/kuberay-operator-values.yaml"), "install", "a", "./raykeeper", "--namespace", namespace)
	check(t, err)
	// Its ClusterRoles have fixed names, which would be in the way of a second run.
	defer func() {
		_, err := helm(t, "", "uninstall", "a", "--namespace", namespace)
		check(t, err)
	}()
	var deployment appsv1.Deployment
	var config corev1.ConfigMap
	check(t, c.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "kuberay-operator"}, &deployment))
	pod := deployment.Spec.Template.Spec
	check(t, c.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: pod.Volumes[0].ConfigMap.Name}, &config))
	if command := pod.Containers[0].Command; command != nil {
		t.Errorf("the command is %q, want the image's own", command)
	}
	sameYAML(t, "the config file", config.Data["config.yaml"], `{apiVersion: config.ray.io/v1alpha1, kind: Configuration,
		defaultContainerEnvs: [{name: FROM_CHART, value: "yes"}],
		defaultPodAnnotations: {example.com/note: "a: b"}, defaultPodLabels: {team: ml}}`)
}

func TestNewConfigurationReplacesThePods(t *testing.T) {
	t.Parallel()
	template := func(team string) corev1.PodTemplateSpec {
		objects := render(t, "configuration: {enabled: true, defaultPodLabels: {team: "+team+"}}")
		return all[appsv1.Deployment](t, objects, "Deployment")[0].Spec.Template
	}
	if cmp.Equal(template("a"), template("b")) {
		t.Error("the Pod template is the same under two configurations")
	}
}

func sameYAML(t *testing.T, what, got, want string) {
	t.Helper()
	var gotValue, wantValue any
	check(t, yaml.Unmarshal([]byte(got), &gotValue))
	check(t, yaml.Unmarshal([]byte(want), &wantValue))
	if diff := cmp.Diff(wantValue, gotValue); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
