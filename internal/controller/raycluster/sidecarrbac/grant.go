package sidecarrbac

import (
	"context"
	"errors"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// applyGrant stops at the first step that fails. If the Role or the binding is the user's own, neither
// is touched, so that nobody is newly bound to a Role that is not ours.
func (a *applier) applyGrant(ctx context.Context, steps []step) (done bool) {
	for _, s := range steps {
		if a.usersGrant != "" && a.seen.Inherited {
			a.pass.Defer("refusing %s, which is not the cluster's own", a.usersGrant)
			return true
		}
		if !a.apply(ctx, s) {
			return false
		}
	}
	return true
}

func (a *applier) ensureGrant(ctx context.Context, want client.Object) (err error) {
	switch want := want.(type) {
	case *rbacv1.Role:
		err = a.completeRole(ctx, want)
	case *rbacv1.RoleBinding:
		err = a.completeBinding(ctx, want)
	}
	if err != nil {
		return err
	}
	_, err = a.ensure(ctx, want)
	if clash, is := errors.AsType[*diagnose.Clash](err); is && clash.Controller == nil && a.seen.Inherited {
		a.usersGrant = clash.Kind + " " + clash.Name
		a.pass.WakeAt(a.pass.Now)
		return nil
	}
	return err
}

// completeRole only adds to the stored rules while KubeRay's head runs.
func (a *applier) completeRole(ctx context.Context, want *rbacv1.Role) error {
	if a.seen.underKubeRay() {
		var have rbacv1.Role
		if err := a.pass.Client.Fresh(ctx, client.ObjectKeyFromObject(want), &have); client.IgnoreNotFound(err) != nil {
			return err
		}
		want.Rules = append(have.Rules, uncovered(want.Rules, have.Rules)...)
	}
	a.grantResize(ctx, want)
	return nil
}

// grantResize adds to want the rules for resizing Pods in place, if the cluster needs them. The
// operator may grant only what it holds, and an install may lack pods/resize on purpose. The cluster
// then runs with the Role that it would otherwise have, and only AutoscalerReady reports the refusal.
func (a *applier) grantResize(ctx context.Context, want *rbacv1.Role) {
	rules := uncovered(desired.ResizeRules(a.seen.RayCluster), want.Rules)
	if len(rules) == 0 {
		return
	}
	a.noResize = a.pass.TryQuietly("resize", func() *diagnose.Finding {
		full := want.DeepCopy()
		full.Rules = append(full.Rules, rules...)
		_, err := a.ensure(ctx, full)
		// Any other failure is met again, and reported, when the Role itself is kept.
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "pods/resize") {
			return nil
		}
		return &diagnose.Finding{
			Reason: rayv1.ReasonPermissionDenied,
			Message: "the sidecar cannot resize Pods as " + rayv1.AnnotationResize + " asks, " +
				"since the operator lacks that right and cannot grant it",
			Fix: "Let the operator patch pods/resize, by taking RoleRepair out of the chart's rbac.unusedFeatures, " +
				"or remove the annotation.",
		}
	})
	if a.noResize == nil {
		want.Rules = append(want.Rules, rules...)
	}
}

// completeBinding keeps the subjects that somebody added to KubeRay's binding.
func (a *applier) completeBinding(ctx context.Context, want *rbacv1.RoleBinding) error {
	if a.foundAccount {
		want.Annotations = map[string]string{rayv1.AnnotationFoundAccount: "true"}
	}
	if !a.seen.Inherited {
		return nil
	}
	var have rbacv1.RoleBinding
	if err := a.pass.Client.Fresh(ctx, client.ObjectKeyFromObject(want), &have); err != nil || have.RoleRef != want.RoleRef {
		return client.IgnoreNotFound(err)
	}
	for _, subject := range have.Subjects {
		if !slices.Contains(want.Subjects, subject) {
			want.Subjects = append(want.Subjects, subject)
			a.pass.Defer("removing %s %s from RoleBinding %s", subject.Kind, subject.Name, want.Name)
		}
	}
	return nil
}
