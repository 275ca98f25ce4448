package controller

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestAJobNamesTheWorkThatNoGroupCanHold(t *testing.T) {
	s := newScene(t)
	gcs, port := s.listenAsGCS()
	j := s.runningJob(withNative, set("/spec/rayClusterSpec/enableInTreeAutoscaling", true), set(jobHeadSpec+"/rayStartParams/port", port))
	c := nativeCluster{j.cluster(), gcs}
	c.join(ray.NodeRunning, c.pods()...)
	c.demand(1, ray.Resources{"GPU": 1})
	j.waitNotReady(rayv1.ReasonDemandInfeasible, "the job is running, but", "1 GPU", "Add a worker group")
	s.equal("Stalled", j.condition(rayv1.ConditionStalled), (*metav1.Condition)(nil))
	c.demand(7, ray.Resources{"GPU": 1})
	s.waitQuiet(2 * time.Second)
	j.succeed()
}

func TestNativeScalesWithRandomPodDelete(t *testing.T) {
	s := newIdleScene(t)
	s.config.Pods.RandomPodDelete = true
	s.startOperator()
	c := s.createNative(set(replicas, 0))
	c.demand(1, ray.Resources{"CPU": 1})
	c.waitGroup("pool", 1)
}

// onLostNode is what is left of a ready Pod's status when its node stops answering.
func onLostNode(pod *corev1.Pod) corev1.PodStatus {
	status := ready(pod)
	status.Conditions[1].Status = corev1.ConditionFalse
	return status
}

func TestNativeReplacesAWorkerOnALostNode(t *testing.T) {
	s := newScene(t)
	c := s.createNative(set(pool+"/maxReplicas", 2))
	workers := c.group("pool")
	c.waitAutoscaling()
	s.kubelet.report(&workers[0], onLostNode)
	c.join(ray.NodeDead, workers[0])
	c.demand(1, ray.Resources{"CPU": 1})
	c.waitGroup("pool", 2, workers[0])
	c.waitRecorded(2)
	c.waitAutoscaling()
	var events corev1.EventList
	s.must(s.client.List(s.Context(), &events, client.MatchingFields{"reason": rayv1.ReasonGroupBackedOff}))
	s.equal("back-offs", len(events.Items), 0)
}

func TestNativeCountsNoTerminatingWorkerThatRayStillLists(t *testing.T) {
	s := newScene(t)
	c := s.createNative(set(replicas, 1))
	worker := c.group("pool")[0]
	defer s.kubelet.linger(worker)()
	s.deletePod(worker)
	s.waitTerminating(worker)
	s.waitCaughtUp()
	c.join(ray.NodeIdle, worker)
	// One task is for the replacement that replicas already asks for.
	c.demand(2, ray.Resources{"CPU": 1})
	c.waitRecorded(2)
}
