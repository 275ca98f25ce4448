package desired

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// HeadServiceAccountName returns the account that the head runs as: the one that its template names,
// else the cluster's own if it is autoscaled, else "" for the namespace's default.
func HeadServiceAccountName(c *rayv1.RayCluster) string {
	if name := usersAccount(c); name != "" || !Autoscaled(&c.Spec) {
		return name
	}
	return c.Name
}

// ServiceAccount returns the head's account if it is the operator's to make, and otherwise nil.
func ServiceAccount(c *rayv1.RayCluster) *corev1.ServiceAccount {
	if usersAccount(c) != "" || !Autoscaled(&c.Spec) {
		return nil
	}
	return &corev1.ServiceAccount{ObjectMeta: childMeta(c, c.Name, map[string]string{rayv1.LabelAppName: rayv1.AppName})}
}

func usersAccount(c *rayv1.RayCluster) string {
	pod := &c.Spec.HeadGroupSpec.Template.Spec
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount)
}
