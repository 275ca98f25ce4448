package rayservice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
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
	if equality.Semantic.DeepEqual(old, status) {
		return nil
	}
	status.LastUpdateTime = &metav1.Time{Time: p.now}
	if err := p.client.PatchStatus(ctx, p.object, status); err != nil {
		return err
	}
	for _, note := range plan.notes {
		p.announce(ctx, corev1.EventTypeNormal, note.reason, note.text)
	}
	p.announceFault(ctx, old, status, cause)
	if plan.dropPending && p.pending.cluster != nil {
		p.remove(ctx, p.pending.cluster)
	}
	return nil
}

func (p *pass) firstCause(plan plan) *diagnose.Finding {
	var findings []diagnose.Finding
	for _, f := range []*diagnose.Finding{p.invalid, diagnose.First(p.blocked), plan.cause, p.routing} {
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
		p.announce(ctx, corev1.EventTypeWarning, "RayServiceInitializingTimeout", meta.FindStatusCondition(status.Conditions, rayv1.ConditionReady).Message)
	}
	if cause == nil || cause.Reason == "" || !cause.Fault() || slices.Contains(p.blocked, *cause) ||
		slices.ContainsFunc(old.Conditions, func(c metav1.Condition) bool { return c.Reason == cause.Reason }) {
		return
	}
	reason := cause.Reason
	if reason == rayv1.ReasonInvalidSpec {
		reason = "InvalidRayServiceSpec"
	}
	p.announce(ctx, corev1.EventTypeWarning, reason, cause.String())
}

func (p *pass) announce(ctx context.Context, kind, reason, note string) {
	children.Announce(ctx, p.events, p.object, kind, reason, note)
}

func (p *pass) setNotes(conditions diagnose.Conditions) {
	var unsupported, warnings []validate.Note
	if p.invalid == nil {
		unsupported, warnings = validate.ServiceUnsupported(p.service), validate.ServiceWarnings(p.service)
		warnings = append(warnings, validate.ServiceGangWarnings(p.service, p.options)...)
	}
	if p.invalid == nil && p.active.cluster != nil && !p.activeFits && !p.upgrades() {
		warnings = append(warnings, validate.Note{
			Field:   "spec.upgradeStrategy.type",
			Message: fmt.Sprintf("under None, these edits do not reach the running cluster: %s; choose NewCluster to apply them", p.changedFields()),
		})
	}
	conditions.Show(rayv1.ConditionFieldsSupported, false, diagnose.Notes(rayv1.ReasonNotImplemented, unsupported))
	conditions.Show(rayv1.ConditionSpecWarning, true, diagnose.Notes(rayv1.ConditionSpecWarning, warnings))
}
