package faults

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// subject is one object that the user works on.
type subject struct {
	kind, name string
	// cluster is the place of its cluster's spec.
	cluster string
}

var (
	rayCluster = subject{"RayCluster", "demo", "/spec"}
	rayJob     = subject{"RayJob", "work", "/spec/rayClusterSpec"}
	rayService = subject{"RayService", "shop", "/spec/rayClusterConfig"}
	rayCronJob = subject{"RayCronJob", "nightly", "/spec/jobTemplate/rayClusterSpec"}
	subjects   = []subject{rayCluster, rayJob, rayService, rayCronJob}

	importPath = regexp.MustCompile(`v\d+:app`)
)

// foreigners look like children of the subjects, and are not.
var foreigners = []string{
	`{apiVersion: v1, kind: Pod, spec: {containers: [{name: ray, image: ray}]}, metadata: {name: stranger, labels: {
    example.com/foreign: "true", ray.io/cluster: demo, ray.io/group: pool, ray.io/node-type: worker, ray.io/is-ray-node: "yes",
    app.kubernetes.io/created-by: kuberay-operator}}}`,
	`{apiVersion: v1, kind: Service, spec: {clusterIP: None}, metadata: {name: demo-serve-svc, labels: {example.com/foreign: "true",
    ray.io/cluster: demo, app.kubernetes.io/created-by: kuberay-operator}}}`,
	`{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: shop-other, labels: {example.com/foreign: "true",
    ray.io/originated-from-cr-name: shop, ray.io/originated-from-crd: RayService}},
    spec: {managedBy: kueue.x-k8s.io/multikueue, ` + clusterSpec(1, "") + `}}`,
	`{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: nightly-1, labels: {example.com/foreign: "true", ray.io/cronjob-name: nightly}},
    spec: {managedBy: kueue.x-k8s.io/multikueue, entrypoint: work, clusterSelector: {ray.io/cluster: demo}}}`,
}

// clusterSpec serves on the dashboard's port, the only one that the stand-in for Ray has. A Pod with a
// node is deleted gracefully, and one without is gone at once.
func clusterSpec(replicas int, node string) string {
	return fmt.Sprintf(`headGroupSpec: {template: {spec: {nodeName: %[2]q,
    containers: [{name: ray, image: "ray:0", ports: [{name: serve, containerPort: 8265}]}]}}},
    workerGroupSpecs: [{groupName: pool, replicas: %[1]d, minReplicas: 0, maxReplicas: 9,
    template: {spec: {nodeName: %[2]q, containers: [{name: ray, image: "ray:0"}]}}}]`, replicas, node)
}

func serveConfig(version int) string {
	return fmt.Sprintf(`"applications: [{name: web, import_path: 'v%d:app'}]"`, version)
}

func (s subject) manifest(dice *rand.Rand) string {
	cluster := clusterSpec(1+dice.IntN(2), pick(dice, "", "node"))
	job := fmt.Sprintf("submissionMode: %s, backoffLimit: %d, entrypoint: work, shutdownAfterJobFinishes: true, rayClusterSpec: {%s}",
		pick(dice, "HTTPMode", "HTTPMode", "K8sJobMode"), dice.IntN(3), cluster)
	var annotations, spec string
	switch s {
	case rayCluster:
		spec = pick(dice, "", "upgradeStrategy: {type: Recreate}, ") + cluster
	case rayJob:
		spec = job
	case rayService:
		spec = fmt.Sprintf("rayClusterDeletionDelaySeconds: 0, serveConfigV2: %s, rayClusterConfig: {%s}", serveConfig(0), cluster)
	case rayCronJob:
		annotations, spec = `raykeeper.io/history-limit: "1"`, fmt.Sprintf(`schedule: "@daily", timeZone: UTC, jobTemplate: {%s}`, job)
	}
	return fmt.Sprintf("{apiVersion: ray.io/v1, kind: %s, metadata: {name: %s, annotations: {%s}}, spec: {%s}}",
		s.kind, s.name, annotations, spec)
}

func (s subject) handle() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "ray.io/v1", "kind": s.kind, "metadata": map[string]any{"name": s.name},
	}}
}

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte(manifest), object))
	return object
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }
