package rayspec

import (
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Autoscaled reports whether the spec asks for an autoscaler.
func Autoscaled(spec *rayv1.RayClusterSpec) bool {
	return ptr.Deref(spec.EnableInTreeAutoscaling, false)
}

// AutoscalerMode returns rayv1.AutoscalerSidecar or rayv1.AutoscalerNative, or "" if the cluster is
// not autoscaled.
func AutoscalerMode(c *rayv1.RayCluster) string { return ModeOf(&c.Spec, c.Annotations) }

// ModeOf is AutoscalerMode for a cluster with this spec and these annotations.
func ModeOf(spec *rayv1.RayClusterSpec, annotations map[string]string) string {
	switch {
	case !Autoscaled(spec):
		return ""
	case annotations[rayv1.AnnotationAutoscaler] == rayv1.AutoscalerNative:
		return rayv1.AutoscalerNative
	}
	return rayv1.AutoscalerSidecar
}

// WantsTLS reports whether the spec asks for mutual TLS.
func WantsTLS(spec *rayv1.RayClusterSpec) bool {
	return spec.TLSOptions != nil && ptr.Deref(spec.TLSOptions.Enabled, false)
}

// WantsToken reports whether authOptions asks for token authentication.
func WantsToken(spec *rayv1.RayClusterSpec) bool {
	return spec.AuthOptions != nil && spec.AuthOptions.Mode == rayv1.AuthToken
}

// WantsServeService reports whether a cluster's annotations ask for a serve Service.
func WantsServeService(annotations map[string]string) bool {
	return annotations[rayv1.AnnotationServeService] == "true"
}

// Restricts reports in which directions a networkPolicy denies traffic.
func Restricts(policy *rayv1.NetworkPolicy) (ingress, egress bool) {
	if policy == nil {
		return false, false
	}
	return policy.Mode != rayv1.NetworkDenyAllEgress, policy.Mode != rayv1.NetworkDenyAllIngress
}

// WorkerRules returns the user's network rules for a worker group: its own, else those of all workers, else nil.
func WorkerRules(policy *rayv1.NetworkPolicy, group string) *rayv1.NetworkRules {
	for i := range policy.WorkerGroups {
		if policy.WorkerGroups[i].GroupName == group {
			return &policy.WorkerGroups[i].NetworkRules
		}
	}
	return policy.Worker
}
