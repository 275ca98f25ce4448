package controller

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestScaling(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	first := c.head()
	for _, size := range []int{6, 3, 0} {
		before := c.group("pool")
		c.edit(set(replicas, size))
		c.waitReady()
		after := c.group("pool")
		s.equal("indexes", labelValues(after, rayv1.LabelReplicaIndex), []string{"0", "1", "2", "3", "4", "5"}[:size])
		s.equal("workers kept", shared(before, after), min(len(before), size))
		s.equal("readyWorkerReplicas", c.status().ReadyWorkerReplicas, int32(size))
	}
	s.equal("head", c.head().UID, first.UID)
}

func TestWorkersToDelete(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set(replicas, 4), addGroup("other", 1))
	workers, bystanders := c.group("pool"), append(c.group("other"), c.head())

	c.edit(set(replicas, 3), set(toDelete, []string{workers[1].Name, "no-such-pod"}))
	s.equal("workers kept when replicas falls too", shared(c.waitGroup("pool", 3, workers[1]), workers), 3)

	names := []string{workers[2].Name, bystanders[0].Name, bystanders[1].Name}
	c.edit(set(toDelete, names))
	s.equal("workers kept when replicas stays", shared(c.waitGroup("pool", 3, workers[2]), workers), 2)
	c.waitReady()
	s.equal("Pods of other groups kept", shared(c.pods(), bystanders), 2)

	var spec rayv1.RayClusterSpec
	c.read("spec", &spec)
	s.equal("workersToDelete", spec.WorkerGroupSpecs[0].ScaleStrategy.WorkersToDelete, names)
}

func TestMultiHostReplicasAreWhole(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set(pool+"/numOfHosts", 3))
	s.equal("desiredWorkerReplicas", c.status().DesiredWorkerReplicas, int32(6))
	s.equal("the headless Service's address", s.serviceSpec("demo-headless").ClusterIP, corev1.ClusterIPNone)
	before := s.wholeReplicas(c.group("pool"), 3)
	s.deletePod(before["0"][1])
	after := s.wholeReplicas(c.waitGroup("pool", 6, before["0"]...), 3)
	s.equal("the other replica", identities(after["1"]), identities(before["1"]))
	c.waitReady()
	c.edit(set(replicas, 1))
	s.equal("replicas", len(s.wholeReplicas(c.waitGroup("pool", 3), 3)), 1)
}

// wholeReplicas checks the labels of multi-host replicas, and returns their Pods by replica index.
func (s *scene) wholeReplicas(pods []corev1.Pod, hosts int) map[string][]corev1.Pod {
	s.Helper()
	byIndex := map[string][]corev1.Pod{}
	for _, pod := range pods {
		index := pod.Labels[rayv1.LabelReplicaIndex]
		byIndex[index] = append(byIndex[index], pod)
	}
	for index, members := range byIndex {
		s.equal("hosts of replica "+index, labelValues(members, rayv1.LabelHostIndex), []string{"0", "1", "2", "3"}[:hosts])
		s.equal("names of replica "+index, len(slices.Compact(labelValues(members, rayv1.LabelReplicaName))), 1)
	}
	s.equal("replica names", len(slices.Compact(labelValues(pods, rayv1.LabelReplicaName))), len(byIndex))
	return byIndex
}

func TestDeadPodsAreReplacedWithBackOff(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set(headPod+"/restartPolicy", "Never"), set(poolPod+"/restartPolicy", "Never"))
	first, workers := c.head(), c.group("pool")
	s.kubelet.report(&first, exited(corev1.PodRunning, 1, "Error"))
	c.waitGroup(rayv1.HeadGroupName, 1, first)
	c.waitReady()

	s.kubelet.hold("pool", exited(corev1.PodFailed, 42, "Error"))
	s.kubelet.report(&workers[0], evicted)
	c.waitNotReady(rayv1.ReasonCrashLoop, "42")
	// With no back-off there would never be such a pause.
	s.waitQuiet(2 * time.Second)
	c.waitNotReady(rayv1.ReasonCrashLoop, "42")
	s.kubelet.hold("pool", ready)
	c.waitReady()
	s.equal("workers kept", shared(c.group("pool"), workers), 1)
}

func TestLostHeadIsKeptLostOnRequest(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(annotate(rayv1.AnnotationKeepHeadLost, "true"))
	s.deletePod(c.head())
	c.waitNotReady(rayv1.ReasonHeadLost)
	s.restartOperator()
	s.waitCaughtUp()
	s.equal("heads", len(c.group(rayv1.HeadGroupName)), 0)
	c.edit(remove(annotation(rayv1.AnnotationKeepHeadLost)))
	c.waitReady()
}
