package desired

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// HeadServiceAccountName returns the account that the head runs as: the one that its template names,
// else the cluster's own if it has a sidecar, else "" for the namespace's default.
func HeadServiceAccountName(c *rayv1.RayCluster) string {
	if name := usersAccount(c); name != "" || AutoscalerMode(c) != rayv1.AutoscalerSidecar {
		return name
	}
	return c.Name
}

// ServiceAccount returns the head's account if it is the operator's to make, and otherwise nil.
func ServiceAccount(c *rayv1.RayCluster) *corev1.ServiceAccount {
	if usersAccount(c) != "" || AutoscalerMode(c) != rayv1.AutoscalerSidecar {
		return nil
	}
	return &corev1.ServiceAccount{ObjectMeta: childMeta(c, c.Name, map[string]string{rayv1.LabelAppName: rayv1.AppName})}
}

func usersAccount(c *rayv1.RayCluster) string { return AccountOf(&c.Spec.HeadGroupSpec.Template.Spec) }

// AccountOf returns the account that a Pod or a template names, or "".
func AccountOf(pod *corev1.PodSpec) string {
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount)
}
