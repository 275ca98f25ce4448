package rayservice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// buildStatus returns the status to store, and the cause of unfinished work that it gives. It is pure.
func buildStatus(seen *observation, next step, applied outcome) (*rayv1.RayServiceStatus, *diagnose.Finding) {
	old := &seen.service.Status
	status := &rayv1.RayServiceStatus{
		ObservedGeneration:   seen.service.Generation,
		ActiveServiceStatus:  next.activeStatus,
		PendingServiceStatus: next.pendingStatus,
		Conditions:           slices.Clone(old.Conditions),
		RecentRequests:       old.RecentRequests,
		LastUpdateTime:       old.LastUpdateTime,
	}
	if next.phase == serving {
		status.NumServeEndpoints = int32(seen.endpoints(next))
		if status.NumServeEndpoints > 0 || (seen.proxyless(&seen.active) && seen.reachable(&seen.active)) {
			status.ServiceStatus = rayv1.ServiceRunning
		}
	}
	cause := firstCause(seen.Refusal, diagnose.First(applied.blocked), next.cause, applied.routing)
	if cause != nil && !isKnown(cause) {
		if old.ObservedGeneration == status.ObservedGeneration && old.ServiceStatus == status.ServiceStatus {
			// An operator that has just started knows no better than the stored conditions.
			return status, cause
		}
		cause = deploying("asking Ray about the applications")
	}
	conditions := diagnose.ConditionsOf(seen.service, &status.Conditions, seen.now)
	seen.Show(conditions)
	takeover.Show(conditions, slices.Concat(seen.Deferred, applied.deferred))
	setProgress(conditions, seen, next, status, cause)
	showTrial(conditions, seen, status)
	return status, cause
}

// firstCause prefers a fault to ordinary progress, and either to a cause that is not known yet.
func firstCause(causes ...*diagnose.Finding) *diagnose.Finding {
	var known []diagnose.Finding
	for _, cause := range causes {
		if isKnown(cause) {
			known = append(known, *cause)
		}
	}
	return cmp.Or(diagnose.First(known), cmp.Or(causes...))
}

// endpoints counts the ready Pods that traffic can reach.
func (o *observation) endpoints(next step) int {
	incremental := rayspec.Incremental(o.service) && o.active.cluster != nil
	switch {
	case incremental && !next.abandonsPending:
		return o.active.count(isEndpoint) + o.pending.count(isEndpoint)
	case incremental || slices.ContainsFunc(o.services, takesTraffic):
		return o.active.count(isEndpoint)
	}
	return 0
}

func setProgress(conditions diagnose.Conditions, seen *observation, next step, status *rayv1.RayServiceStatus, cause *diagnose.Finding) {
	var rollback *diagnose.Finding
	switch {
	case seen.aborted() && next.pendingStatus.RayClusterName != "":
		rollback = because(rayv1.ReasonUpgradeAborted, "the upgrade to RayCluster "+seen.decided.Cluster+" has been given up")
	case next.rollingBack:
		rollback = because(rayv1.ReasonSpecChanged, "the spec no longer asks for RayCluster "+seen.pending.name)
	}
	conditions.Show(rayv1.ConditionRollbackInProgress, true, rollback)
	switch next.phase {
	case suspending, suspended:
		setSuspension(conditions, next.phase == suspended)
	case timedOut:
		setTimeout(conditions)
	case serving:
		if conditions.IsTrue(rayv1.ConditionServiceSuspended) {
			conditions.Set(rayv1.ConditionServiceSuspended, false, rayv1.ReasonResumed, "")
		}
		setReady(conditions, seen, status, cause)
		setUpgrade(conditions, status, cause)
	}
}

// setReady keeps KubeRay's meaning of Ready, which is that requests are served. Reconciling and
// Stalled say whether the spec is.
func setReady(conditions diagnose.Conditions, seen *observation, status *rayv1.RayServiceStatus, cause *diagnose.Finding) {
	var sentences []string
	was, reason := diagnose.ReadyReason(status.Conditions), rayv1.ReasonInitializing
	resumed := wasPaused(status.Conditions) && (cause == nil || cause.Reason != rayv1.ReasonSuspended)
	switch n := int(status.NumServeEndpoints); {
	case n > 0:
		reason, sentences = rayv1.ReasonServing, []string{"serving on " + diagnose.Count(n, "endpoint") + "."}
	case status.ServiceStatus == rayv1.ServiceRunning:
		reason, sentences = rayv1.ReasonNoProxy, []string{"running, with no Serve proxy to take requests."}
	case seen.Refusal != nil:
		reason = rayv1.ReasonValidationFailed
	case was == rayv1.ReasonServing || was == rayv1.ReasonNoProxy || was == rayv1.ReasonNoEndpoints:
		reason = rayv1.ReasonNoEndpoints
	case was != rayv1.ReasonInitializing || resumed:
		// The condition is made anew, since the initializing timeout counts from its transition time.
		meta.RemoveStatusCondition(conditions.List, rayv1.ConditionReady)
	}
	ready := status.ServiceStatus == rayv1.ServiceRunning
	if cause == nil && !ready {
		cause = because(rayv1.ReasonProxiesStarting, "waiting for the serve Service")
	}
	var reconciling, stalled *diagnose.Finding
	if cause != nil && cause.Final() {
		stalled = cause
	} else {
		reconciling = cause
	}
	if cause != nil {
		sentences = append(sentences, diagnose.ServiceBrief(*cause).String())
	} else if idle := seen.active.count(diagnose.ServeIdle); idle > 0 {
		sentences = append(sentences, diagnose.ServeIdleNote(idle)+".")
	}
	conditions.Set(rayv1.ConditionReady, ready, reason, strings.Join(sentences, " "))
	conditions.Show(rayv1.ConditionReconciling, true, reconciling)
	conditions.Show(rayv1.ConditionStalled, true, stalled)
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
	reason := rayv1.ReasonSuspendInProgress
	message := "the service is being suspended: waiting for its clusters and Services to go."
	progress := because(rayv1.ReasonSuspending, "the service is being suspended")
	switch {
	case done:
		reason, progress = rayv1.ReasonSuspendComplete, nil
		message = "the service is suspended. Set spec.suspend to false to start it afresh."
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
		message = fmt.Sprintf("the service did not serve within %s: %s. Delete it and create it again.",
			rayv1.AnnotationInitializingTimeout, diagnose.Quote(message))
	}
	conditions.Set(rayv1.ConditionReady, false, rayv1.ReasonInitializingTimeout, message)
	conditions.Set(rayv1.ConditionStalled, true, rayv1.ReasonInitializingTimeout, message)
	conditions.Show(rayv1.ConditionReconciling, true, nil)
}
