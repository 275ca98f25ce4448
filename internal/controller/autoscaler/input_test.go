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

// inputRig follows one group "g" through time.
type inputRig struct {
	input inputBuilder
	view  View
	state ray.State
	now   time.Time
}

func newInputRig(replicas int32) *inputRig {
	cluster := &apiclient.RayCluster{}
	cluster.Spec.WorkerGroupSpecs = []rayv1.WorkerGroupSpec{
		{GroupName: "g", Replicas: &replicas, RayStartParams: map[string]string{"num-cpus": "2"}},
	}
	head := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "head"}}
	view := View{Cluster: cluster, Head: head, SpecHash: "now", Replicas: map[string][][]*corev1.Pod{}}
	return &inputRig{view: view, now: time.Unix(1e9, 0)}
}

func rayRunning() []corev1.ContainerStatus {
	return []corev1.ContainerStatus{{Name: "ray", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
}

func makeReady(pod *corev1.Pod) {
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
}

// addPod adds a worker in which Ray runs.
func (s *inputRig) addPod(name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(s.now),
		Annotations: map[string]string{rayv1.AnnotationSpecHash: "now"},
	}}
	pod.Spec.Containers = []corev1.Container{{Name: "ray"}}
	pod.Status.ContainerStatuses = rayRunning()
	s.view.Replicas["g"] = append(s.view.Replicas["g"], []*corev1.Pod{pod})
	return pod
}

func (s *inputRig) addNode(pod string, status ray.NodeStatus, total, free ray.Resources) {
	id := ray.NodeID{byte(len(s.state.Nodes))}
	s.state.Nodes = append(s.state.Nodes, ray.Node{ID: id, Pod: pod, Group: "g", Status: status, Total: total, Available: free})
}

func (s *inputRig) after(d time.Duration) planner.Group {
	s.now = s.now.Add(d)
	in, _ := s.input.build(s.view, &s.state, s.now)
	return in.Groups[0]
}

func (s *inputRig) expect(t *testing.T, d time.Duration, backedOff bool, want ...planner.ReplicaState) {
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
	s := newInputRig(1)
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
	s := newInputRig(1)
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
	s := newInputRig(2)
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
	s := newInputRig(1)
	pod := s.addPod("a")
	running := pod.Status
	pod.Status = corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse}}}
	s.expect(t, 0, false, planner.Starting)
	s.expect(t, stuckAfter, true, planner.Stuck)
	s.expect(t, firstBackOff, false, planner.Starting)
	s.expect(t, retryWindow, true, planner.Stuck)
	s.expect(t, firstBackOff, true, planner.Stuck)
	pod.Status = running
	s.expect(t, time.Second, false, planner.Starting)
}

func TestBackOffOutlastsTheReplicasThatWereGivenUp(t *testing.T) {
	s := newInputRig(2)
	s.view.Refused = map[string]diagnose.Finding{"g": {Reason: rayv1.ReasonQuotaExceeded}}
	s.expect(t, 0, true, planner.Stuck, planner.Stuck)
	s.input.groups["g"].replicasRemoved, s.view.Refused = true, nil
	*s.view.Cluster.Spec.WorkerGroupSpecs[0].Replicas = 0
	s.expect(t, firstBackOff/2, true)
	s.expect(t, firstBackOff/2, false)
}

// markUnready does to a ready Pod what the control plane does when its node stops answering.
func markUnready(pod *corev1.Pod, reason string) {
	pod.Status.Phase, pod.Status.ContainerStatuses[0].Ready = corev1.PodRunning, true
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, Reason: reason}}
}

func TestAWorkerOnALostNode(t *testing.T) {
	lose := func(pod *corev1.Pod) { markUnready(pod, "") }
	gate := func(pod *corev1.Pod) { markUnready(pod, "ReadinessGatesNotReady") }
	evict := func(pod *corev1.Pod) { pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"} }
	for name, tt := range map[string]struct {
		fault     func(*corev1.Pod)
		inRay     ray.NodeStatus // Zero for a node that Ray does not list.
		want      planner.ReplicaState
		backedOff bool
	}{
		"Ray still hears from it":         {lose, ray.NodeRunning, planner.Running, false},
		"Ray has given it up":             {lose, ray.NodeDead, planner.Lost, false},
		"Ray has forgotten it":            {lose, 0, planner.Lost, false},
		"only a readiness gate is closed": {gate, 0, planner.Starting, false},
		"evicted after it had joined":     {evict, ray.NodeDead, planner.Starting, false},
		"refused by its node":             {evict, 0, planner.Stuck, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newInputRig(1)
			tt.fault(s.addPod("a"))
			if tt.inRay != 0 {
				s.addNode("a", tt.inRay, nil, nil)
			}
			s.expect(t, time.Hour, tt.backedOff, tt.want)
			s.expect(t, time.Second, tt.backedOff, tt.want)
		})
	}
}

// The view leaves a terminating Pod out, while Ray may list its node for as long as it can reach it.
func TestTheNodeOfATerminatingPodIsNoSupply(t *testing.T) {
	s := newInputRig(0)
	s.addNode("terminating", ray.NodeIdle, ray.Resources{"CPU": 2}, ray.Resources{"CPU": 2})
	s.state.Demands = []ray.Demand{{Request: ray.Request{Resources: ray.Resources{"CPU": 2}}, Count: 1}}
	in, backOffs := s.input.build(s.view, &s.state, s.now)
	if changes := planner.Plan(in).Changes; len(changes) != 1 || changes[0].Add != 1 || len(backOffs) > 0 {
		t.Errorf("want one more worker and no back-off, got %+v and %+v", changes, backOffs)
	}
}
