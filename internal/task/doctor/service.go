package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

func (e *exam) service(ctx context.Context, node *Node, s *rayv1.RayService, mark int) {
	node.Ref, node.State = refTo(kindService, s), "not serving"
	if managedElsewhere(node, s.Spec.ManagedBy) {
		return
	}
	active, pending := s.Status.ActiveServiceStatus, s.Status.PendingServiceStatus
	for _, c := range e.clusters {
		if !metav1.IsControlledBy(c, s) {
			continue
		}
		child, role := e.visit(ctx, c), "retiring"
		switch c.Name {
		case active.RayClusterName:
			role = "active"
		case pending.RayClusterName:
			role = "pending"
		}
		child.State = role + ", " + child.State
		node.Children = append(node.Children, child)
	}
	switch endpoints := int(s.Status.NumServeEndpoints); {
	case s.Spec.Suspend:
		node.Health, node.State = Idle, "suspended"
	case endpoints > 0:
		node.Health, node.State = Healthy, "serving on "+diagnose.Count(endpoints, "endpoint")
	case diagnose.ReadyReason(s.Status.Conditions) == rayv1.ReasonNoProxy:
		node.Health, node.State = Healthy, "running without a Serve proxy"
	case ptr.Deref(s.Spec.RayClusterConfig.Suspend, false):
		node.Health, node.State = Idle, "suspended"
	}
	if active.RayClusterName != "" && pending.RayClusterName != "" {
		node.State += ", upgrading"
	}
	if e.deleting(node, s) {
		return
	}
	e.applications(node.Ref, active)
	e.applications(node.Ref, pending)
	e.conditions(ctx, node.Ref, s.Status.Conditions, mark)
	e.awaitedPromotion(node.Ref, s.Status.Conditions)
	unexplained := len(e.findings) == mark && meta.FindStatusCondition(s.Status.Conditions, rayv1.ConditionReconciling) == nil
	if node.Health == Waiting && unexplained {
		e.refusal(ctx, kindService, s, nil)
	}
}

// awaitedPromotion warns of an upgrade that is no fault, but may wait for ever unless somebody acts.
func (e *exam) awaitedPromotion(service Ref, conditions []metav1.Condition) {
	busy := diagnose.FirstTrue(conditions, rayv1.ConditionReconciling)
	waits := []string{rayv1.ReasonUpgradeHeld, rayv1.ReasonUpgradePaused, rayv1.ReasonTooFewRequests}
	if busy == nil || !slices.Contains(waits, busy.Reason) {
		return
	}
	message, fix := splitFix(busy.Message)
	f := fault(service, busy.Reason, message, fix)
	f.Severity = Warning
	e.find(f)
}

// applications reads Serve's own verdicts, which either operator copies into status.
func (e *exam) applications(service Ref, side rayv1.ServeClusterStatus) {
	for _, name := range slices.Sorted(maps.Keys(side.ApplicationStatuses)) {
		app := side.ApplicationStatuses[name]
		if app.Status != "DEPLOY_FAILED" && app.Status != "UNHEALTHY" {
			continue
		}
		f := fault(service, rayv1.ReasonServeFailed,
			fmt.Sprintf("Serve application %q is %s on RayCluster %s", name, app.Status, side.RayClusterName),
			"Correct the application or its entry in serveConfigV2, or revert the edit.")
		// A traceback has its cause last.
		f.Evidence = lastLines("Serve: ", app.Message, 1)
		for _, name := range slices.Sorted(maps.Keys(app.ServeDeploymentStatuses)) {
			if deployment := app.ServeDeploymentStatuses[name]; deployment.Status != "HEALTHY" {
				prefix := fmt.Sprintf("deployment %s is %s: ", name, deployment.Status)
				f.Evidence = append(f.Evidence, lastLines(prefix, deployment.Message, 1)...)
			}
		}
		e.find(f, rayv1.ReasonNoEndpoints)
	}
}
