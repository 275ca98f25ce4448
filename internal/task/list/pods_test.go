package list

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestGroupRow(t *testing.T) {
	pod := func(replica string, ready corev1.ConditionStatus) *corev1.Pod {
		conditions := []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{rayv1.LabelReplicaName: replica}},
			Status:     corev1.PodStatus{Phase: corev1.PodRunning, Conditions: conditions},
		}
	}
	type pods = []*corev1.Pod
	for name, test := range map[string]struct {
		pods             []*corev1.Pod
		suspend          bool
		replicas, reason string
	}{
		"whole":       {pods{pod("a", "True"), pod("a", "True"), pod("b", "True"), pod("b", "True")}, false, "2/2", ""},
		"two halves":  {pods{pod("a", "True"), pod("a", "False"), pod("b", "True"), pod("b", "False")}, false, "0/2", rayv1.ReasonStarting},
		"not created": {pods{pod("a", "True"), pod("a", "True")}, false, "1/2", rayv1.ReasonQuotaExceeded},
		"suspended":   {nil, true, "0/0", rayv1.ReasonSuspended},
	} {
		var cluster rayv1.RayCluster
		cluster.Spec.Suspend = &test.suspend
		cluster.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionReady, Status: "False", Reason: rayv1.ReasonQuotaExceeded}}
		row := groupRow(&cluster, &rayv1.WorkerGroupSpec{GroupName: "tpu", Replicas: new(int32(2)), NumOfHosts: 2}, test.pods, false)
		if row.Cells[4] != test.replicas || row.Object.(workerGroup).Reason != test.reason {
			t.Errorf("%s: got %q", name, row.Cells)
		}
	}
}
