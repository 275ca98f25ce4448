package autoscaler

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// story follows one group "g" through time.
type story struct {
	supply supply
	view   View
	state  ray.State
	now    time.Time
}

func newStory(replicas int32) *story {
	cluster := &apiclient.RayCluster{}
	cluster.Spec.WorkerGroupSpecs = []rayv1.WorkerGroupSpec{{GroupName: "g", Replicas: &replicas, RayStartParams: map[string]string{"num-cpus": "2"}}}
	head := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "head"}}
	return &story{view: View{Cluster: cluster, Head: head, SpecHash: "now", Replicas: map[string][][]*corev1.Pod{}}, now: time.Unix(1e9, 0)}
}

// addPod adds a worker in which Ray runs.
func (s *story) addPod(name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(s.now), Annotations: map[string]string{rayv1.AnnotationSpecHash: "now"},
	}}
	pod.Spec.Containers = []corev1.Container{{Name: "ray"}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "ray", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	s.view.Replicas["g"] = append(s.view.Replicas["g"], []*corev1.Pod{pod})
	return pod
}

func (s *story) addNode(pod string, status ray.NodeStatus, total, free ray.Resources) {
	s.state.Nodes = append(s.state.Nodes, ray.Node{ID: ray.NodeID{byte(len(s.state.Nodes))}, Pod: pod, Group: "g", Status: status, Total: total, Available: free})
}

func (s *story) after(d time.Duration) planner.Group {
	s.now = s.now.Add(d)
	in, _ := s.supply.input(s.view, &s.state, s.now)
	return in.Groups[0]
}

func (s *story) expect(t *testing.T, d time.Duration, backedOff bool, want ...planner.ReplicaState) {
	t.Helper()
	var got []planner.ReplicaState
	group := s.after(d)
	for _, replica := range group.Replicas {
		got = append(got, replica.State)
	}
	if !cmp.Equal(got, want) || group.BackedOff != backedOff {
		t.Errorf("replicas are %v and backed off is %v, want %v and %v", got, group.BackedOff, want, backedOff)
	}
}

func TestWorkThatJustFoundANodeCountsOnce(t *testing.T) {
	s := newStory(1)
	s.addPod("a")
	s.addNode("a", ray.NodeRunning, ray.Resources{"CPU": 2}, ray.Resources{})
	for _, step := range []struct {
		after time.Duration
		free  float64
	}{{0, 2}, {demandLag / 2, 2}, {demandLag, 0}} {
		if got := s.after(step.after).Replicas[0].Nodes[0].Available["CPU"]; got != step.free {
			t.Errorf("%v later %v CPUs count as free, want %v", step.after, got, step.free)
		}
	}
}

func TestShapeIsLearnedOnlyFromThePresentTemplate(t *testing.T) {
	s := newStory(1)
	pod := s.addPod("a")
	s.addNode("a", ray.NodeIdle, ray.Resources{
		"CPU": 8, "accelerator_type:T4": 1, "node:10.0.0.1": 1, "CPU_group_0_0123456789abcdef0123456789abcdef0123": 1,
	}, nil)
	if diff := cmp.Diff(ray.Resources{"CPU": 8, "accelerator_type:T4": 1}, s.after(0).Shape); diff != "" {
		t.Errorf("shape (-want +got):\n%s", diff)
	}
	s.view.SpecHash = "edited"
	if s.after(0).Shape["CPU"] != 2 {
		t.Errorf("the shape still comes from %s, which an older template made", pod.Name)
	}
}

func TestAPodThatOutlivesItsNodeIsLost(t *testing.T) {
	s := newStory(2)
	s.addPod("zombie")
	restarted := s.addPod("restarted")
	s.addNode("zombie", ray.NodeDead, nil, nil)
	s.addNode("restarted", ray.NodeDead, nil, nil)
	s.expect(t, 0, false, planner.Starting, planner.Starting)
	restarted.Status.ContainerStatuses[0].RestartCount++
	s.expect(t, lostAfter, false, planner.Lost, planner.Starting)
	s.addNode("restarted", ray.NodeIdle, nil, nil)
	s.expect(t, lostAfter, false, planner.Lost, planner.Running)
}

func TestBackOff(t *testing.T) {
	s := newStory(1)
	pod := s.addPod("a")
	running := pod.Status
	pod.Status = corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse}}}
	s.expect(t, 0, false, planner.Starting)
	s.expect(t, stuckAfter, true, planner.Stuck)
	s.expect(t, firstBackOff, false, planner.Starting)
	s.expect(t, opening, true, planner.Stuck)
	s.expect(t, firstBackOff, true, planner.Stuck)
	pod.Status = running
	s.expect(t, time.Second, false, planner.Starting)
}

func TestBackOffOutlastsTheReplicasThatWereGivenUp(t *testing.T) {
	s := newStory(2)
	s.view.Refused = map[string]diagnose.Finding{"g": {Reason: rayv1.ReasonQuotaExceeded}}
	s.expect(t, 0, true, planner.Stuck, planner.Stuck)
	s.supply.groups["g"].gaveUp, s.view.Refused = true, nil
	*s.view.Cluster.Spec.WorkerGroupSpecs[0].Replicas = 0
	s.expect(t, firstBackOff/2, true)
	s.expect(t, firstBackOff/2, false)
}
