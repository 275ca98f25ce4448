package raycluster

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// annotationFoundAccount, on the RoleBinding, records that the account with the cluster's name is the
// user's. The cache cannot tell such an account from one of ours that was deleted.
const annotationFoundAccount = "raykeeper.io/found-account"

// keepAccounts reports whether the accounts that new Pods would use are there to stay.
func (r *rbacPass) keepAccounts(ctx context.Context) bool {
	ready := true
	named := rayspec.AccountOf(&r.cluster.Spec.HeadGroupSpec.Template.Spec)
	runsAsGenerated := slices.ContainsFunc(r.sidecars, func(head *corev1.Pod) bool { return head.Spec.ServiceAccountName == r.cluster.Name })
	if r.wantsSidecar() && named == "" || runsAsGenerated && named != r.cluster.Name {
		ready = r.keepGeneratedAccount(ctx)
	}
	for _, name := range r.accountsInUse() {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: r.cluster.Namespace, Name: name}}
		if slices.Contains(r.kept, stepOf(account)) {
			continue
		}
		r.kept = append(r.kept, stepOf(account))
		switch have := r.cached(ctx, account); {
		case have != nil && generated(have):
			ready = r.share(ctx, have) && ready
		case name == named && name != "default" && r.wantsSidecar() && r.headIsDue():
			ready = r.step(ctx, account, func() error { return r.lookUp(ctx, account) }) && ready
		}
	}
	return ready
}

// accountsInUse returns the accounts that the templates name, and those that the heads run as.
func (r *rbacPass) accountsInUse() []string {
	names := []string{rayspec.AccountOf(&r.cluster.Spec.HeadGroupSpec.Template.Spec)}
	for i := range r.cluster.Spec.WorkerGroupSpecs {
		names = append(names, rayspec.AccountOf(&r.cluster.Spec.WorkerGroupSpecs[i].Template.Spec))
	}
	for _, head := range r.heads {
		names = append(names, head.Spec.ServiceAccountName)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (r *rbacPass) lookUp(ctx context.Context, account *corev1.ServiceAccount) error {
	err := r.client.Live.Get(ctx, client.ObjectKeyFromObject(account), &corev1.ServiceAccount{})
	if apierrors.IsNotFound(err) {
		return &diagnose.MissingAccount{Namespace: account.Namespace, Name: account.Name}
	}
	return err
}

func (r *rbacPass) keepGeneratedAccount(ctx context.Context) bool {
	want := desired.GeneratedAccount(r.cluster)
	r.kept = append(r.kept, stepOf(want))
	switch have := r.cached(ctx, want); {
	case have == nil:
		binding := r.cached(ctx, &rbacv1.RoleBinding{ObjectMeta: want.ObjectMeta})
		if binding != nil && binding.GetAnnotations()[annotationFoundAccount] != "" && !r.headIsDue() {
			r.foundAccount = true
			return true
		}
	case children.Ownerless(have) && !children.Orphan(have, want):
		return true // Nothing will collect it.
	case generated(have) && !metav1.IsControlledBy(have, r.cluster) && r.heldByAnother(ctx, have):
		// It will not be collected, so it is taken over once its old controller has been dropped.
		if metav1.GetControllerOfNoCopy(have) == nil && have.GetDeletionTimestamp() == nil {
			return r.step(ctx, have, func() error {
				return children.Share(ctx, r.client, have, append(want.OwnerReferences, r.headOwners()...))
			})
		}
		return r.share(ctx, have)
	case r.leftOver(have):
		return r.awaitCollection(have)
	}
	return r.step(ctx, want, func() error {
		have, err := r.ensure(ctx, want)
		if clash := new(diagnose.Clash); errors.As(err, &clash) && children.Ownerless(have) {
			r.foundAccount = true
			return nil
		}
		return err
	})
}

// share makes the cluster and its heads owners of a generated object, so that it does not go with
// the cluster that it was made for.
func (r *rbacPass) share(ctx context.Context, object client.Object) bool {
	if object.GetDeletionTimestamp() != nil {
		return r.awaitCollection(object)
	}
	cluster := metav1.OwnerReference{APIVersion: rayv1.GroupVersion.String(), Kind: kindRayCluster, Name: r.cluster.Name, UID: r.cluster.UID}
	return r.step(ctx, object, func() error { return children.Share(ctx, r.client, object, append(r.headOwners(), cluster)) })
}
