package raycluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// rbacRecheck is the wait for a change to an object that the cluster may not control, and whose
// events then do not wake it.
const rbacRecheck = 500 * time.Millisecond

// rbacPass keeps the sidecar's ServiceAccount, Role and RoleBinding during one pass.
type rbacPass struct {
	*pass
	seen observed
	// heads are those that exist, terminating ones included. sidecars are those of them with a sidecar.
	heads, sidecars []*corev1.Pod
	// kept holds the kind and name of each object that has been seen to.
	kept []string
	// foundAccount is set when the account with the cluster's name is the user's.
	foundAccount bool
}

// keepRBAC returns false while a new head would lack its account or its permissions. Under a
// running head a failure is reported, but holds back no worker.
func (p *pass) keepRBAC(ctx context.Context, seen observed) (podsMayStart bool) {
	r := &rbacPass{pass: p, seen: seen, heads: slices.DeleteFunc(slices.Clone(seen.heads()), owed)}
	for _, head := range r.heads {
		if r.runsSidecar(head) {
			r.sidecars = append(r.sidecars, head)
		}
	}
	ready := r.keepAccounts(ctx)
	if accounts := r.accountsToBind(); len(accounts) > 0 {
		ready = r.keepGrant(ctx, accounts) && ready
	}
	r.sweep(ctx)
	return ready || len(r.heads) > 0
}

// runsSidecar leaves out a container that the template itself names like the sidecar: its
// permissions are the user's business.
func (r *rbacPass) runsSidecar(head *corev1.Pod) bool {
	return rayspec.HasSidecar(&head.Spec) && (head.Annotations[rayv1.AnnotationAutoscaler] == rayv1.AutoscalerSidecar ||
		!rayspec.HasSidecar(&r.cluster.Spec.HeadGroupSpec.Template.Spec))
}

func (r *rbacPass) wantsSidecar() bool {
	return rayspec.AutoscalerMode(r.cluster) == rayv1.AutoscalerSidecar
}

// headIsDue reports whether this pass may go on to create a head.
func (r *rbacPass) headIsDue() bool {
	return len(r.heads) == 0 && !ptr.Deref(r.cluster.Spec.Suspend, false)
}

// underKubeRay reports whether a sidecar runs that KubeRay started, and that may use all of KubeRay's Role.
func (r *rbacPass) underKubeRay() bool {
	return slices.ContainsFunc(r.sidecars, func(head *corev1.Pod) bool { return head.Annotations[rayv1.AnnotationAutoscaler] == "" })
}

func (r *rbacPass) accountsToBind() []string {
	var accounts []string
	if r.wantsSidecar() {
		accounts = append(accounts, desired.HeadServiceAccountName(r.cluster))
	}
	for _, head := range r.sidecars {
		accounts = append(accounts, cmp.Or(head.Spec.ServiceAccountName, "default"))
	}
	return accounts
}

// keepGrant keeps the Role and then its binding, so that nobody is ever bound to a stranger's Role.
func (r *rbacPass) keepGrant(ctx context.Context, accounts []string) bool {
	role, binding := desired.ScalingRole(r.cluster), desired.RoleBinding(r.cluster, accounts)
	r.kept = append(r.kept, stepOf(role), stepOf(binding))
	if r.foundAccount {
		binding.Annotations = map[string]string{annotationFoundAccount: "true"}
	}
	if r.leavesGrant() {
		return true
	}
	return r.keepOwn(ctx, role, func() error { return r.completeRole(ctx, role) }) &&
		(r.leavesGrant() || r.keepOwn(ctx, binding, func() error { return r.inheritSubjects(ctx, binding) }))
}

func (r *rbacPass) completeRole(ctx context.Context, want *rbacv1.Role) error {
	if err := r.inheritRules(ctx, want); err != nil {
		return err
	}
	r.grantResize(ctx, want)
	return nil
}

// inheritRules makes want only add to the stored rules while KubeRay's head runs.
func (r *rbacPass) inheritRules(ctx context.Context, want *rbacv1.Role) error {
	if !r.underKubeRay() {
		return nil
	}
	var have rbacv1.Role
	if err := r.client.Fresh(ctx, client.ObjectKeyFromObject(want), &have); err != nil {
		return client.IgnoreNotFound(err)
	}
	want.Rules = append(have.Rules, uncovered(want.Rules, have.Rules)...)
	return nil
}

// uncovered returns the wanted rules that allow more than the granted ones.
func uncovered(wanted, granted []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	return slices.DeleteFunc(wanted, func(rule rbacv1.PolicyRule) bool {
		covered, _ := rbacvalidation.Covers(granted, []rbacv1.PolicyRule{rule})
		return covered
	})
}

// keepOwn keeps an object that the cluster controls. complete finishes want first.
func (r *rbacPass) keepOwn(ctx context.Context, want client.Object, complete func() error) bool {
	if have := r.cached(ctx, want); have != nil && r.leftOver(have) {
		return r.awaitCollection(have)
	}
	return r.step(ctx, want, func() error {
		if err := complete(); err != nil {
			return err
		}
		if _, err := r.ensure(ctx, want); !r.foundUsersGrant(err) {
			return err
		}
		r.wakeAt(r.now)
		return nil
	})
}

func (r *rbacPass) ensure(ctx context.Context, want client.Object) (client.Object, error) {
	want.SetOwnerReferences(append(want.GetOwnerReferences(), r.headOwners()...))
	have, action, err := children.Ensure(ctx, r.client, want)
	if err == nil {
		r.announceChild(ctx, action, have)
	}
	return have, err
}

// headOwners make an object outlive the heads: the garbage collector takes it only when no owner is left.
func (r *rbacPass) headOwners() []metav1.OwnerReference {
	var owners []metav1.OwnerReference
	for _, head := range r.heads {
		owners = append(owners, metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: head.Name, UID: head.UID})
	}
	return owners
}

// step runs do with back-off, and reports whether the object is now as it should be.
func (r *rbacPass) step(ctx context.Context, object client.Object, do func() error) (done bool) {
	finding, news := r.memory.retries.Try(stepOf(object), r.now, func() *diagnose.Finding {
		err := do()
		// The garbage collector edits owners too, so a conflict is no news.
		done = err == nil
		if apierrors.IsConflict(err) {
			r.wakeAt(r.now.Add(rbacRecheck))
			return nil
		}
		return diagnose.Refused(fmt.Sprintf("cannot keep %s %q", children.Kind(object), object.GetName()), err)
	})
	if finding == nil {
		return done
	}
	r.fail(*finding)
	if news && ctx.Err() == nil {
		reason := finding.Reason
		if reason == rayv1.ReasonServiceAccountMissing {
			reason = "AutoscalerServiceAccountNotFound"
		}
		r.warn(ctx, reason, *finding)
	}
	return false
}

func (r *rbacPass) fail(finding diagnose.Finding) {
	r.blocked = append(r.blocked, finding)
	r.rbacFailure = cmp.Or(r.rbacFailure, &finding)
}

// cached returns the cache's object of the same kind and name, or nil. It makes no request.
func (r *rbacPass) cached(ctx context.Context, like client.Object) client.Object {
	have := children.Blank(like)
	if r.client.Get(ctx, client.ObjectKeyFromObject(like), have) != nil {
		return nil
	}
	return have
}

func stepOf(object client.Object) string { return children.Kind(object) + "/" + object.GetName() }
