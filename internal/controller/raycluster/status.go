package raycluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/autoscaling"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/rollout"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// tally counts the Pods that exist.
type tally struct {
	pods, idleWorkers            int
	runningWorkers, readyWorkers int32
}

func count(groups raypod.Groups) (t tally) {
	for pod := range groups.All() {
		if raypod.Reserved(pod) {
			continue
		}
		t.pods++
		if !raypod.IsHead(pod) && pod.Status.Phase == corev1.PodRunning {
			t.runningWorkers++
		}
		if !raypod.IsHead(pod) && diagnose.PodReady(pod) {
			t.readyWorkers++
		}
		if diagnose.ServeIdle(pod) {
			t.idleWorkers++
		}
	}
	return t
}

func (t tally) readyMessage() string {
	message := fmt.Sprintf("the head and %s are ready", diagnose.Count(int(t.readyWorkers), "worker Pod"))
	if t.idleWorkers > 0 {
		message += "; " + diagnose.ServeIdleNote(t.idleWorkers)
	}
	return message
}

// nextStatus is the cluster's status after a pass. It is pure.
func nextStatus(seen observed, done outcome) *rayv1.RayClusterStatus {
	status, counted := podStatus(seen.Cluster, done.readyCause(seen))
	if seen.Refusal == nil {
		totals := rayspec.Totals(seen.RayCluster)
		status.DesiredWorkerReplicas, status.MinWorkerReplicas, status.MaxWorkerReplicas = totals.Desired, totals.Min, totals.Max
		status.DesiredCPU, status.DesiredMemory, status.DesiredGPU, status.DesiredTPU = totals.CPU, totals.Memory, totals.GPU, totals.TPU
	}
	conditions := diagnose.ConditionsOf(seen, &status.Conditions, seen.Now)
	setLifeConditions(conditions, done.phase, done.cause == nil)
	autoscaling.Show(conditions, done.autoscaler)
	seen.ShowLoss(conditions)
	takeover.Show(conditions, deferredSteps(seen, done))
	conditions.Show(rayv1.ConditionReplicaFailure, true, done.ReplicaFailure)
	seen.verdict.Show(conditions)
	for _, result := range done.features {
		if result.Status != nil {
			result.Status(status, conditions)
		}
	}

	// state keeps KubeRay's meaning: it does not fall back from ready when Pods fail.
	switch {
	case done.phase == pods.Suspended:
		setState(status, rayv1.ClusterSuspended, seen.Now)
	case done.cause == nil && counted.idleWorkers == 0 && counted.pods == int(status.DesiredWorkerReplicas)+1:
		setState(status, rayv1.ClusterReady, seen.Now)
	case status.State == rayv1.ClusterSuspended:
		status.State = ""
	}
	return status
}

// readyCause is the cause that Ready gives. KubeRay's fields go by the Pods alone, and do not wait for a rollout.
func (done outcome) readyCause(seen observed) *diagnose.Finding {
	// Of the steps that can be refused, only the creation of workers stops a rollout.
	isCause := func(f diagnose.Finding) bool { return done.cause != nil && f == *done.cause }
	ofWorkers := slices.ContainsFunc(slices.Collect(maps.Values(done.RefusedGroups)), isCause)
	elsewhere := slices.ContainsFunc(done.blocked, isCause) && !ofWorkers
	if done.phase != pods.Running || elsewhere {
		return done.cause
	}
	return rollout.Explain(seen.changes.Observed, seen.changes.plan, done.cause)
}

// podStatus is the stored status with what the Pods say, and with the cause of not being ready, if any.
func podStatus(c feature.Cluster, cause *diagnose.Finding) (*rayv1.RayClusterStatus, tally) {
	status, counted := c.Status.DeepCopy(), count(c.Pods)
	status.ObservedGeneration = c.Generation
	status.AvailableWorkerReplicas, status.ReadyWorkerReplicas = counted.runningWorkers, counted.readyWorkers
	setHeadAddress(&status.Head, c.Pods.Head())
	conditions := diagnose.ConditionsOf(c, &status.Conditions, c.Now)
	if cause == nil {
		conditions.Ready(rayv1.ReasonReady, counted.readyMessage())
		status.Reason = ""
	} else {
		conditions.NotReady(*cause)
		status.Reason = diagnose.Clip(cause.String(), diagnose.MaxMessage)
	}
	setHeadCondition(conditions, c.Pods.Head())
	return status, counted
}

func setState(status *rayv1.RayClusterStatus, state rayv1.ClusterState, now time.Time) {
	if status.State == state {
		return
	}
	status.State = state
	if status.StateTransitionTimes == nil {
		status.StateTransitionTimes = map[rayv1.ClusterState]*metav1.Time{}
	}
	status.StateTransitionTimes[state] = &metav1.Time{Time: now}
}

// setHeadAddress also moves the address of a headless Service, since not every pass reads the Service.
func setHeadAddress(info *rayv1.HeadInfo, head *corev1.Pod) {
	headless := info.ServiceName != "" && info.ServiceIP == info.PodIP
	info.PodName, info.PodIP = "", ""
	if head != nil {
		info.PodName, info.PodIP = head.Name, head.Status.PodIP
	}
	if headless {
		info.ServiceIP = info.PodIP
	}
}

func setHeadCondition(conditions diagnose.Conditions, head *corev1.Pod) {
	switch {
	case head == nil:
		conditions.Set(rayv1.ConditionHeadPodReady, false, rayv1.ReasonHeadPodNotFound, "there is no head Pod")
	case diagnose.PodReady(head):
		conditions.Set(rayv1.ConditionHeadPodReady, true, rayv1.ReasonHeadPodReady, "")
	default:
		conditions.Set(rayv1.ConditionHeadPodReady, false, kubeletReason(head), diagnose.Pod(head).Message)
	}
}

// kubeletReason is the kubelet's own reason for a Pod that is not ready.
func kubeletReason(pod *corev1.Pod) string {
	if diagnose.Unreachable(pod) {
		return rayv1.ReasonNodeUnreachable
	}
	var reasons []string
	for _, status := range pod.Status.ContainerStatuses {
		if status.State.Waiting != nil {
			reasons = append(reasons, status.State.Waiting.Reason)
		} else if status.State.Terminated != nil {
			reasons = append(reasons, status.State.Terminated.Reason)
		}
	}
	if ready := diagnose.PodCondition(pod, corev1.PodReady); ready != nil {
		reasons = append(reasons, ready.Reason)
	}
	// A runtime may put anything there, and one bad reason would have the whole status refused.
	reasons = slices.DeleteFunc(reasons, func(reason string) bool { return !diagnose.ValidReason(reason) })
	return cmp.Or(append(reasons, "Unknown")...)
}

func setLifeConditions(conditions diagnose.Conditions, phase pods.Phase, ready bool) {
	switch {
	case ready:
		conditions.Set(rayv1.ConditionProvisioned, true, rayv1.ReasonProvisioned, "every Pod has been ready at once")
	case phase == pods.Suspended || !conditions.IsTrue(rayv1.ConditionProvisioned):
		conditions.Set(rayv1.ConditionProvisioned, false, rayv1.ReasonProvisioning, "")
	}
	conditions.Set(rayv1.ConditionSuspending, phase == pods.Suspending, rayv1.ConditionSuspending, "")
	conditions.Set(rayv1.ConditionSuspended, phase == pods.Suspended, rayv1.ConditionSuspended, "")
}
