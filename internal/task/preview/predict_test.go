package preview

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

const (
	liveCluster = `
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: demo, namespace: a, uid: u, generation: 1}
spec:
  suspend: false
  enableInTreeAutoscaling: false
  upgradeStrategy: {type: None}
  headGroupSpec:
    enableIngress: false
    template: {spec: {containers: [{image: "rayproject/ray:2.54.0", name: head}]}}
  workerGroupSpecs:
  - groupName: pool
    replicas: 2
    minReplicas: 0
    maxReplicas: 9
    numOfHosts: 1
    rayStartParams: {num-cpus: "1"}
    template: {spec: {tolerations: [], containers: [{name: ray, image: "rayproject/ray:2.54.0"}]}}
`
	liveCronJob = `
apiVersion: ray.io/v1
kind: RayCronJob
metadata: {name: nightly, namespace: a, uid: u, generation: 1, creationTimestamp: "2026-01-01T01:00:00Z"}
spec:
  schedule: "0 0 * * *"
  jobTemplate: {entrypoint: work, clusterSelector: {ray.io/cluster: demo}}
`
)

// runningPods returns the Pods of a cluster that has settled.
func runningPods(t *testing.T, live *unstructured.Unstructured) map[string][]*corev1.Pod {
	t.Helper()
	if live.GetKind() != kindCluster {
		return nil
	}
	cluster, err := decode[rayv1.RayCluster](live.Object)
	if err != nil {
		t.Fatal(err)
	}
	pods := Settings{Options: desired.Options{SpecHash: desired.SpecHash(&cluster.Spec)}}.podsOf(cluster)
	second := pods[1].DeepCopy()
	second.Name += "2"
	second.Labels[rayv1.LabelReplicaIndex] = "1"
	pods = append(pods, second)
	for _, pod := range pods {
		pod.UID, pod.Status.Phase = types.UID(pod.Name), corev1.PodRunning
	}
	return map[string][]*corev1.Pod{cluster.Name: pods}
}

// The tests in test/controller hold one prediction of each effect against what the operator then does.
func TestPredictions(t *testing.T) {
	const group, image = "spec.workerGroupSpecs[0]", ".template.spec.containers[0].image"
	recreating := strings.Replace(liveCluster, "type: None", "type: Recreate", 1)
	autoscaled := strings.Replace(liveCluster, "Autoscaling: false", "Autoscaling: true", 1)
	rolling := strings.Replace(liveCluster, "generation: 1", "generation: 1, annotations: {raykeeper.io/update: rolling}", 1)
	queued := strings.Replace(rolling, "uid: u", "uid: u, labels: {kueue.x-k8s.io/queue-name: ray}", 1)
	elastic := strings.Replace(queued, "annotations: {", "annotations: {kueue.x-k8s.io/elastic-job: 'true', ", 1)
	for _, tc := range []struct {
		live, old, text string
		want            Effect
		cause           string
	}{
		{liveCluster, "replicas: 2", "replicas: 3", Scale, group + ".replicas"},
		{liveCluster, "maxReplicas: 9", "maxReplicas: 1", Scale, group + ".maxReplicas"},
		{liveCluster, "enableIngress: false", "enableIngress: true", UpdateInPlace, "spec.headGroupSpec.enableIngress"},
		{liveCluster, `rayproject/ray:2.54.0", name`, `ray:2", name`, NewPodsOnly, "spec.headGroupSpec" + image},
		{liveCluster, "2.54.0", "2.55.0", NeedsRestart, "spec.headGroupSpec" + image},
		{liveCluster, `num-cpus: "1"`, "num-cpus: 500m", Refused, group + ".rayStartParams.num-cpus"},
		{liveCluster, "suspend: false", "suspend: true", Stop, "spec.suspend"},
		{recreating, "tolerations: []", "tolerations: [{operator: Exists}]", NewPodsOnly, group + ".template.spec.tolerations"},
		{recreating, `2.54.0"}`, `2.54.0-gpu"}`, ReplacePods, group + image},
		{rolling, `2.54.0"}`, `2.54.0-gpu"}`, RollingUpdate, group + image},
		{rolling, "2.54.0", "2.55.0", RollingUpdate, "spec.headGroupSpec" + image},
		{rolling, "numOfHosts: 1", "numOfHosts: 2", RollingUpdate, group + ".numOfHosts"},
		{rolling, "replicas: 2", "replicas: 3", Scale, group + ".replicas"},
		{queued, "replicas: 2", "replicas: 3", Stop, group + ".replicas"},
		{queued, `2.54.0"}`, `2.54.0-gpu"}`, Stop, group + image},
		{queued, `num-cpus: "1"`, `num-cpus: "2"`, RollingUpdate, group + ".rayStartParams.num-cpus"},
		{elastic, "replicas: 2", "replicas: 3", Scale, group + ".replicas"},
		{elastic, `2.54.0"}`, `2.54.0-gpu"}`, RollingUpdate, group + image},
		{autoscaled, "replicas: 2", "replicas: 0", UpdateInPlace, group + ".replicas"},
		{autoscaled, "minReplicas: 0", "minReplicas: 3", Scale, group + ".minReplicas"},
		{autoscaled, autoscaled[strings.Index(autoscaled, "  - groupName"):], "    []", Scale, group},
		{liveCronJob, "0 0 * * *", "0 18 * * *", UpdateInPlace, "spec.schedule"},
		{liveCronJob, "entrypoint: work", "entrypoint: date", NewPodsOnly, "spec.jobTemplate.entrypoint"},
		{liveCronJob, "0 0 * * *", "often", Refused, "spec.schedule"},
	} {
		live, applied := parse(t, tc.live), parse(t, strings.Replace(tc.live, tc.old, tc.text, 1))
		differ := Differ{Now: time.Date(2026, 1, 1, 2, 0, 0, 0, time.UTC)}
		predict, err := differ.predictor(live, observation{pods: runningPods(t, live)})
		if err != nil {
			t.Fatal(err)
		}
		changes, err := explain(edit{live, applied}, predict)
		if err != nil || len(changes) == 0 || changes[0].Effect != tc.want || !slices.Contains(changes[0].Fields, tc.cause) {
			t.Errorf("%s: want %s because of %s, got %+v, %v", tc.text, tc.want, tc.cause, changes, err)
		}
	}
}
