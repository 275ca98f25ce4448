// Package sidecarrbac keeps the ServiceAccount, Role and RoleBinding of Ray's autoscaler sidecar, for
// as long as any head that uses them runs.
package sidecarrbac

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// recheck is the wait for a change to an object that the cluster may not control, and whose events
// then do not wake it.
const recheck = 500 * time.Millisecond

// Feature holds a new head back while it would lack its account or its permissions. Under a running
// head a failure is reported, but holds back no worker.
type Feature struct {
	// usersGrant names the sidecar's Role or RoleBinding if that is the user's own, which KubeRay uses as
	// it is. The cache does not hold such an object.
	usersGrant string
}

// Reconcile implements feature.Feature.
func (f *Feature) Reconcile(ctx context.Context, pass *feature.Pass, c feature.Cluster) feature.Result {
	seen := observe(ctx, pass.Client, c)
	plan := makePlan(seen)
	a := &applier{Feature: f, pass: pass, seen: seen}
	ready := true
	for _, account := range plan.accounts {
		ready = a.apply(ctx, account) && ready
	}
	ready = a.applyGrant(ctx, plan.grant) && ready
	a.sweep(ctx, plan)
	return feature.Result{HoldsPods: !ready && len(seen.heads) == 0, AutoscalerFault: a.fault, AutoscalerLimit: a.noResize}
}

// applier carries out one plan.
type applier struct {
	*Feature
	pass *feature.Pass
	seen observed
	// foundAccount is set when the account with the cluster's name is the user's.
	foundAccount bool
	// fault is the first step that failed, and noResize why the Role lacks the rules for resizing Pods.
	fault, noResize *diagnose.Finding
}

// apply reports whether the object is now as it should be.
func (a *applier) apply(ctx context.Context, s step) (done bool) {
	switch s.action {
	case leave:
		return true
	case accept:
		a.foundAccount = true
		return true
	case await:
		// Looking again costs no request, so it needs no back-off.
		a.pass.WakeAt(a.pass.Now.Add(recheck))
		kind, name := children.Kind(s.object), s.object.GetName()
		waiting := &diagnose.Finding{
			Reason:  rayv1.ReasonNameClash,
			Message: fmt.Sprintf("%s %q is left from an earlier cluster, and is about to be deleted", kind, name),
			Fix:     "It goes with that cluster's head Pod. If it stays, delete it.",
		}
		a.pass.Block(waiting)
		a.fault = cmp.Or(a.fault, waiting)
		return false
	}
	refusal := a.pass.Request(ctx, feature.CannotKeep(s.object), "", func() error {
		err := a.request(ctx, s)
		done = err == nil
		if apierrors.IsConflict(err) { // The garbage collector edits owners too.
			a.pass.WakeAt(a.pass.Now.Add(recheck))
			return nil
		}
		return err
	})
	a.fault = cmp.Or(a.fault, refusal)
	return done
}

func (a *applier) request(ctx context.Context, s step) error {
	switch s.action {
	case share, takeOver:
		owner := metav1.NewControllerRef(a.seen, rayv1.GroupVersion.WithKind("RayCluster"))
		if s.action == share {
			owner.Controller, owner.BlockOwnerDeletion = nil, nil
		}
		return children.Share(ctx, a.pass.Client, s.object, append(a.seen.headOwners(), *owner))
	case lookUp:
		return children.ConfirmAccount(ctx, a.pass.Client, client.ObjectKeyFromObject(s.object))
	}
	if _, isAccount := s.object.(*corev1.ServiceAccount); !isAccount {
		return a.ensureGrant(ctx, s.object)
	}
	have, err := a.ensure(ctx, s.object)
	if _, clash := errors.AsType[*diagnose.Clash](err); clash && children.Ownerless(have) {
		a.foundAccount = true
		return nil
	}
	return err
}

func (a *applier) ensure(ctx context.Context, want client.Object) (client.Object, error) {
	want.SetOwnerReferences(append(want.GetOwnerReferences(), a.seen.headOwners()...))
	have, action, err := children.Ensure(ctx, a.pass.Client, want)
	if err == nil {
		a.pass.Announce(ctx, action, have)
	}
	return have, err
}

// sweep deletes the accounts, Roles and bindings that the cluster controls and nothing needs.
func (a *applier) sweep(ctx context.Context, plan plan) {
	if len(a.seen.heads) < len(a.seen.Pods.Heads()) {
		return // A reserved head may exist, and nothing tells what it uses.
	}
	foreignPod := func(owner metav1.OwnerReference) bool {
		pod := cached[corev1.Pod](ctx, a.pass.Client, a.seen.Namespace, owner.Name)
		return pod != nil && pod.UID == owner.UID && !metav1.IsControlledBy(pod, a.seen)
	}
	for _, list := range []client.ObjectList{&rbacv1.RoleBindingList{}, &rbacv1.RoleList{}, &corev1.ServiceAccountList{}} {
		a.pass.EachChild(ctx, list, "cannot delete an object that the sidecar no longer needs", func(object client.Object) error {
			if plan.covers(object) {
				return nil
			}
			action := planSurplus(a.seen, object, foreignPod)
			if action == remove {
				return a.remove(ctx, object)
			}
			a.apply(ctx, step{action, object})
			return nil
		})
	}
}

// remove names the version, so that a cluster that has just begun to share the object keeps it.
func (a *applier) remove(ctx context.Context, object client.Object) error {
	asSeen := client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}
	err := a.pass.Client.Delete(ctx, object, asSeen)
	if err == nil {
		a.pass.AnnounceDeleted(ctx, object)
	}
	return apiclient.IgnoreOvertaken(err)
}
