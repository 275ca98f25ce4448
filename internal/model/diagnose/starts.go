package diagnose

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// MaxFailedStarts is how often a RayJob's head may fail to start before the attempt fails.
const MaxFailedStarts = 4

// FailedStarts counts the failed starts of a head that is down now, those of the Pods before it
// included. It is 0 while a start is under way, since that one may succeed.
func FailedStarts(head *corev1.Pod) int {
	failures := 0
	if PodDead(head) {
		failures = 1
	}
	for _, status := range containersToCheck(head) {
		backingOff := status.State.Waiting != nil && status.State.Waiting.Reason == "CrashLoopBackOff"
		if backingOff || status.State.Terminated != nil {
			failures = max(failures, int(status.RestartCount)+1)
		}
	}
	if failures == 0 {
		return 0
	}
	earlier, _ := strconv.Atoi(head.Annotations[rayv1.AnnotationFailedStarts])
	return earlier + failures
}
