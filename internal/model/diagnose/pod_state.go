package diagnose

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/lookup"
)

// PodReady reports whether a Pod runs, is ready and is not being deleted.
func PodReady(pod *corev1.Pod) bool {
	ready := PodCondition(pod, corev1.PodReady)
	running := pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning
	return running && ready != nil && ready.Status == corev1.ConditionTrue
}

// PodEnded reports whether every container of a Pod has ended for good.
func PodEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

// PodDead reports whether Ray has ended in a Pod and will not start there again.
func PodDead(pod *corev1.Pod) bool {
	if PodEnded(pod) {
		return true
	}
	// Another container, such as a mesh's proxy, keeps the Pod's phase at Running.
	ray := RayContainer(pod)
	if ray == nil || ray.State.Terminated == nil {
		return false
	}
	policy := pod.Spec.RestartPolicy
	return policy == corev1.RestartPolicyNever || (policy == corev1.RestartPolicyOnFailure && ray.State.Terminated.ExitCode == 0)
}

// OthersRun reports whether a container other than the main one runs, and so keeps the Pod from ending.
func OthersRun(pod *corev1.Pod) bool {
	main := desired.RayContainer(pod).Name
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.Name != main && s.State.Running != nil
	})
}

// Succeeded reports whether a Pod's main container has ended well, even if another runs on.
func Succeeded(pod *corev1.Pod) bool {
	main := RayContainer(pod)
	return main != nil && main.State.Terminated != nil && main.State.Terminated.ExitCode == 0
}

// PodCondition returns one of a Pod's conditions, or nil.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	return lookup.Find(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
}

// Restarts counts how often Ray's container has been restarted in the Pod.
func Restarts(pod *corev1.Pod) int32 {
	if status := RayContainer(pod); status != nil {
		return status.RestartCount
	}
	return 0
}

// RayContainer returns the status of the container that runs Ray, or nil.
func RayContainer(pod *corev1.Pod) *corev1.ContainerStatus {
	return Container(pod, desired.RayContainer(pod).Name)
}

// Container returns the status of the named container, or nil.
func Container(pod *corev1.Pod, name string) *corev1.ContainerStatus {
	return lookup.Find(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == name })
}

// Statuses returns the statuses of all of a Pod's containers, the init containers first.
func Statuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// ContainerSpec returns the named container or init container, or nil.
func ContainerSpec(pod *corev1.Pod, name string) *corev1.Container {
	all := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	return lookup.Find(all, func(c corev1.Container) bool { return c.Name == name })
}

// RayRuns reports whether Ray's container runs, as far as the Pod's status knows.
func RayRuns(pod *corev1.Pod) bool {
	status := RayContainer(pod)
	return status != nil && status.State.Running != nil
}

// Reachable reports whether Ray runs in a head that has an address, and is not being deleted. The head may be nil.
func Reachable(head *corev1.Pod) bool {
	return head != nil && head.DeletionTimestamp == nil && head.Status.PodIP != "" && RayRuns(head)
}
