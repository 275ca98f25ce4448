package desired

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// restrictSidecars gives the containers that the operator adds the restrictions of the Ray container, so that
// they pass the same admission policies.
func (b *podBuilder) restrictSidecars() {
	own := b.group.Template.Spec.Containers
	for i := range b.pod.Spec.Containers {
		added := &b.pod.Spec.Containers[i]
		if i >= len(own) && slices.Contains([]string{rayv1.AutoscalerContainer, rayv1.CollectorContainer}, added.Name) {
			added.SecurityContext = cmp.Or(added.SecurityContext, restrictions(b.ray().SecurityContext))
		}
	}
}

// restrictions returns a container's security context without the privileges that it grants, which no
// container of the operator's needs.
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
