package diagnose

import (
	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// FixMemory is the fix for a container of the user's own that ran out of memory.
const FixMemory = "Raise the container's memory limit, or run less in it."

// MemoryFix says how to give a container more memory. The containers that the operator adds are in no
// template, so each has its own way.
func MemoryFix(pod *corev1.Pod, container string) string {
	switch nodeType := pod.Labels[rayv1.LabelNodeType]; {
	case container == desired.WaitContainerName:
		return "Give the group's template an init container of your own named " + container +
			", which takes the place of the operator's."
	case container == desired.TLSWaitContainerName, nodeType == rayv1.NodeTypeRedisCleanup:
		return "The operator sets this container's limit, and no field changes it. " +
			"Check what the image runs at the start of bash and Python."
	case container == rayv1.AutoscalerContainer:
		return "Raise the memory limit in autoscalerOptions.resources."
	case container == rayv1.CollectorContainer:
		return "Raise the memory limit in historyServerOptions.collectorOptions.resources."
	case container == rayv1.SubmitterContainer && nodeType == rayv1.NodeTypeHead:
		return "No field changes the limit of this sidecar. Use K8sJobMode, and set resources in submitterPodTemplate."
	case container == rayv1.SubmitterContainer:
		return "Set a higher memory limit in submitterPodTemplate."
	}
	return FixMemory
}
