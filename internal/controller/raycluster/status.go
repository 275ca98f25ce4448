package raycluster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// tally counts the Pods that exist.
type tally struct {
	pods, idleWorkers            int
	runningWorkers, readyWorkers int32
}

func count(seen observed) (t tally) {
	for _, pods := range seen.groups {
		for _, pod := range pods {
			if owed(pod) {
				continue
			}
			t.pods++
			if !isHead(pod) && pod.Status.Phase == corev1.PodRunning {
				t.runningWorkers++
			}
			if !isHead(pod) && diagnose.PodReady(pod) {
				t.readyWorkers++
			}
			if diagnose.ServeIdle(pod) {
				t.idleWorkers++
			}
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

// status is the cluster's status after this pass. It makes no request.
func (p *pass) status(phase phase, seen observed, cause *diagnose.Finding, health *autoscaler.Health) *rayv1.RayClusterStatus {
	status, pods := p.cluster.Status.DeepCopy(), count(seen)
	status.ObservedGeneration = p.cluster.Generation
	status.AvailableWorkerReplicas, status.ReadyWorkerReplicas = pods.runningWorkers, pods.readyWorkers
	if !seen.refused {
		totals := rayspec.Totals(p.cluster)
		status.DesiredWorkerReplicas, status.MinWorkerReplicas, status.MaxWorkerReplicas = totals.Desired, totals.Min, totals.Max
		status.DesiredCPU, status.DesiredMemory, status.DesiredGPU, status.DesiredTPU = totals.CPU, totals.Memory, totals.GPU, totals.TPU
	}
	setAddresses(status, seen.head(), p.headService)

	conditions := diagnose.Conditions{List: &status.Conditions, Generation: p.cluster.Generation, Now: p.now}
	status.Reason = ""
	if cause == nil {
		conditions.Ready(rayv1.ReasonReady, pods.readyMessage())
	} else {
		conditions.NotReady(*cause)
		status.Reason = diagnose.Clip(cause.String(), diagnose.MaxMessage)
	}
	setHeadCondition(conditions, seen.head())
	setLifeConditions(conditions, phase, cause == nil)
	setAutoscalerCondition(conditions, health)
	setLossCondition(conditions, p.census.lastLoss(client.ObjectKeyFromObject(p.cluster), p.cluster.UID))
	p.showDeferred(conditions, seen)
	conditions.Show(rayv1.ConditionReplicaFailure, true, p.replicaFailure)
	conditions.Show(rayv1.ConditionFieldsSupported, false, p.memory.verdict.unsupported)
	conditions.Show(rayv1.ConditionSpecWarning, true, p.memory.verdict.warnings)

	// state keeps KubeRay's meaning: it does not fall back from ready when Pods fail.
	switch {
	case phase == suspended:
		setState(status, rayv1.ClusterSuspended, conditions)
	case cause == nil && pods.idleWorkers == 0 && pods.pods == int(status.DesiredWorkerReplicas)+1:
		setState(status, rayv1.ClusterReady, conditions)
	case status.State == rayv1.ClusterSuspended:
		status.State = ""
	}
	return status
}

func setState(status *rayv1.RayClusterStatus, state rayv1.ClusterState, at diagnose.Conditions) {
	if status.State == state {
		return
	}
	status.State = state
	if status.StateTransitionTimes == nil {
		status.StateTransitionTimes = map[rayv1.ClusterState]*metav1.Time{}
	}
	status.StateTransitionTimes[state] = &metav1.Time{Time: at.Now}
}

// setAddresses keeps what it knew of the Service when this pass has not read it.
func setAddresses(status *rayv1.RayClusterStatus, head *corev1.Pod, service *corev1.Service) {
	headless := status.Head.ServiceName != "" && status.Head.ServiceIP == status.Head.PodIP
	status.Head.PodName, status.Head.PodIP = "", ""
	if head != nil {
		status.Head.PodName, status.Head.PodIP = head.Name, head.Status.PodIP
	}
	if service != nil {
		headless = service.Spec.ClusterIP == corev1.ClusterIPNone
		status.Head.ServiceName, status.Head.ServiceIP = service.Name, service.Spec.ClusterIP
		status.Endpoints = map[string]string{}
		for _, port := range service.Spec.Ports {
			status.Endpoints[port.Name] = port.TargetPort.String()
			if port.NodePort != 0 {
				status.Endpoints[port.Name] = strconv.Itoa(int(port.NodePort))
			}
		}
	}
	if headless {
		status.Head.ServiceIP = status.Head.PodIP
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

// kubeletReason is the node's own word for a Pod that is not ready.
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

func setLifeConditions(conditions diagnose.Conditions, phase phase, ready bool) {
	switch {
	case ready:
		conditions.Set(rayv1.ConditionProvisioned, true, rayv1.ReasonProvisioned, "every Pod has been ready at once")
	case phase == suspended || !conditions.IsTrue(rayv1.ConditionProvisioned):
		conditions.Set(rayv1.ConditionProvisioned, false, rayv1.ReasonProvisioning, "")
	}
	conditions.Set(rayv1.ConditionSuspending, phase == suspending, rayv1.ConditionSuspending, "")
	conditions.Set(rayv1.ConditionSuspended, phase == suspended, rayv1.ConditionSuspended, "")
}
