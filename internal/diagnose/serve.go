package diagnose

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// ServeIdle reports whether a RayService's worker runs Ray, and is unready only for want of a Serve
// proxy. Serve starts one only on nodes that hold a replica, so this is no fault.
func ServeIdle(pod *corev1.Pod) bool {
	_, serves := pod.Labels[rayv1.LabelServe]
	if !serves || pod.Labels[rayv1.LabelNodeType] != rayv1.NodeTypeWorker || pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning {
		return false
	}
	ray := RayContainer(pod)
	if ray == nil || ray.State.Running == nil || ray.Ready || !ptr.Deref(ray.Started, true) {
		return false
	}
	// An init container that has succeeded counts as ready; one that is a sidecar must be.
	return !slices.ContainsFunc(suspects(pod), func(s corev1.ContainerStatus) bool { return s.Name != ray.Name && !s.Ready })
}

// ServeIdleNote explains n workers for which ServeIdle holds. It has no full stop.
func ServeIdleNote(n int) string {
	if n == 1 {
		return "1 worker Pod runs Ray but holds no Serve replica, so it shows 0/1 and gets no requests; that is normal"
	}
	return Count(n, "worker Pod") + " run Ray but hold no Serve replica, so they show 0/1 and get no requests; that is normal"
}
