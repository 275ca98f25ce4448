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

func (e *exam) service(ctx context.Context, s *rayv1.RayService) *Node {
	mark, node := len(e.findings), &Node{Ref: refTo(kindService, s), Health: Waiting, State: "not serving"}
	if elsewhere(node, s.Spec.ManagedBy) {
		return node
	}
	active, pending := s.Status.ActiveServiceStatus, s.Status.PendingServiceStatus
	for i := range e.clusters {
		c := &e.clusters[i].RayCluster
		if !metav1.IsControlledBy(c, s) {
			continue
		}
		child, role := e.cluster(ctx, c), "retiring"
		switch c.Name {
		case active.RayClusterName:
			role = "active"
		case pending.RayClusterName:
			role = "pending"
		}
		child.State = role + ", " + child.State
		node.Children = append(node.Children, child)
	}
	if n := int(s.Status.NumServeEndpoints); s.Spec.Suspend {
		node.Health, node.State = Idle, "suspended"
	} else if n > 0 {
		node.Health, node.State = Healthy, "serving on "+diagnose.Count(n, "endpoint")
	} else if diagnose.ReadyReason(s.Status.Conditions) == rayv1.ReasonNoProxy {
		node.Health, node.State = Healthy, "running without a Serve proxy"
	} else if ptr.Deref(s.Spec.RayClusterConfig.Suspend, false) {
		node.Health, node.State = Idle, "suspended"
	}
	if active.RayClusterName != "" && pending.RayClusterName != "" {
		node.State += ", upgrading"
	}
	if e.deleting(node, s) {
		return e.conclude(node, mark)
	}
	e.applications(node.Ref, active)
	e.applications(node.Ref, pending)
	e.conditions(ctx, node.Ref, s.Status.Conditions, mark)
	if node.Health == Waiting && len(e.findings) == mark && meta.FindStatusCondition(s.Status.Conditions, rayv1.ConditionReconciling) == nil {
		e.refusal(ctx, kindService, s, nil)
	}
	return e.conclude(node, mark)
}

// applications reads Serve's own verdicts, which either operator copies into status.
func (e *exam) applications(service Ref, side rayv1.ServeClusterStatus) {
	for _, name := range slices.Sorted(maps.Keys(side.ApplicationStatuses)) {
		app := side.ApplicationStatuses[name]
		if app.Status != "DEPLOY_FAILED" && app.Status != "UNHEALTHY" {
			continue
		}
		f := Finding{
			Severity: Fault, Reason: rayv1.ReasonServeFailed, Object: service,
			Message: fmt.Sprintf("Serve application %q is %s on RayCluster %s", name, app.Status, side.RayClusterName),
			Fix:     "Correct the application or its entry in serveConfigV2, or revert the edit.",
		}
		// A traceback has its cause last.
		for _, line := range lastLines(app.Message, 1) {
			f.Evidence = append(f.Evidence, "Serve: "+line)
		}
		for _, name := range slices.Sorted(maps.Keys(app.ServeDeploymentStatuses)) {
			if deployment := app.ServeDeploymentStatuses[name]; deployment.Status != "HEALTHY" {
				for _, line := range lastLines(deployment.Message, 1) {
					f.Evidence = append(f.Evidence, fmt.Sprintf("deployment %s is %s: %s", name, deployment.Status, line))
				}
			}
		}
		e.find(f, rayv1.ReasonNoEndpoints)
	}
}
