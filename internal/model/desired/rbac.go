package desired

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// HeadServiceAccountName returns the account that the head runs as: the one that its template names,
// else the cluster's own if it has a sidecar, else "" for the namespace's default.
func HeadServiceAccountName(c *rayv1.RayCluster) string {
	if name := usersAccount(c); name != "" || rayspec.AutoscalerMode(c) != rayv1.AutoscalerSidecar {
		return name
	}
	return c.Name
}

// ServiceAccount returns the head's account if it is the operator's to make, and otherwise nil.
func ServiceAccount(c *rayv1.RayCluster) *corev1.ServiceAccount {
	if usersAccount(c) != "" || rayspec.AutoscalerMode(c) != rayv1.AutoscalerSidecar {
		return nil
	}
	return GeneratedAccount(c)
}

// GeneratedAccount returns the account that the operator makes for the cluster when it needs one.
func GeneratedAccount(c *rayv1.RayCluster) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: ChildMeta(c, c.Name, appName)}
}

// Role returns what Ray's sidecar asks of the API server, and no more.
func Role(c *rayv1.RayCluster) *rbacv1.Role {
	role := ScalingRole(c)
	role.Rules = append(role.Rules, ResizeRules(c)...)
	return role
}

// ResizeRules returns what the sidecar needs to resize Pods in place, if the cluster asks for that.
// It patches a Pod's resize subresource, and keeps its progress in an annotation of the Pod.
func ResizeRules(c *rayv1.RayCluster) []rbacv1.PolicyRule {
	if c.Annotations[rayv1.AnnotationResize] == "" {
		return nil
	}
	return []rbacv1.PolicyRule{coreRule("pods", "patch"), coreRule("pods/resize", "patch")}
}

// ScalingRole is Role without ResizeRules. Pods cannot be limited by name, since the sidecar lists them.
func ScalingRole(c *rayv1.RayCluster) *rbacv1.Role {
	return &rbacv1.Role{ObjectMeta: ChildMeta(c, c.Name, appName), Rules: []rbacv1.PolicyRule{
		coreRule("pods", "get", "list"),
		{
			APIGroups: []string{rayv1.GroupVersion.Group}, Resources: []string{"rayclusters"},
			ResourceNames: []string{c.Name}, Verbs: []string{"get", "patch"},
		},
	}}
}

// RoleBinding gives Role to the named accounts of the cluster's namespace.
func RoleBinding(c *rayv1.RayCluster, accounts []string) *rbacv1.RoleBinding {
	binding := &rbacv1.RoleBinding{
		ObjectMeta: ChildMeta(c, c.Name, appName),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: c.Name},
	}
	for _, name := range sortedSet(accounts) {
		binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: c.Namespace, Name: name})
	}
	return binding
}

func usersAccount(c *rayv1.RayCluster) string {
	return rayspec.AccountOf(&c.Spec.HeadGroupSpec.Template.Spec)
}

func coreRule(resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{resource}, Verbs: verbs}
}
