package autoscaler

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/ray"
)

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
			s := newStory(1)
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
	s := newStory(0)
	s.addNode("terminating", ray.NodeIdle, ray.Resources{"CPU": 2}, ray.Resources{"CPU": 2})
	s.state.Demands = []ray.Demand{{Request: ray.Request{Resources: ray.Resources{"CPU": 2}}, Count: 1}}
	in, troubles := s.supply.input(s.view, &s.state, s.now)
	if changes := planner.Plan(in).Changes; len(changes) != 1 || changes[0].Add != 1 || len(troubles) > 0 {
		t.Errorf("want one more worker and no back-off, got %+v and %+v", changes, troubles)
	}
}
