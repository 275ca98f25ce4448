package autoscaler

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// ModeOf returns the autoscaler that a head Pod was started with, or "" for none.
func ModeOf(head *corev1.Pod) string {
	if head.Annotations[rayv1.AnnotationAutoscaler] == rayv1.AutoscalerNative {
		return rayv1.AutoscalerNative
	}
	if rayspec.HasSidecar(&head.Spec) {
		return rayv1.AutoscalerSidecar
	}
	return ""
}

// SuitsNativeDefault reports whether a cluster wants an autoscaler, leaves the choice open, and has
// nothing in its spec that needs the sidecar.
func SuitsNativeDefault(c *rayv1.RayCluster) bool {
	if _, chosen := c.Annotations[rayv1.AnnotationAutoscaler]; chosen || !rayspec.Autoscaled(&c.Spec) {
		return false
	}
	native := c.DeepCopy()
	metav1.SetMetaDataAnnotation(&native.ObjectMeta, rayv1.AnnotationAutoscaler, rayv1.AutoscalerNative)
	return validate.NativeObstacle(native) == nil && len(validate.Unsupported(native)) <= len(validate.Unsupported(c))
}
