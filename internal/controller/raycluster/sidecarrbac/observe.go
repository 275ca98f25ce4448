package sidecarrbac

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// observed is the input of the plan. All of it comes from the cache.
type observed struct {
	feature.Cluster
	// heads are those that exist, terminating ones included. sidecars are those of them with a sidecar.
	heads, sidecars []*corev1.Pod
	// accounts holds, by name, those of the accounts in question that have the operator's label.
	accounts map[string]*corev1.ServiceAccount
	// role and binding are nil if they are absent, or if no sidecar needs them.
	role    *rbacv1.Role
	binding *rbacv1.RoleBinding
	// accountShared means that another cluster, which is not being deleted, owns the account of this one's name.
	accountShared bool
}

// withHeads returns what the cluster and its Pods alone say.
func withHeads(c feature.Cluster) observed {
	seen := observed{Cluster: c, heads: slices.DeleteFunc(slices.Clone(c.Pods.Heads()), raypod.Reserved)}
	// If the template itself names a container like the sidecar, its permissions are the user's business.
	usersOwn := rayspec.HasSidecar(&c.Spec.HeadGroupSpec.Template.Spec)
	for _, head := range seen.heads {
		if rayspec.HasSidecar(&head.Spec) && (!usersOwn || head.Annotations[rayv1.AnnotationAutoscaler] == rayv1.AutoscalerSidecar) {
			seen.sidecars = append(seen.sidecars, head)
		}
	}
	return seen
}

func observe(ctx context.Context, reader client.Reader, c feature.Cluster) observed {
	seen := withHeads(c)
	names := seen.accountsInUse()
	if len(seen.accountsToBind()) > 0 {
		names = append(names, c.Name)
		seen.role = cached[rbacv1.Role](ctx, reader, c.Namespace, c.Name)
		seen.binding = cached[rbacv1.RoleBinding](ctx, reader, c.Namespace, c.Name)
	}
	seen.accounts = map[string]*corev1.ServiceAccount{}
	for _, name := range names {
		seen.accounts[name] = cached[corev1.ServiceAccount](ctx, reader, c.Namespace, name)
	}
	if account := seen.accounts[c.Name]; account != nil {
		seen.accountShared = slices.ContainsFunc(account.OwnerReferences, func(owner metav1.OwnerReference) bool {
			if !isClusterOwner(owner) || owner.UID == c.UID {
				return false
			}
			other := cached[apiclient.RayCluster](ctx, reader, c.Namespace, owner.Name)
			return other != nil && other.UID == owner.UID && other.DeletionTimestamp == nil
		})
	}
	return seen
}

// cached returns the cache's object, or nil. It makes no request.
func cached[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, namespace, name string) *T {
	object := P(new(T))
	if reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object) != nil {
		return nil
	}
	return object
}

func (o observed) wantsSidecar() bool {
	return rayspec.AutoscalerMode(o.RayCluster) == rayv1.AutoscalerSidecar
}

// headIsDue reports whether this pass may go on to create a head.
func (o observed) headIsDue() bool { return len(o.heads) == 0 && !rayspec.Suspended(o.RayCluster) }

// underKubeRay reports whether a sidecar runs that KubeRay started, and that may use all of KubeRay's Role.
func (o observed) underKubeRay() bool {
	return slices.ContainsFunc(o.sidecars, func(head *corev1.Pod) bool { return head.Annotations[rayv1.AnnotationAutoscaler] == "" })
}

// accountsToBind returns the accounts of the sidecars that run, and of the next one.
func (o observed) accountsToBind() (names []string) {
	if o.wantsSidecar() {
		names = append(names, desired.HeadServiceAccountName(o.RayCluster))
	}
	for _, head := range o.sidecars {
		names = append(names, cmp.Or(head.Spec.ServiceAccountName, "default"))
	}
	return names
}

// accountsInUse returns the accounts that the templates name, and those that the heads run as.
func (o observed) accountsInUse() []string {
	names := []string{rayspec.AccountOf(&o.Spec.HeadGroupSpec.Template.Spec)}
	for i := range o.Spec.WorkerGroupSpecs {
		names = append(names, rayspec.AccountOf(&o.Spec.WorkerGroupSpecs[i].Template.Spec))
	}
	for _, head := range o.heads {
		names = append(names, head.Spec.ServiceAccountName)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// headOwners make an object outlive the heads: the garbage collector takes it only when no owner is left.
func (o observed) headOwners() (owners []metav1.OwnerReference) {
	for _, head := range o.heads {
		owners = append(owners, metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: head.Name, UID: head.UID})
	}
	return owners
}

// leftOver reports whether the object remains from an earlier cluster of the same name.
func (o observed) leftOver(object client.Object) bool {
	ours := func(owner metav1.OwnerReference) bool {
		return owner.UID == o.UID || slices.Contains(o.headOwners(), owner)
	}
	return generated(object) && object.GetLabels()[rayv1.LabelCluster] == o.Name && !slices.ContainsFunc(object.GetOwnerReferences(), ours)
}

// generated reports whether an operator made the object for some RayCluster. Once that cluster is
// gone the object has no controller, only the heads and clusters that share it.
func generated(object client.Object) bool {
	labels, owners := object.GetLabels(), object.GetOwnerReferences()
	if labels[rayv1.LabelCluster] == "" || labels[rayv1.LabelCreatedBy] != rayv1.CreatedBy {
		return false
	}
	if controller := metav1.GetControllerOfNoCopy(object); controller != nil {
		return isClusterOwner(*controller)
	}
	return slices.ContainsFunc(owners, isClusterOwner) || slices.ContainsFunc(owners, isPodOwner)
}

func isClusterOwner(owner metav1.OwnerReference) bool {
	return owner.Kind == "RayCluster" && strings.HasPrefix(owner.APIVersion, rayv1.GroupVersion.Group+"/")
}

func isPodOwner(owner metav1.OwnerReference) bool {
	return owner.Kind == "Pod" && owner.APIVersion == "v1"
}
