package desired

import (
	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// EnvAutoscalerV2 is the head's variable that chooses the version of Ray's autoscaler protocol.
const EnvAutoscalerV2 = "RAY_enable_autoscaler_v2"

// prepareAutoscaling sets what either autoscaler needs of a Ray node.
func (b *podBuilder) prepareAutoscaling() {
	mode := rayspec.AutoscalerMode(b.cluster)
	if mode == "" {
		// The controller reads a head's mode from this annotation, so a template may not set it.
		delete(b.pod.Annotations, rayv1.AnnotationAutoscaler)
		return
	}
	b.pod.Annotations[rayv1.AnnotationAutoscaler] = mode
	version := orEmpty(b.cluster.Spec.AutoscalerOptions).Version
	if version == rayv1.AutoscalerV2 {
		b.pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	}
	// No Pod calls the API server under the native autoscaler, so none gets a token unless its template asks.
	pod := &b.pod.Spec
	if mode == rayv1.AutoscalerNative && rayspec.AccountOf(pod) == "" && pod.AutomountServiceAccountToken == nil {
		pod.AutomountServiceAccountToken = new(false)
	}
	if !b.group.Head {
		return
	}
	b.flags["no-monitor"] = shellword.Literal("true")
	switch {
	case mode == rayv1.AutoscalerNative:
		setValue(b.ray(), EnvAutoscalerV2, "1")
	case version == rayv1.AutoscalerV2:
		setValue(b.ray(), EnvAutoscalerV2, "true")
	case version == rayv1.AutoscalerV1:
		setValue(b.ray(), EnvAutoscalerV2, "false")
	}
}
