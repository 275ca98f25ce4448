package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// OOMKilled is the reason with which a container ends that ran out of memory.
const OOMKilled = "OOMKilled"

// Pod explains why a Pod is not ready. Its message begins with the Pod's name.
func Pod(pod *corev1.Pod) Finding {
	f := PodCause(pod)
	f.Message = fmt.Sprintf("Pod %s: %s", pod.Name, f.Message)
	return f
}

// PodCause is Pod without the name.
func PodCause(pod *corev1.Pod) Finding {
	if loss := disruption(pod); loss != nil {
		return loss.Finding
	}
	if pod.DeletionTimestamp != nil {
		return Finding{rayv1.ReasonTerminating, "it is being deleted", "If that lasts, check its node and its finalizers."}
	}
	if scheduled := PodCondition(pod, corev1.PodScheduled); scheduled != nil && scheduled.Status == corev1.ConditionFalse {
		if scheduled.Reason == corev1.PodReasonSchedulingGated {
			return Finding{rayv1.ReasonSchedulingGated, "it has scheduling gates",
				"It starts when their controller, such as Kueue, admits it."}
		}
		return Finding{rayv1.ReasonUnschedulable, "it cannot be scheduled: " + Quote(cmp.Or(scheduled.Message, scheduled.Reason)),
			"Add nodes that fit, or change the group's resources, node selector, tolerations or replicas."}
	}
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		message := Quote(fmt.Sprintf("it was ended (%s): %s", pod.Status.Reason, pod.Status.Message))
		return Finding{rayv1.ReasonCrashLoop, message, describe(pod)}
	}
	isHead := pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeHead
	for _, status := range containersToCheck(pod) {
		if isHead && status.Name == rayv1.SubmitterContainer && status.State.Terminated != nil {
			return Finding{rayv1.ReasonSubmitterEnded, "its submitter sidecar has ended, which leaves it unready",
				"The RayJob has the result."}
		}
		if f := ContainerFault(pod, &status); f != nil {
			return *f
		}
	}
	if PodDead(pod) {
		return Finding{rayv1.ReasonCrashLoop, fmt.Sprintf("it has ended in phase %s", pod.Status.Phase), describe(pod)}
	}
	return starting(pod)
}

// containersToCheck lists the containers in the order in which they explain a Pod: init containers that have
// not succeeded, Ray, then the others.
func containersToCheck(pod *corev1.Pod) []corev1.ContainerStatus {
	list := slices.DeleteFunc(slices.Clone(pod.Status.InitContainerStatuses), func(s corev1.ContainerStatus) bool {
		return s.State.Terminated != nil && s.State.Terminated.ExitCode == 0
	})
	if ray := RayContainer(pod); ray != nil {
		list = append(list, *ray)
	}
	return append(list, pod.Status.ContainerStatuses...)
}

// ContainerFault explains why a container does not run, or returns nil if nothing is wrong so far.
func ContainerFault(pod *corev1.Pod, status *corev1.ContainerStatus) *Finding {
	if waiting := status.State.Waiting; waiting != nil {
		cause := Quote(waiting.Reason + ": " + waiting.Message)
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable":
			// The spec comes first, since a status names the image only once the runtime knows it.
			image := cmp.Or(ContainerSpec(pod, status.Name), &corev1.Container{Image: status.Image}).Image
			message := fmt.Sprintf("container %q cannot pull image %q: %s", status.Name, image, cause)
			return &Finding{rayv1.ReasonImagePullFailed, message,
				"Check the image's name and tag, and imagePullSecrets. A Pod keeps its image: delete it after the edit."}
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			return &Finding{rayv1.ReasonContainerConfig, fmt.Sprintf("container %q cannot start: %s", status.Name, cause),
				"Create what is missing, or correct the Pod template."}
		case "CrashLoopBackOff":
			unknownExit := &corev1.ContainerStateTerminated{ExitCode: -1, Reason: cause}
			return exited(pod, status, cmp.Or(status.LastTerminationState.Terminated, unknownExit))
		}
	}
	if status.State.Terminated != nil {
		return exited(pod, status, status.State.Terminated)
	}
	// Between two crashes a container runs for a moment. The finding holds meanwhile, so that status does not flap.
	last := status.LastTerminationState.Terminated
	if last != nil && !status.Ready && (status.RestartCount > 1 || last.Reason == OOMKilled) {
		return exited(pod, status, last)
	}
	return nil
}

func exited(pod *corev1.Pod, status *corev1.ContainerStatus, exit *corev1.ContainerStateTerminated) *Finding {
	message := fmt.Sprintf("container %q exited with code %d (%s)", status.Name, exit.ExitCode, cmp.Or(exit.Reason, "no reason given"))
	f := &Finding{rayv1.ReasonCrashLoop, message, readLog(pod, status.Name)}
	if status.RestartCount > 0 {
		f.Message += " after " + Count(int(status.RestartCount), "restart")
		f.Fix += " --previous"
	}
	if exit.Message != "" && exit.Reason != OOMKilled {
		f.Message += ": " + Gist(redact.Text(exit.Message))
	}
	if status.Name == desired.WaitContainerName && LoggedMismatch(exit.Message) != "" {
		return &Finding{rayv1.ReasonVersionMismatch, LoggedMismatch(exit.Message), FixVersions}
	}
	if exit.Reason == OOMKilled {
		f.Reason, f.Fix = rayv1.ReasonOutOfMemory, MemoryFix(pod, status.Name)
	}
	return f
}

func starting(pod *corev1.Pod) Finding {
	f := Finding{Reason: rayv1.ReasonStarting, Message: "it is starting", Fix: "If that lasts: " + describe(pod)}
	if pod.Spec.NodeName == "" && len(pod.Status.Conditions) == 0 {
		f.Message = "it waits for the scheduler"
	}
	for _, status := range Statuses(pod) {
		if status.State.Running == nil || status.Ready {
			continue
		}
		f.Message = fmt.Sprintf("container %q runs but is not ready yet", status.Name)
		if Container(pod, status.Name) == nil {
			f.Message = fmt.Sprintf("init container %q has not finished", status.Name)
		}
		break
	}
	return f
}

func readLog(pod *corev1.Pod, container string) string {
	return fmt.Sprintf("Read its log: kubectl -n %s logs %s -c %s", pod.Namespace, pod.Name, container)
}

func describe(pod *corev1.Pod) string {
	return fmt.Sprintf("kubectl -n %s describe pod %s", pod.Namespace, pod.Name)
}
