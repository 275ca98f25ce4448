package diagnose

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Subject names a group in a message.
func Subject(group string) string {
	if group == rayv1.HeadGroupName {
		return "head"
	}
	return fmt.Sprintf("worker group %q", group)
}

// Group explains why a group has fewer than want ready Pods, or returns nil if it has enough.
// A worker that only lacks a Serve replica counts as ready.
// It shows the Pod with the most severe cause, and among equals the first by name, so that the message is stable.
func Group(group string, pods []*corev1.Pod, want int) *Finding {
	var (
		ready   int
		example *corev1.Pod
		cause   Finding
	)
	for _, pod := range pods {
		if PodWorks(pod) {
			ready++
			continue
		}
		f := PodCause(pod)
		if example == nil || severity(f) > severity(cause) || (severity(f) == severity(cause) && pod.Name < example.Name) {
			example, cause = pod, f
		}
	}
	if ready >= want {
		return nil
	}
	f := Finding{Reason: rayv1.ReasonStarting, Message: "waiting for Pods to be created"}
	if example != nil {
		f = Pod(example)
	}
	if group != rayv1.HeadGroupName {
		f.Message = fmt.Sprintf("%d of %s ready; %s", ready, Count(want, "Pod"), f.Message)
	}
	return new(f.About(Subject(group)))
}

func severity(f Finding) int {
	switch {
	case f.Fault():
		return 2
	case f.Reason == rayv1.ReasonTerminating:
		return 0
	default:
		return 1
	}
}
