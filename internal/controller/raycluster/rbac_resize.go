package raycluster

import (
	"context"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// grantResize adds to want the rules for resizing Pods in place, if the cluster needs them. The
// operator may grant only what it holds, and an install may lack pods/resize on purpose. The cluster
// then runs with the Role that it would otherwise have, and only AutoscalerReady reports the refusal.
func (r *rbacPass) grantResize(ctx context.Context, want *rbacv1.Role) {
	rules := uncovered(desired.ResizeRules(r.cluster), want.Rules)
	if len(rules) == 0 {
		return
	}
	refusal, _ := r.memory.retries.Try("resize/"+stepOf(want), r.now, func() *diagnose.Finding {
		full := want.DeepCopy()
		full.Rules = append(full.Rules, rules...)
		_, err := r.ensure(ctx, full)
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
	if refusal == nil {
		want.Rules = append(want.Rules, rules...)
	}
	r.resizeRefusal = refusal
}
