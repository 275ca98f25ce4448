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
	for _, step := range []struct {
		name string
		edit edit
		want int
	}{
		{"up", set(replicas, 12), 12},
		{"down", set(replicas, 5), 5},
		{"a maximum below replicas", set(pool+"/maxReplicas", 4), 4},
		{"to zero", set(replicas, 0), 0},
		{"a minimum above replicas", set(pool+"/minReplicas", 3), 3},
		{"no replicas", remove(replicas), 3},
	} {
		before := c.group("pool")
		c.edit(step.edit)
		c.waitReady()
		after := c.group("pool")
		s.equal(step.name+": workers", len(after), step.want)
		s.equal(step.name+": workers kept", shared(before, after), min(len(before), step.want))
		s.equal(step.name+": readyWorkerReplicas", c.status().ReadyWorkerReplicas, int32(step.want))
	}
	s.equal("head", c.head().UID, first.UID)
}

func TestNewWorkerTakesLowestFreeIndex(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set(replicas, 3))
	workers := c.group("pool")
	s.equal("indexes", labelValues(workers, rayv1.LabelReplicaIndex), []string{"0", "1", "2"})
	middle := workers[slices.IndexFunc(workers, func(p corev1.Pod) bool { return p.Labels[rayv1.LabelReplicaIndex] == "1" })]
	s.deletePod(middle)
	s.equal("indexes", labelValues(c.waitGroup("pool", 3, middle), rayv1.LabelReplicaIndex), []string{"0", "1", "2"})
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

func TestAutoscaledClusterLosesOnlyNamedWorkers(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set("/spec/enableInTreeAutoscaling", true), set(replicas, 3))
	before, workers := c.pods(), c.group("pool")
	c.edit(set(replicas, 2))
	s.waitCaughtUp()
	c.keeps(before)
	c.edit(set(toDelete, []string{workers[0].Name}))
	s.equal("workers kept", shared(c.waitGroup("pool", 2, workers[0]), workers), 2)
}

func TestMultiHostReplicasAreWhole(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(set(pool+"/numOfHosts", 3))
	s.equal("desiredWorkerReplicas", c.status().DesiredWorkerReplicas, int32(6))
	s.equal("the headless Service's address", s.serviceSpec("demo-headless").ClusterIP, corev1.ClusterIPNone)
	for _, loss := range []struct {
		name  string
		cause func(corev1.Pod)
	}{
		{"deleted", s.deletePod},
		{"failed", func(pod corev1.Pod) { s.kubelet.report(&pod, evicted) }},
		{"named", func(pod corev1.Pod) { c.edit(set(toDelete, []string{pod.Name})) }},
	} {
		before := s.wholeReplicas(c.group("pool"), 3)
		loss.cause(before["0"][1])
		after := s.wholeReplicas(c.waitGroup("pool", 6, before["0"]...), 3)
		s.equal("the other replica after a member was "+loss.name, identities(after["1"]), identities(before["1"]))
		c.waitReady()
	}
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

func TestGroupSuspend(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(addGroup("other", 1))
	others := append(c.group("other"), c.head())
	c.edit(set(pool+"/suspend", true))
	c.waitReady()
	c.keeps(others)
	s.equal("desiredWorkerReplicas", c.status().DesiredWorkerReplicas, int32(1))
	c.edit(set(pool+"/suspend", false))
	c.waitReady()
	s.equal("workers", len(c.group("pool")), 2)
}

func TestRemovedAndRenamedGroupsLoseTheirPods(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(addGroup("other", 1))
	others := append(c.group("other"), c.head())
	c.edit(remove(pool))
	c.waitGroup("pool", 0)
	c.waitReady()
	c.keeps(others)

	c.edit(set(groups+"/0/groupName", "renamed"))
	c.waitGroup("other", 0)
	c.waitGroup("renamed", 1)
	c.waitReady()
}

func TestDeadPodsAreReplaced(t *testing.T) {
	for name, death := range map[string]fate{
		"evicted":                      evicted,
		"succeeded":                    exited(corev1.PodSucceeded, 0, "Completed"),
		"Ray ended, a sidecar runs on": exited(corev1.PodRunning, 1, "Error"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c := s.readyCluster(set(headPod+"/restartPolicy", "Never"), set(poolPod+"/restartPolicy", "Never"))
			first, workers := c.head(), c.group("pool")
			s.kubelet.report(&workers[0], death)
			s.equal("workers kept", shared(c.waitGroup("pool", 2, workers[0]), workers), 1)
			s.kubelet.report(&first, death)
			c.waitGroup(rayv1.HeadGroupName, 1, first)
			c.waitReady()
		})
	}
}

func TestPodsThatMayRecoverAreLeftAlone(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	before, workers := c.pods(), c.group("pool")
	s.kubelet.report(&workers[0], unready)
	s.kubelet.report(&workers[1], exited(corev1.PodRunning, 1, "Error"))
	c.waitNotReady(rayv1.ReasonCrashLoop)
	s.waitCaughtUp()
	c.keeps(before)
	s.equal("state, which never falls back", string(c.status().State), "ready")
}

func TestPodsThatKeepDyingAreReplacedWithBackOff(t *testing.T) {
	for _, group := range []string{rayv1.HeadGroupName, "pool"} {
		t.Run(group, func(t *testing.T) {
			s := newScene(t)
			s.kubelet.hold(group, exited(corev1.PodFailed, 42, "Error"))
			c := s.createCluster(set(replicas, 1), set(headPod+"/restartPolicy", "Never"), set(poolPod+"/restartPolicy", "Never"))
			c.waitNotReady(rayv1.ReasonCrashLoop, "42")
			// With no back-off there would never be such a pause.
			s.waitQuiet(3 * time.Second)
			c.waitNotReady(rayv1.ReasonCrashLoop, "42")
			s.kubelet.hold(group, ready)
			c.waitReady()
		})
	}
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
