package diagnose

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// graceMargin allows, after a Pod's grace period, for its node to kill it and say so.
const graceMargin = 10 * time.Second

// The reasons of a DisruptionTarget condition that k8s.io/api does not name.
const (
	byEvictionAPI  = "EvictionByEvictionAPI"
	byTaintManager = "DeletionByTaintManager"
	byPodCollector = "DeletionByPodGC"
)

// Loss is a Pod in which something outside Ray has ended Ray. Its message begins with the Pod's name.
type Loss struct {
	Finding
	// At is zero if the Pod does not tell.
	At time.Time
}

// LossOf returns how a Pod was disrupted, or its latest out-of-memory kill, or nil.
func LossOf(pod *corev1.Pod) *Loss {
	loss := cmp.Or(disruption(pod), memoryKill(pod))
	if loss != nil {
		loss.Message = fmt.Sprintf("Pod %s: %s", pod.Name, loss.Message)
	}
	return loss
}

func memoryKill(pod *corev1.Pod) *Loss {
	ray := RayContainer(pod)
	if ray == nil {
		return nil
	}
	exit := cmp.Or(ray.State.Terminated, ray.LastTerminationState.Terminated)
	if exit == nil || exit.Reason != OOMKilled {
		return nil
	}
	message := fmt.Sprintf("container %q ran out of memory (%s)", ray.Name, OOMKilled)
	return &Loss{Finding{rayv1.ReasonOutOfMemory, message, MemoryFix(pod, ray.Name)}, exit.FinishedAt.Time}
}

// disruption explains a Pod that Kubernetes has ended or lost sight of, or returns nil.
func disruption(pod *corev1.Pod) *Loss {
	// A Pod can be marked as a target and then not be deleted after all.
	var target corev1.PodCondition
	marked := PodCondition(pod, corev1.DisruptionTarget)
	if marked != nil && marked.Status == corev1.ConditionTrue && (pod.DeletionTimestamp != nil || PodEnded(pod)) {
		target = *marked
	}
	at, node := target.LastTransitionTime.Time, pod.Spec.NodeName
	loss := func(reason, message, fix string) *Loss { return &Loss{Finding{reason, message, fix}, at} }
	switch explanation := Quote(cmp.Or(pod.Status.Message, target.Message)); {
	case Unreachable(pod):
		return &Loss{unreachable(pod), cmp.Or(at, PodCondition(pod, corev1.PodReady).LastTransitionTime.Time)}
	case target.Reason == byPodCollector:
		message := fmt.Sprintf("its node %s is unreachable, and was deleted or taken out of service", node)
		return loss(rayv1.ReasonNodeUnreachable, message, "")
	case target.Reason == corev1.PodReasonPreemptionByScheduler, pod.Status.Reason == "Preempting":
		return loss(rayv1.ReasonPreempted, "it was preempted by a Pod of higher priority",
			"If that recurs, raise its priorityClassName, or add nodes.")
	case target.Reason == byTaintManager:
		message := fmt.Sprintf("it was evicted, since its node %s is unreachable or has another NoExecute taint", node)
		return loss(rayv1.ReasonEvicted, message, "")
	case target.Reason == byEvictionAPI:
		return loss(rayv1.ReasonEvicted, fmt.Sprintf("it was evicted from node %s, as in a drain", node), "")
	case pod.Status.Reason == "Evicted":
		return loss(rayv1.ReasonEvicted, "it was evicted: "+explanation, "If that recurs, request as much as the Pod uses.")
	case target.Reason != "":
		return loss(rayv1.ReasonEvicted, "it was evicted: "+cmp.Or(explanation, Quote(target.Reason)), "")
	}
	return nil
}

// Unreachable reports whether the control plane has lost a Pod's node. It then marks the Pod as not
// ready and leaves the rest of the status as it was, whereas a kubelet always gives its reason.
// A Pod that was not ready before shows nothing: only its Node tells.
func Unreachable(pod *corev1.Pod) bool {
	ready, ray := PodCondition(pod, corev1.PodReady), RayContainer(pod)
	return pod.Status.Phase == corev1.PodRunning && ray != nil && ray.Ready &&
		ready != nil && ready.Status != corev1.ConditionTrue && (ready.Reason == "" || ready.Reason == "NodeNotReady")
}

func unreachable(pod *corev1.Pod) Finding {
	f := Finding{Reason: rayv1.ReasonNodeUnreachable, Message: fmt.Sprintf("its node is unreachable (%s)", pod.Spec.NodeName)}
	if pod.DeletionTimestamp == nil {
		f.Fix = "Unless the node returns, Kubernetes evicts the Pod, by default after 5 minutes. Delete the Pod to get another sooner."
	}
	return f
}

// OverdueAt returns when a Pod that is being deleted should have gone, or the zero time.
func OverdueAt(pod *corev1.Pod) time.Time {
	if pod.DeletionTimestamp.IsZero() {
		return time.Time{}
	}
	return pod.DeletionTimestamp.Add(graceMargin)
}

// Overdue reports whether a Pod is still there well after its grace period.
func Overdue(pod *corev1.Pod, now time.Time) bool {
	due := OverdueAt(pod)
	return !due.IsZero() && !now.Before(due)
}

// Lingering explains a Pod that is Overdue. Its message begins with the Pod's name.
func Lingering(pod *corev1.Pod) Finding {
	remove := fmt.Sprintf("kubectl -n %s delete pod %s --force", pod.Namespace, pod.Name)
	const (
		message = "Pod %s: it is past its grace period, and nothing confirms that it has ended: its node is unreachable"
		fix     = "Bring node %s back. Or make sure that the machine is off, and then delete its Node, or the Pod: %s"
	)
	f := Finding{rayv1.ReasonNodeUnreachable, fmt.Sprintf(message, pod.Name), fmt.Sprintf(fix, pod.Spec.NodeName, remove)}
	switch {
	case len(pod.Finalizers) > 0 && PodDead(pod):
		f.Reason, f.Fix = rayv1.ReasonTerminating, "Get their controller running, or remove them."
		f.Message = fmt.Sprintf("Pod %s: it has ended, and the finalizers %q hold it", pod.Name, pod.Finalizers)
	case len(pod.Finalizers) > 0 && !Unreachable(pod):
		f.Message += fmt.Sprintf(", or the finalizers %q hold it", pod.Finalizers)
		f.Fix = "Make sure that it no longer runs. Then remove the finalizers, and the Pod: " + remove
	}
	return f
}
