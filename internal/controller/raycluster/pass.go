package raycluster

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// pass is one reconcile of one cluster.
type pass struct {
	*reconciler
	object  *apiclient.RayCluster
	cluster *rayv1.RayCluster
	memory  *memory
	options desired.Options
	now     time.Time
	// deferredMode is the autoscaler that the cluster asks for, while its head runs the other one.
	deferredMode string

	outcome
	// due is when the next pass is needed even if no event comes.
	due time.Time
}

// outcome is what applying a plan found.
type outcome struct {
	headService *corev1.Service
	blocked     []diagnose.Finding
	// replicaFailure is the first blocked create or delete of a Pod, under KubeRay's reason.
	replicaFailure *diagnose.Finding
	// refusedGroups holds why a worker group's Pods cannot be created.
	refusedGroups map[string]diagnose.Finding
	// rbacFailure is why the sidecar lacks its ServiceAccount, Role or RoleBinding.
	rbacFailure *diagnose.Finding
	// resizeRefusal is why that Role lacks the rules for resizing Pods.
	resizeRefusal *diagnose.Finding
}

// apply returns no error: a failed step becomes a finding, and is tried again with back-off.
func (p *pass) apply(ctx context.Context, plan plan, seen observed) {
	p.keepAbandoned(ctx, seen.abandoned)
	if !seen.refused {
		p.adoptPods(ctx, seen)
	}
	podsMayStart := !seen.refused && p.keepChildren(ctx, seen)
	if plan.stamp != nil {
		p.stampHead(ctx, plan.stamp)
	}
	p.removePods(ctx, plan.remove)
	if podsMayStart && seen.strangerHead == nil {
		p.createPods(ctx, plan.create, seen)
	}
}

// try runs a step that can be refused. failure is the reason of ReplicaFailure, for steps on Pods.
func (p *pass) try(ctx context.Context, step, failure string, do func() *diagnose.Finding) (blocked bool) {
	finding, news := p.memory.retries.Try(step, p.now, do)
	if finding == nil {
		return false
	}
	p.blocked = append(p.blocked, *finding)
	if failure != "" && p.replicaFailure == nil {
		p.replicaFailure = &diagnose.Finding{Reason: failure, Message: finding.Message, Fix: finding.Fix}
	}
	if news && ctx.Err() == nil {
		p.warn(ctx, cmp.Or(failure, finding.Reason), *finding)
	}
	return true
}

func (p *pass) wakeAt(due time.Time) { p.due = children.Earliest(p.due, due) }
