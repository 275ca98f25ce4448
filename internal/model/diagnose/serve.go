package diagnose

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// ServeCause reduces a message of Serve to one short line. Of a traceback, that is the exception
// after its last frame.
func ServeCause(message string) string {
	message = redact.Text(message)
	if frame := strings.LastIndex(message, "  File \""); frame >= 0 {
		// The lines of a frame are indented, and the exception is not.
		message = message[frame:]
		for strings.HasPrefix(message, " ") && strings.Contains(message, "\n") {
			_, message, _ = strings.Cut(message, "\n")
		}
	}
	return Clip(Quote(message), maxGist)
}

// ServiceBrief shortens a finding for a RayService's Ready condition, which kubectl's table shows.
// It cuts Ray's long errors, and a traceback in a container's termination message.
func ServiceBrief(f Finding) Finding {
	for _, start := range []string{"Traceback (most recent call last)", `File "`} {
		if before, _, found := strings.Cut(f.Message, start); found {
			f.Message = strings.TrimRight(before, ": ") + "; kubectl describe shows the traceback"
		}
	}
	if f.Reason == rayv1.ReasonServeRejected || f.Reason == rayv1.ReasonDashboardUnreachable {
		f.Message = Clip(f.Message, maxGist+100)
	}
	return f
}

// ServeIdle reports whether a RayService's worker runs Ray, and is unready only for want of a Serve
// proxy. Serve starts one only on nodes that hold a replica, so this is no fault.
func ServeIdle(pod *corev1.Pod) bool {
	serves := pod.Labels[rayv1.LabelServe] == "true"
	isWorker := pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeWorker
	if !serves || !isWorker || pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning {
		return false
	}
	ray := RayContainer(pod)
	if ray == nil || ray.State.Running == nil || ray.Ready || !ptr.Deref(ray.Started, true) {
		return false
	}
	// An init container that has succeeded counts as ready; one that is a sidecar must be.
	return !slices.ContainsFunc(containersToCheck(pod), func(s corev1.ContainerStatus) bool { return s.Name != ray.Name && !s.Ready })
}

// PodWorks is PodReady that also admits a worker for which ServeIdle holds.
func PodWorks(pod *corev1.Pod) bool { return PodReady(pod) || ServeIdle(pod) }

// ServeIdleNote explains n workers for which ServeIdle holds. It has no full stop.
func ServeIdleNote(n int) string {
	if n == 1 {
		return "1 worker Pod runs Ray but holds no Serve replica, so it shows 0/1 and gets no requests; that is normal"
	}
	return Count(n, "worker Pod") + " run Ray but hold no Serve replica, so they show 0/1 and get no requests; that is normal"
}
