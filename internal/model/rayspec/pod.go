package rayspec

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// HasSidecar reports whether a Pod or a template has a container with the name of Ray's autoscaler sidecar.
func HasSidecar(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == rayv1.AutoscalerContainer })
}

// AccountOf returns the ServiceAccount that a Pod or a template names, or "".
func AccountOf(pod *corev1.PodSpec) string {
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount)
}
