package rayservice

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

func (p *pass) setConditions(conditions diagnose.Conditions, plan plan, cause *diagnose.Finding) {
	p.setNotes(conditions)
	takeover.Show(conditions, p.deferred)
	var rollback *diagnose.Finding
	if plan.rollingBack {
		rollback = &diagnose.Finding{Reason: rayv1.ReasonSpecChanged, Message: "the spec no longer asks for RayCluster " + p.pending.name}
	}
	conditions.Show(rayv1.ConditionRollbackInProgress, true, rollback)
	switch plan.phase {
	case suspending, suspended:
		setSuspension(conditions, plan.phase == suspended)
	case timedOut:
		setTimeout(conditions)
	case serving:
		if conditions.IsTrue(rayv1.ConditionServiceSuspended) {
			conditions.Set(rayv1.ConditionServiceSuspended, false, rayv1.ReasonResumed, "")
		}
		p.setReady(conditions, plan.status, cause)
		setUpgrade(conditions, plan.status, cause)
	}
}

// setReady keeps KubeRay's meaning of Ready, which is that requests are served. Reconciling and
// Stalled say whether the spec is.
func (p *pass) setReady(conditions diagnose.Conditions, status *rayv1.RayServiceStatus, cause *diagnose.Finding) {
	var sentences []string
	was, reason := diagnose.ReadyReason(status.Conditions), rayv1.ReasonInitializing
	switch n := int(status.NumServeEndpoints); {
	case n > 0:
		reason, sentences = rayv1.ReasonServing, []string{"serving on " + diagnose.Count(n, "endpoint") + "."}
	case status.ServiceStatus == rayv1.ServiceRunning:
		reason, sentences = rayv1.ReasonNoProxy, []string{"running, with no Serve proxy to take requests."}
	case p.invalid != nil:
		reason = rayv1.ReasonValidationFailed
	case was == rayv1.ReasonServing || was == rayv1.ReasonNoProxy || was == rayv1.ReasonNoEndpoints:
		reason = rayv1.ReasonNoEndpoints
	case was != rayv1.ReasonInitializing, wasSuspended(status.Conditions) && (cause == nil || cause.Reason != rayv1.ReasonSuspended):
		meta.RemoveStatusCondition(conditions.List, rayv1.ConditionReady) // The initializing timeout counts from here.
	}
	ready := status.ServiceStatus == rayv1.ServiceRunning
	if cause == nil && !ready {
		cause = &diagnose.Finding{Reason: rayv1.ReasonProxiesStarting, Message: "waiting for the serve Service"}
	}
	var reconciling, stalled *diagnose.Finding
	if cause != nil && cause.Final() {
		stalled = cause
	} else {
		reconciling = cause
	}
	if cause != nil {
		sentences = append(sentences, diagnose.ServiceBrief(*cause).String())
	} else if idle := p.active.count(diagnose.ServeIdle); idle > 0 {
		sentences = append(sentences, diagnose.ServeIdleNote(idle)+".")
	}
	conditions.Set(rayv1.ConditionReady, ready, reason, strings.Join(sentences, " "))
	conditions.Show(rayv1.ConditionReconciling, true, reconciling)
	conditions.Show(rayv1.ConditionStalled, true, stalled)
}

// wasSuspended reports whether the conditions show a service that waits for its cluster to be resumed.
func wasSuspended(conditions []metav1.Condition) bool {
	busy := meta.FindStatusCondition(conditions, rayv1.ConditionReconciling)
	return busy != nil && busy.Reason == rayv1.ReasonSuspended
}

func setUpgrade(conditions diagnose.Conditions, status *rayv1.RayServiceStatus, cause *diagnose.Finding) {
	const kind = rayv1.ConditionUpgradeInProgress
	switch active, pending := status.ActiveServiceStatus.RayClusterName, status.PendingServiceStatus.RayClusterName; {
	case active != "" && pending != "":
		message := fmt.Sprintf("from RayCluster %s to %s.", active, pending)
		if cause != nil {
			message += " " + cause.String()
		}
		conditions.Set(kind, true, rayv1.ReasonBothClusters, message)
	case active != "":
		conditions.Set(kind, false, rayv1.ReasonNoPendingCluster, "")
	case diagnose.ReadyReason(status.Conditions) == rayv1.ReasonNoEndpoints:
		conditions.SetStatus(kind, metav1.ConditionUnknown, rayv1.ReasonNoActiveCluster, "the active cluster is gone")
	default:
		conditions.Set(kind, false, rayv1.ReasonInitializing, "")
	}
}

func setSuspension(conditions diagnose.Conditions, done bool) {
	reason, message := rayv1.ReasonSuspendInProgress, "the service is being suspended: waiting for its clusters and Services to go."
	progress := &diagnose.Finding{Reason: rayv1.ReasonSuspending, Message: "the service is being suspended"}
	switch {
	case done:
		reason, message, progress = rayv1.ReasonSuspendComplete, "the service is suspended. Set spec.suspend to false to start it afresh.", nil
		conditions.Set(rayv1.ConditionServiceSuspending, false, reason, "")
		conditions.Set(rayv1.ConditionServiceSuspended, true, reason, "")
	case conditions.IsTrue(rayv1.ConditionServiceSuspending):
		conditions.Set(rayv1.ConditionServiceSuspending, true, reason, "")
	default:
		conditions.Set(rayv1.ConditionServiceSuspending, true, rayv1.ReasonSuspendRequested, "")
	}
	conditions.Set(rayv1.ConditionReady, false, reason, message)
	conditions.Set(rayv1.ConditionUpgradeInProgress, false, reason, "")
	conditions.Show(rayv1.ConditionReconciling, true, progress)
	conditions.Show(rayv1.ConditionStalled, true, nil)
}

func setTimeout(conditions diagnose.Conditions) {
	ready := meta.FindStatusCondition(*conditions.List, rayv1.ConditionReady)
	message := ready.Message
	if ready.Reason != rayv1.ReasonInitializingTimeout {
		message = fmt.Sprintf("the service did not serve within %s: %s. Delete it and create it again.", rayv1.AnnotationInitializingTimeout, diagnose.Quote(message))
	}
	conditions.Set(rayv1.ConditionReady, false, rayv1.ReasonInitializingTimeout, message)
	conditions.Set(rayv1.ConditionStalled, true, rayv1.ReasonInitializingTimeout, message)
	conditions.Show(rayv1.ConditionReconciling, true, nil)
}
