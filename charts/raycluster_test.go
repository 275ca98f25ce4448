package charts_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// renderCluster returns the chart's RayCluster, once the API server and the operator's validation have accepted it.
func renderCluster(t *testing.T, release, values string) (rayv1.RayCluster, *unstructured.Unstructured) {
	t.Helper()
	c, namespace := apiServer(t)
	out, err := helm(t, values, "template", release, "./ray-cluster", "--namespace", namespace)
	check(t, err)
	objects := parse(t, string(out))
	if len(objects) != 1 {
		t.Fatalf("want one object, got:\n%s", out)
	}
	check(t, c.Create(t.Context(), objects[0].DeepCopy()))
	cluster := all[rayv1.RayCluster](t, objects, "RayCluster")[0]
	check(t, validate.Cluster(&cluster).ToAggregate())
	return cluster, objects[0]
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	check(t, err)
	return string(text)
}

func TestClusterDefaults(t *testing.T) {
	t.Parallel()
	const template = `{metadata: {labels: {app.kubernetes.io/instance: demo}}, spec: {volumes: [{name: log-volume, emptyDir: {}}],
		containers: [{name: %s, image: "rayproject/ray:2.52.0", imagePullPolicy: IfNotPresent,
		volumeMounts: [{name: log-volume, mountPath: /tmp/ray}],
		resources: {requests: {cpu: "1", memory: %[2]s}, limits: {cpu: "1", memory: %[2]s}}}]}}`
	_, object := renderCluster(t, "demo", "")
	const spec = `{headGroupSpec: {serviceType: ClusterIP, rayStartParams: {}, template: %s},
		workerGroupSpecs: [{groupName: workergroup, replicas: 1, minReplicas: 1, maxReplicas: 5, numOfHosts: 1,
		rayStartParams: {}, template: %s}]}`
	head, worker := fmt.Sprintf(template, "ray-head", "5Gi"), fmt.Sprintf(template, "ray-worker", "1Gi")
	sameYAML(t, "the spec", asJSON(t, object.Object["spec"]), fmt.Sprintf(spec, head, worker))
}

func TestClusterName(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ release, values, want string }{
		{"demo", "", "demo-kuberay"},
		{"my-kuberay-1", "", "my-kuberay-1"},
		{"demo", "nameOverride: ray", "demo-ray"},
		{"1.demo", "fullnameOverride: whole", "whole"},
	} {
		if cluster, _ := renderCluster(t, c.release, c.values); cluster.Name != c.want {
			t.Errorf("%s with %q is named %s, want %s", c.release, c.values, cluster.Name, c.want)
		}
	}
}

func TestEveryPodValueArrivesInEveryGroup(t *testing.T) {
	t.Parallel()
	const (
		container = `command: [a], args: [b], envFrom: [{secretRef: {name: c}}], ports: [{name: d, containerPort: 9000}],
			resources: {requests: {cpu: 2, memory: 6Gi}, limits: {cpu: 2, memory: 6Gi, nvidia.com/gpu: 1}},
			lifecycle: {preStop: {exec: {command: [e]}}}, securityContext: {runAsUser: 1000000}, volumeMounts: [{name: f, mountPath: /f}]`
		pod = `initContainers: [{name: g, image: g}], volumes: [{name: f, emptyDir: {}}], resourceClaims: [{name: h, resourceClaimName: h}],
			serviceAccountName: i, restartPolicy: Never, runtimeClassName: j, nodeSelector: {k: "1"}, affinity: {nodeAffinity: {}},
			tolerations: [{key: l}], topologySpreadConstraints: [{topologyKey: m, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}],
			priority: 0, priorityClassName: high, dnsConfig: {searches: [o]}`
		group = container + ", " + pod + `, image: {tag: 20260101}, containerEnv: [{name: OWN, value: "{{ a }}: 'b'"}],
			sidecarContainers: [{name: p, image: p}], podSecurityContext: {fsGroup: 7}, labels: {q: r}, annotations: {s: "1"},
			initArgs: {num-cpus: 1, num-gpus: 0},
			rayStartParams: {num-cpus: 0, object-store-memory: 200000000, block: false, resources: '"{\"a\": 1}"'}`
	)
	const values = `{image: {repository: a/b, pullPolicy: Never}, imagePullSecrets: [{name: pull}],
		common: {containerEnv: [{name: COMMON}]}, head: {@}, worker: {@}, additionalWorkerGroups: {more: {@}}}`
	_, object := renderCluster(t, "demo", strings.ReplaceAll(values, "@", group))
	head, _, _ := unstructured.NestedMap(object.Object, "spec", "headGroupSpec")
	workers, _, _ := unstructured.NestedSlice(object.Object, "spec", "workerGroupSpecs")
	for i, name := range []string{"ray-head", "ray-worker", "ray-worker"} {
		got, _ := append([]any{head}, workers...)[i].(map[string]any)
		sameYAML(t, "rayStartParams", asJSON(t, got["rayStartParams"]),
			`{num-cpus: "0", num-gpus: "0", object-store-memory: "200000000", block: "false", resources: '"{\"a\": 1}"'}`)
		sameYAML(t, name, asJSON(t, got["template"]), `{metadata: {labels: {q: r, app.kubernetes.io/instance: demo}, annotations: {s: "1"}},
			spec: {`+pod+`, securityContext: {fsGroup: 7}, imagePullSecrets: [{name: pull}], containers: [{name: `+name+`, `+container+`,
			image: "a/b:20260101", imagePullPolicy: Never, env: [{name: COMMON}, {name: OWN, value: "{{ a }}: 'b'"}]},
			{name: p, image: p}]}}`)
	}
}

func TestClusterWideValuesArrive(t *testing.T) {
	t.Parallel()
	cluster, _ := renderCluster(t, "demo", `{annotations: {raykeeper.io/autoscaler: native}, service: {type: NodePort},
		head: {rayVersion: 2.54.0, enableInTreeAutoscaling: true, autoscalerOptions: {idleTimeoutSeconds: 0},
		  headService: {metadata: {name: front}}},
		gcsFaultTolerance: {enabled: true, redisAddress: "redis:6379", externalStorageNamespace: mine, redisUsername: ray,
		  redisPassword: {valueFrom: {secretKeyRef: {name: redis, key: password}}}}}`)
	spec := cluster.Spec
	sameYAML(t, "the values", asJSON(t, []any{
		cluster.Annotations, spec.HeadGroupSpec.ServiceType, spec.HeadGroupSpec.HeadService.Name,
		spec.RayVersion, spec.EnableInTreeAutoscaling, spec.AutoscalerOptions, spec.GCSFaultToleranceOptions,
	}), `[{raykeeper.io/autoscaler: native}, NodePort, front, 2.54.0, true, {idleTimeoutSeconds: 0},
		{redisAddress: "redis:6379", externalStorageNamespace: mine, redisUsername: {value: ray},
		  redisPassword: {valueFrom: {secretKeyRef: {name: redis, key: password}}}}]`)
}

func TestWorkerGroups(t *testing.T) {
	t.Parallel()
	for values, want := range map[string][]string{
		"worker: {disabled: true}": {},
		"worker: {groupName: cpu, replicas: 0, minReplicas: 0, maxReplicas: 2147483647, numOfHosts: 4}": {"cpu [0,0,2147483647,4]"},

		"additionalWorkerGroups: {smallGroup: {disabled: false}}": {"workergroup [1,1,5,1]", "smallGroup [0,0,5,0]"},

		"{worker: null, additionalWorkerGroups: {smallGroup: null, b: {replicas: 2}, a: {}}}": {
			"a [null,null,null,0]", "b [2,null,null,0]",
		},
	} {
		cluster, _ := renderCluster(t, "demo", values)
		// Ray's sidecar fails without the list, so it must be there when it is empty too.
		got := make([]string, 0)
		if cluster.Spec.WorkerGroupSpecs == nil {
			got = nil
		}
		for _, g := range cluster.Spec.WorkerGroupSpecs {
			got = append(got, g.GroupName+" "+asJSON(t, []*int32{g.Replicas, g.MinReplicas, g.MaxReplicas, &g.NumOfHosts}))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", values, diff)
		}
	}
}
