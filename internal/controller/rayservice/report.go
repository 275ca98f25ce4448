package rayservice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// report stores the status if it changed, and then does what had to wait for that.
func (p *pass) report(ctx context.Context, plan plan) error {
	old, status := &p.service.Status, plan.status
	conditions := diagnose.Conditions{List: &status.Conditions, Generation: p.service.Generation, Now: p.now}
	cause := p.firstCause(plan)
	status.ObservedGeneration, status.NumServeEndpoints, status.ServiceStatus = p.service.Generation, 0, ""
	if plan.phase == serving {
		status.NumServeEndpoints = p.endpoints()
		if status.NumServeEndpoints > 0 || (p.proxyless(&p.active) && p.reachable(&p.active)) {
			status.ServiceStatus = rayv1.ServiceRunning
		}
	}
	// An operator that has just started knows no better than the stored conditions.
	if cause == nil || cause.Reason != "" || old.ObservedGeneration != status.ObservedGeneration || old.ServiceStatus != status.ServiceStatus {
		if cause != nil && cause.Reason == "" {
			cause = deploying("asking Ray about the applications")
		}
		p.setConditions(conditions, plan, cause)
	}
	if stored, err := p.run.Report(ctx, status); !stored {
		return err
	}
	for _, note := range plan.notes {
		p.run.Note(ctx, note.reason, "%s", note.text)
	}
	p.announceFault(ctx, old, status, cause)
	if plan.dropPending && p.pending.cluster != nil {
		p.remove(ctx, p.pending.cluster)
	}
	return nil
}

func (p *pass) firstCause(plan plan) *diagnose.Finding {
	var findings []diagnose.Finding
	for _, f := range []*diagnose.Finding{p.invalid, diagnose.First(p.run.Blocked), plan.cause, p.routing} {
		if f != nil && f.Reason != "" {
			findings = append(findings, *f)
		}
	}
	return cmp.Or(diagnose.First(findings), plan.cause)
}

// endpoints counts the ready Pods that traffic can reach.
func (p *pass) endpoints() int32 {
	if rayspec.Incremental(p.service) && p.active.cluster != nil {
		return int32(p.active.count(isEndpoint) + p.pending.count(isEndpoint))
	}
	if !slices.ContainsFunc(p.services.Items, func(s corev1.Service) bool { return s.Spec.Selector[rayv1.LabelServe] != "" }) {
		return 0
	}
	return int32(p.active.count(isEndpoint))
}

func (p *pass) announceFault(ctx context.Context, old, status *rayv1.RayServiceStatus, cause *diagnose.Finding) {
	if diagnose.ReadyReason(status.Conditions) == rayv1.ReasonInitializingTimeout && diagnose.ReadyReason(old.Conditions) != rayv1.ReasonInitializingTimeout {
		p.run.Warn(ctx, "RayServiceInitializingTimeout", "%s", meta.FindStatusCondition(status.Conditions, rayv1.ConditionReady).Message)
	}
	if cause == nil || cause.Reason == "" || !cause.Fault() || slices.Contains(p.run.Blocked, *cause) ||
		slices.ContainsFunc(old.Conditions, func(c metav1.Condition) bool { return c.Reason == cause.Reason }) {
		return
	}
	reason := cause.Reason
	if reason == rayv1.ReasonInvalidSpec {
		reason = "InvalidRayServiceSpec"
	}
	p.run.Warn(ctx, reason, "%s", cause)
}

func (p *pass) setNotes(conditions diagnose.Conditions) {
	verdict := p.verdict
	if p.invalid != nil {
		verdict = reconcile.Verdict{}
	}
	if p.invalid == nil && p.active.cluster != nil && !p.activeFits && !p.upgrades() {
		verdict.Warnings = append(verdict.Warnings, validate.Note{
			Field:   "spec.upgradeStrategy.type",
			Message: fmt.Sprintf("under None, these edits do not reach the running cluster: %s; choose NewCluster to apply them", p.changedFields()),
		})
	}
	verdict.Show(conditions)
}
