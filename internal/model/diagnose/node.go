package diagnose

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// OnLostNode explains a Pod by its Node, or returns nil if that is ready.
func OnLostNode(pod *corev1.Pod, node *corev1.Node) *Finding {
	lost := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	}
	if !slices.ContainsFunc(node.Status.Conditions, lost) {
		return nil
	}
	return new(unreachable(pod))
}

// Unbuilt explains, by its events, a Pod that its node cannot set up: the status of such a Pod says
// only ContainerCreating. It returns nil if a later event shows that the node got further.
func Unbuilt(pod *corev1.Pod, events []corev1.Event) *Finding {
	events = slices.DeleteFunc(slices.Clone(events), func(e corev1.Event) bool {
		return e.InvolvedObject.UID != pod.UID || e.Reason == "Scheduled"
	})
	if len(events) == 0 {
		return nil
	}
	last := slices.MaxFunc(events, func(a, b corev1.Event) int {
		// Times have whole seconds, and within one the success follows the failure.
		return cmp.Or(SeenAt(&a).Compare(SeenAt(&b)), cmp.Compare(b.Type, a.Type))
	})
	switch last.Reason {
	case "FailedMount", "FailedAttachVolume", "FailedMapVolume":
		return &Finding{rayv1.ReasonContainerConfig, "a volume cannot be mounted: " + Quote(last.Message),
			"Create what is missing, or correct the Pod template's volumes."}
	case "FailedCreatePodSandBox":
		return &Finding{rayv1.ReasonContainerConfig, "its node cannot set it up: " + Quote(last.Message),
			"Check that node's container runtime and network plugin."}
	}
	return nil
}

// SeenAt returns when an event last happened.
func SeenAt(event *corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
}
