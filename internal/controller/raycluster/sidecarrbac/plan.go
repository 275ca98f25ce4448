package sidecarrbac

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// action is what a pass does about one ServiceAccount, Role or RoleBinding.
type action string

const (
	// leave keeps the object as it is, and accept does so for an account that the binding records as the user's.
	leave  action = "leave"
	accept action = "accept"
	// ensure creates the object, or mends it.
	ensure action = "ensure"
	// share adds the cluster and its heads to the owners of an object that was generated for another
	// cluster, so that it does not go with that one. takeOver also makes this cluster its controller.
	share    action = "share"
	takeOver action = "take over"
	// lookUp asks the API server whether an account that the user named exists.
	lookUp action = "look up"
	// await waits for the garbage collector to delete the object.
	await  action = "await"
	remove action = "remove"
)

type step struct {
	action action
	object client.Object
}

type plan struct {
	accounts []step
	// grant is the Role and then its binding, so that nobody is ever bound to somebody else's Role.
	grant []step
}

func makePlan(seen observed) (p plan) {
	named := rayspec.AccountOf(&seen.Spec.HeadGroupSpec.Template.Spec)
	runsAsGenerated := slices.ContainsFunc(seen.sidecars, func(head *corev1.Pod) bool { return head.Spec.ServiceAccountName == seen.Name })
	if (seen.wantsSidecar() && named == "") || (runsAsGenerated && named != seen.Name) {
		p.accounts = append(p.accounts, planGeneratedAccount(seen))
	}
	for _, name := range seen.accountsInUse() {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: seen.Namespace, Name: name}}
		switch have := seen.accounts[name]; {
		case p.covers(account):
		case have != nil && generated(have):
			p.accounts = append(p.accounts, shareOrAwait(have))
		case name == named && name != "default" && seen.wantsSidecar() && seen.headIsDue():
			p.accounts = append(p.accounts, step{lookUp, account})
		default:
			p.accounts = append(p.accounts, step{leave, account})
		}
	}
	if accounts := seen.accountsToBind(); len(accounts) > 0 {
		p.grant = []step{{ensure, desired.ScalingRole(seen.RayCluster)}, {ensure, desired.RoleBinding(seen.RayCluster, accounts)}}
		if seen.role != nil && seen.leftOver(seen.role) {
			p.grant[0].action = await
		}
		if seen.binding != nil && seen.leftOver(seen.binding) {
			p.grant[1].action = await
		}
	}
	return p
}

// planGeneratedAccount decides about the account that has the cluster's name.
func planGeneratedAccount(seen observed) step {
	want, have := desired.GeneratedAccount(seen.RayCluster), seen.accounts[seen.Name]
	switch {
	case have == nil:
		// The cache cannot tell the user's account from one of ours that was deleted, so the binding records it.
		if seen.binding != nil && seen.binding.Annotations[rayv1.AnnotationFoundAccount] != "" && !seen.headIsDue() {
			return step{accept, want}
		}
	case children.Ownerless(have) && !children.Orphan(have, want):
		return step{leave, have} // Nothing will collect it.
	case generated(have) && !metav1.IsControlledBy(have, seen) && seen.accountShared:
		// It will not be collected, so it is taken over once its old controller has been dropped.
		if metav1.GetControllerOfNoCopy(have) == nil && have.DeletionTimestamp == nil {
			return step{takeOver, have}
		}
		return shareOrAwait(have)
	case seen.leftOver(have):
		return step{await, have}
	}
	return step{ensure, want}
}

func shareOrAwait(object client.Object) step {
	if object.GetDeletionTimestamp() != nil {
		return step{await, object}
	}
	return step{share, object}
}

// covers reports whether the plan has a step for an object of this kind and name.
func (p plan) covers(object client.Object) bool {
	same := func(s step) bool {
		return s.object.GetName() == object.GetName() && children.Kind(s.object) == children.Kind(object)
	}
	return slices.ContainsFunc(p.accounts, same) || slices.ContainsFunc(p.grant, same)
}

// planSurplus decides about an object that the cluster controls and the plan does not cover.
// foreignPod reports whether an owner is a living Pod of another cluster.
func planSurplus(seen observed, object client.Object, foreignPod func(metav1.OwnerReference) bool) action {
	if _, isAccount := object.(*corev1.ServiceAccount); !isAccount {
		if seen.underKubeRay() {
			return share // KubeRay cuts a long cluster name short, so its Role may have another name.
		}
		return remove
	}
	runsAs := func(pod *corev1.Pod) bool { return pod.Spec.ServiceAccountName == object.GetName() }
	// The garbage collector drops an owner that has gone, and that wakes this cluster.
	shares := func(owner metav1.OwnerReference) bool {
		if isPodOwner(owner) {
			return foreignPod(owner)
		}
		return owner.UID != seen.UID
	}
	if seen.Pods.Find(runsAs) != nil || slices.ContainsFunc(object.GetOwnerReferences(), shares) {
		return leave
	}
	return remove
}

// uncovered returns the wanted rules that allow more than the granted ones.
func uncovered(wanted, granted []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	return slices.DeleteFunc(wanted, func(rule rbacv1.PolicyRule) bool {
		covered, _ := rbacvalidation.Covers(granted, []rbacv1.PolicyRule{rule})
		return covered
	})
}
