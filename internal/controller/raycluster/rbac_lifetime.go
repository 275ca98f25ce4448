package raycluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/cache"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const kindRayCluster = "RayCluster"

func isClusterOwner(owner metav1.OwnerReference) bool {
	return owner.Kind == kindRayCluster && (owner.APIVersion == rayv1.GroupVersion.String() || owner.APIVersion == rayv1.GroupVersion.Group+"/v1alpha1")
}

func isPodOwner(owner metav1.OwnerReference) bool {
	return owner.Kind == "Pod" && owner.APIVersion == "v1"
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

// leftOver reports whether the object remains from an earlier cluster of the same name.
func (r *rbacPass) leftOver(object client.Object) bool {
	ours := func(owner metav1.OwnerReference) bool {
		return owner.UID == r.cluster.UID || slices.Contains(r.headOwners(), owner)
	}
	return generated(object) && object.GetLabels()[rayv1.LabelCluster] == r.cluster.Name && !slices.ContainsFunc(object.GetOwnerReferences(), ours)
}

// awaitCollection looks again soon, and without back-off, since looking costs no request.
func (r *rbacPass) awaitCollection(object client.Object) (ready bool) {
	r.wakeAt(r.now.Add(rbacRecheck))
	r.fail(diagnose.Finding{
		Reason:  rayv1.ReasonNameClash,
		Message: fmt.Sprintf("%s %q is left from an earlier cluster, and is about to be deleted", children.Kind(object), object.GetName()),
		Fix:     "It goes with that cluster's head Pod. If it stays, delete it.",
	})
	return false
}

// heldByAnother reports whether another cluster, one that is not being deleted, owns the object.
func (r *rbacPass) heldByAnother(ctx context.Context, object client.Object) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		other := &apiclient.RayCluster{}
		return isClusterOwner(owner) && owner.UID != r.cluster.UID && r.exists(ctx, owner, other) && other.DeletionTimestamp == nil
	})
}

func (r *rbacPass) exists(ctx context.Context, owner metav1.OwnerReference, into client.Object) bool {
	return r.client.Get(ctx, client.ObjectKey{Namespace: r.cluster.Namespace, Name: owner.Name}, into) == nil && into.GetUID() == owner.UID
}

// sweep deletes the accounts, Roles and bindings that the cluster controls and nothing needs.
func (r *rbacPass) sweep(ctx context.Context) {
	if len(r.heads) < len(r.seen.heads()) {
		return // An owed head may exist, and nothing tells what it uses.
	}
	for _, list := range []client.ObjectList{&rbacv1.RoleBindingList{}, &rbacv1.RoleList{}, &corev1.ServiceAccountList{}} {
		r.try(ctx, fmt.Sprintf("remove/%T", list), "", func() *diagnose.Finding {
			err := r.client.List(ctx, list, client.InNamespace(r.cluster.Namespace),
				client.MatchingFields{children.ControllerIndex: string(r.cluster.UID)}, client.UnsafeDisableDeepCopy, cache.NoWait)
			if err == nil {
				err = meta.EachListItem(list, func(item runtime.Object) error { return r.sweepOne(ctx, item.(client.Object)) })
			}
			return diagnose.Refused("cannot delete an object that the sidecar no longer needs", err)
		})
	}
}

func (r *rbacPass) sweepOne(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() != nil || slices.Contains(r.kept, stepOf(object)) {
		return nil
	}
	if _, isAccount := object.(*corev1.ServiceAccount); isAccount && r.stillUsed(ctx, object) {
		return nil
	} else if !isAccount && r.underKubeRay() {
		r.share(ctx, object) // KubeRay cuts a long cluster name short, so its Role may have another name.
		return nil
	}
	// With the version, so that a cluster that has just begun to share the object keeps it.
	err := r.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
	if err == nil {
		r.announceDeleted(ctx, object)
	} else if apiclient.Overtaken(err) {
		return nil
	}
	return err
}

// stillUsed reports whether a Pod of this cluster runs as the account, or anybody else shares it.
// The garbage collector drops an owner that has gone, and that wakes this cluster.
func (r *rbacPass) stillUsed(ctx context.Context, account client.Object) bool {
	for _, pods := range r.seen.groups {
		if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.ServiceAccountName == account.GetName() }) {
			return true
		}
	}
	return slices.ContainsFunc(account.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		if !isPodOwner(owner) {
			return owner.UID != r.cluster.UID
		}
		pod := &corev1.Pod{}
		return r.exists(ctx, owner, pod) && !controlledBy(pod, r.cluster.UID)
	})
}
