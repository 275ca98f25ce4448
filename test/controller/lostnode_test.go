package controller

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// onNode binds a template's Pods to a node. No kubelet runs there, so nobody confirms their deletion.
func onNode(podSpec string) []edit {
	return []edit{set(podSpec+"/nodeName", "far"), set(podSpec+"/terminationGracePeriodSeconds", 1)}
}

// unreachable is what the node lifecycle controller makes of a ready Pod.
func unreachable(pod *corev1.Pod) corev1.PodStatus {
	status := ready(pod)
	status.Conditions[1].Status = corev1.ConditionFalse
	return status
}

func TestPodsOnALostNodeAreReplaced(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster(append(onNode(headPod), onNode(poolPod)...)...)
	lost := []corev1.Pod{c.group("pool")[0], c.head()}
	for _, pod := range lost {
		s.kubelet.report(&pod, unreachable)
		c.waitNotReady(rayv1.ReasonNodeUnreachable, pod.Name, "its node is unreachable")
	}
	for _, pod := range lost {
		s.deletePod(pod) // After this eviction the Pod stays Terminating.
	}
	c.waitGroup("pool", 3)
	c.waitGroup(rayv1.HeadGroupName, 2)
	c.waitReady()
	s.waitEvent("AbandonedPod")
	c.waitCondition(rayv1.ConditionLastPodLoss, metav1.ConditionTrue, rayv1.ReasonNodeUnreachable, "Pod demo-")

	heads := s.pods(client.MatchingLabels(s.serviceSpec("demo-head-svc").Selector))
	s.equal("the Pods behind the head Service", len(heads), 1)
	s.equal("its deletion", heads[0].DeletionTimestamp, (*metav1.Time)(nil))

	all := c.pods()
	s.restartOperator()
	s.waitCaughtUp()
	c.keeps(all)
}

func TestEvictionIsNamedAfterThePodHasGone(t *testing.T) {
	s := newScene(t)
	c := s.readyCluster()
	s.kubelet.hold("pool", unready)
	victim := c.group("pool")[0]
	s.must(s.client.SubResource("eviction").Create(t.Context(), &victim, &policyv1.Eviction{}))
	c.waitGroup("pool", 2, victim)
	c.waitNotReady(rayv1.ReasonStarting, victim.Name, "it was evicted")
	s.waitEvent(rayv1.ReasonEvicted)
}

func TestJobWhoseHeadsNodeIsLostIsRetried(t *testing.T) {
	t.Parallel()
	for name, evicted := range map[string]bool{"the dashboard times out first": false, "the eviction comes first": true} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			j := s.runningJob(append(onNode(jobHeadSpec+"/template/spec"), set("/spec/backoffLimit", 1))...)
			first := j.cluster()
			head := first.head()
			j.dashboard.Fail(502)
			s.kubelet.report(&head, unreachable)
			j.waitNotReady(rayv1.ReasonNodeUnreachable, "its node is unreachable")
			if evicted {
				s.deletePod(head)
			} else {
				s.config.Jobs.StatusTimeout = time.Second
				s.restartOperator()
			}
			first.waitGone()
			j.dashboard.Heal()
			j.waitRunning()
			status := j.status()
			s.equal("failures", *status.Failed, int32(1))
			s.equal("the cause is named", containsAll(status.LastFailure.Message, []string{"its node is unreachable"}), true)
		})
	}
}

func TestRetryWaitsForAHeadThatSharesItsKeys(t *testing.T) {
	s := newIdleScene(t)
	s.config.Pods.NoRedisCleanup = true
	s.startOperator()
	storage := set("/spec/rayClusterSpec/gcsFaultToleranceOptions", inline(`{redisAddress: "redis:6379", externalStorageNamespace: fixed}`))
	j := s.runningJob(append(onNode(jobHeadSpec+"/template/spec"), storage, set("/spec/backoffLimit", 1))...)
	head := j.cluster().head()
	s.deletePod(head)
	j.waitNotReady(rayv1.ReasonNodeUnreachable, "same Redis or volume", "--force")
	s.equal("clusters", s.countClusters(), 0)

	s.must(s.client.Delete(t.Context(), &head, client.GracePeriodSeconds(0)))
	j.waitRunning()
}

func TestVolumeThatCannotBeMountedIsNamed(t *testing.T) {
	s := newScene(t)
	s.kubelet.hold(rayv1.HeadGroupName, func(pod *corev1.Pod) corev1.PodStatus {
		status := waiting("ContainerCreating", "")(pod)
		status.PodIP = ""
		return status
	})
	c := s.createCluster(onNode(headPod)...)
	head := c.head()
	s.must(s.client.Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: "mount"},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: s.namespace, Name: head.Name, UID: head.UID},
		Type:           corev1.EventTypeWarning,
		Reason:         "FailedMount",
		Message:        `MountVolume.SetUp failed for volume "code" : configmap "code" not found`,
	}))
	c.waitNotReady(rayv1.ReasonContainerConfig, `configmap "code" not found`)
	s.kubelet.release(rayv1.HeadGroupName)
	c.waitReady()
}
