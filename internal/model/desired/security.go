package desired

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// restrictions returns a container's security context without the privileges that it grants, which no
// container of the operator's needs. Given the Ray container's, an added container passes the same
// admission policies.
func restrictions(context *corev1.SecurityContext) *corev1.SecurityContext {
	if context == nil {
		return nil
	}
	context = context.DeepCopy()
	if ptr.Deref(context.Privileged, false) {
		context.Privileged = nil
	}
	context.ProcMount = nil
	if context.Capabilities != nil {
		context.Capabilities.Add = nil
	}
	return context
}

// podRestrictions returns a Pod's security context without its sysctls, which another node may not allow.
func podRestrictions(context *corev1.PodSecurityContext) *corev1.PodSecurityContext {
	if context == nil {
		return nil
	}
	context = context.DeepCopy()
	context.Sysctls = nil
	return context
}
