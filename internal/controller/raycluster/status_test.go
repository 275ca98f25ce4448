package raycluster

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestStatusWithServeWorkerThatIsUnready(t *testing.T) {
	for started, want := range map[bool]struct {
		ready metav1.ConditionStatus
		text  string
	}{true: {metav1.ConditionTrue, "holds no Serve replica, so it shows 0/1"}, false: {metav1.ConditionFalse, "1 of 2 Pods ready"}} {
		worker := testPod("b", "g", 1, unready)
		worker.Labels[rayv1.LabelServe], worker.Spec.Containers = "true", []corev1.Container{{Name: "ray"}}
		worker.Status.ContainerStatuses = []corev1.ContainerStatus{
			{Name: "ray", Started: &started, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		}
		seen := observed{groups: map[string][]*corev1.Pod{
			rayv1.HeadGroupName: {testPod("h", rayv1.HeadGroupName, 0)}, "g": {testPod("a", "g", 0), TrimPod(worker)},
		}}
		p := &pass{reconciler: &reconciler{census: &census{clusters: map[types.NamespacedName]*roll{}}}, cluster: &rayv1.RayCluster{}, memory: &memory{}, now: noon}
		p.cluster.Spec.WorkerGroupSpecs = []rayv1.WorkerGroupSpec{{GroupName: "g", Replicas: new(int32(2))}}

		status := p.status(running, seen, p.explain(t.Context(), running, seen), nil)
		if ready := meta.FindStatusCondition(status.Conditions, rayv1.ConditionReady); ready.Status != want.ready || !strings.Contains(ready.Message, want.text) {
			t.Errorf("started %v: Ready is %+v, want %+v", started, ready, want)
		}
		if status.ReadyWorkerReplicas != 1 || status.State != "" {
			t.Errorf("started %v: %d ready workers and state %q, want 1 and none", started, status.ReadyWorkerReplicas, status.State)
		}
	}
}
