package raycluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// progressInterval spaces out the status writes that only count Pods as they start.
const progressInterval = time.Second

// report stores the status if it changed, and then announces what is new in it.
func (p *pass) report(ctx context.Context, plan plan) error {
	seen := p.observe()
	cause := p.explain(ctx, plan.phase, seen)
	health := p.syncAutoscaler(plan.phase, seen)
	old, status := &p.cluster.Status, p.status(plan.phase, seen, cause, health)
	if equality.Semantic.DeepEqual(old, status) {
		return nil
	}
	if due := p.memory.reported.Add(progressInterval); mereProgress(old, status) && p.now.Before(due) {
		p.wakeAt(due)
		return nil
	}
	status.LastUpdateTime = &metav1.Time{Time: p.now}
	if err := p.client.PatchStatus(ctx, p.object, status); apiclient.Overtaken(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("storing the status: %w", err)
	}
	p.memory.reported = p.clock.Now()
	lost := lossNews(old, status)
	if lost != nil {
		p.event(ctx, corev1.EventTypeWarning, lost.Reason, "%s", lost.Message)
	}
	announced := cause != nil && (slices.Contains(p.blocked, *cause) || (lost != nil && lost.Reason == cause.Reason))
	if cause != nil && cause.Fault() && diagnose.ReadyReason(old.Conditions) != cause.Reason && !announced {
		p.warn(ctx, cause.Reason, *cause)
	}
	if f := autoscalerNews(old, health); f != nil && !slices.Contains(p.blocked, *f) && (cause == nil || cause.Reason != f.Reason) {
		p.warn(ctx, f.Reason, *f)
	}
	for kind, f := range map[string]*diagnose.Finding{
		rayv1.ConditionFieldsSupported: p.memory.verdict.unsupported, rayv1.ConditionSpecWarning: p.memory.verdict.warnings,
	} {
		if f != nil && !p.refusedFor(f) && meta.FindStatusCondition(old.Conditions, kind) == nil {
			p.warn(ctx, f.Reason, *f)
		}
	}
	return nil
}

func (p *pass) refusedFor(f *diagnose.Finding) bool {
	return p.memory.verdict.refusal != nil && p.memory.verdict.refusal.Reason == f.Reason
}

// mereProgress reports whether a cluster was starting, or new, and still is starting.
func mereProgress(old, status *rayv1.RayClusterStatus) bool {
	if diagnose.ReadyReason(status.Conditions) != rayv1.ReasonStarting || lossNews(old, status) != nil {
		return false
	}
	return len(old.Conditions) == 0 || (diagnose.ReadyReason(old.Conditions) == rayv1.ReasonStarting && old.ObservedGeneration == status.ObservedGeneration)
}
