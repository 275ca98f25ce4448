package rayservice

import (
	"cmp"
	"fmt"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// step is the next state of the roles. It is only stored: the next pass acts on it.
type step struct {
	phase phase
	// activeStatus and pendingStatus say which cluster has each role, with how much traffic and capacity.
	activeStatus, pendingStatus rayv1.ServeClusterStatus
	// cause is what is unfinished, or nil. See awaitingRay for one without a reason.
	cause       *diagnose.Finding
	rollingBack bool
	// due is when the step after this one may be taken, or the zero time.
	due time.Time
	// events are written once the step is stored.
	events []event

	// movesTraffic means that the step sends requests from one cluster to the other.
	movesTraffic bool
	// createsPending means that the stored status names a pending cluster that is wanted, and does not exist.
	createsPending bool
	// abandonsPending means that the pending cluster loses its role. With skipsDrain it is then deleted at once.
	abandonsPending, skipsDrain bool
}

// event is a Kubernetes event on the service.
type event struct{ reason, message string }

// rollout builds one step. Its methods write to the step alone.
type rollout struct {
	*observation
	applied outcome
	step
}

// nextStep decides the roles. It is pure. applied says what of the stored status is not in effect yet.
func nextStep(seen *observation, applied outcome) step {
	r := &rollout{observation: seen, applied: applied, step: step{phase: seen.currentPhase()}}
	if r.phase == suspended || r.phase == timedOut {
		return r.step
	}
	r.activeStatus = *seen.service.Status.ActiveServiceStatus.DeepCopy()
	r.pendingStatus = *seen.service.Status.PendingServiceStatus.DeepCopy()
	if r.phase == serving {
		r.due = seen.initializingDeadline()
		r.serve()
	}
	return r.step
}

func (r *rollout) serve() {
	r.active.describe(&r.activeStatus)
	r.pending.describe(&r.pendingStatus)
	if r.active.cluster == nil {
		r.activeStatus = rayv1.ServeClusterStatus{}
	}
	if r.Refusal != nil {
		r.fallBack()
		r.cause = r.Refusal
		return
	}
	r.setPercentages()
	switch {
	case r.paused():
		r.waitForResume()
	case r.onlyPendingServes():
		r.promoteIfHealthy()
	case r.pending.name == "":
		r.keepOrReplaceActive()
	case r.active.cluster != nil && rayspec.Incremental(r.service):
		r.shiftTraffic()
	case !r.pendingWanted() || (r.active.cluster != nil && !r.mayUpgrade()):
		r.skipsDrain = !r.returning()
		r.abandonPending()
	default:
		r.createsPending = r.pending.cluster == nil
		r.cause = cmp.Or(r.health(&r.pending), r.held())
		if r.cause == nil {
			r.promote()
		}
	}
	r.explainKueuesGate()
}

// explainKueuesGate names the way out of an upgrade that would wait for ever: of an elastic service, Kueue lets
// only one head be scheduled.
func (r *rollout) explainKueuesGate() {
	gated := r.cause != nil && r.cause.Reason == rayv1.ReasonSchedulingGated
	if gated && r.active.cluster != nil && r.pending.cluster != nil && rayspec.InKueue(r.service) {
		cause := *r.cause
		cause.Fix = "Kueue admits one cluster for a service, so this one cannot start beside the old. Revert the edit, " +
			"or accept an outage: set spec.suspend to true, and to false again once the clusters have gone."
		r.cause = &cause
	}
}

// waitForResume changes no roles, since the spec may change again before it is resumed. A new service
// gets its cluster all the same, suspended, as under KubeRay.
func (r *rollout) waitForResume() {
	if r.active.cluster == nil && r.pending.name == "" {
		r.startPending()
	}
	r.createsPending = r.active.cluster == nil && r.pending.name != "" && r.pending.cluster == nil
	r.cause = &diagnose.Finding{
		Reason: rayv1.ReasonSuspended, Message: "its clusters are suspended",
		Fix: "They start when spec.rayClusterConfig.suspend is false, which a queue such as Kueue sets on admission.",
	}
}

// keepOrReplaceActive is the step of a service that has no pending cluster.
func (r *rollout) keepOrReplaceActive() {
	switch {
	case r.aborted() && r.decided.Cluster == r.active.name:
		r.namePending(r.previous.name)
		r.cause = r.goingBack(r.previous.name)
	case r.aborted() && r.applied.routing != nil:
		r.cause = r.applied.routing // Stalled has to mean that the traffic is back.
	case r.aborted():
		r.cause = r.abortCause()
	case r.active.cluster != nil && r.follows(&r.active):
		r.cause = cmp.Or(r.health(&r.active), r.trialCause())
	default:
		r.startPending()
	}
}

// startPending chooses the cluster for the spec: a retiring one that fits it, or else a new one.
func (r *rollout) startPending() {
	if name := r.reusable(); name != "" {
		r.namePending(name)
		r.cause = r.goingBack(name)
		r.note("UpgradeReverted", "going back to RayCluster %s, which still runs and fits the spec", name)
		return
	}
	name := r.service.Name + "-" + r.suffix
	r.namePending(name)
	r.cause = because(rayv1.ReasonStarting, "waiting for RayCluster "+name)
	if r.active.cluster != nil {
		r.note("UpgradeStarted", "starting RayCluster %s, since these fields changed: %s", name, r.changedFields())
	}
}

// namePending gives a cluster the role. If it does not exist, it is created once that is stored.
func (r *rollout) namePending(name string) {
	r.pendingStatus = rayv1.ServeClusterStatus{RayClusterName: name}
	if rayspec.Incremental(r.service) {
		capacity := int32(0)
		if r.active.cluster == nil {
			capacity = full
		}
		r.pendingStatus.TargetCapacity, r.pendingStatus.TrafficRoutedPercent = &capacity, new(int32(0))
	}
}

// abandonPending takes the pending cluster's role away, and goes on as a service without one.
func (r *rollout) abandonPending() {
	unwanted := fmt.Sprintf("RayCluster %s is no longer wanted", r.pending.name)
	if r.applied.unmarked {
		r.cause = because(rayv1.ReasonTerminating, unwanted)
		return
	}
	r.abandonsPending = true
	r.pendingStatus = rayv1.ServeClusterStatus{}
	if !r.aborted() {
		r.note("UpgradeAbandoned", "%s: the spec has changed again", unwanted)
	}
	r.keepOrReplaceActive()
}

func (r *rollout) promoteIfHealthy() {
	r.cause = r.health(&r.pending)
	if r.cause == nil {
		r.promote()
	}
}

func (r *rollout) promote() {
	r.movesTraffic = r.active.cluster != nil
	r.activeStatus, r.pendingStatus = r.pendingStatus, rayv1.ServeClusterStatus{}
	if rayspec.Incremental(r.service) {
		r.activeStatus.TargetCapacity, r.activeStatus.TrafficRoutedPercent = new(full), new(full)
	}
	r.cause = because(rayv1.ReasonShiftingTraffic, "moving traffic to RayCluster "+r.pending.name)
	r.note("SwitchedTraffic", "RayCluster %s serves, and takes the traffic", r.pending.name)
}

func (r *rollout) note(reason, format string, args ...any) {
	r.events = append(r.events, event{reason, fmt.Sprintf(format, args...)})
}

// describe copies what is known of a cluster into its status.
func (c *clusterState) describe(status *rayv1.ServeClusterStatus) {
	if c.cluster == nil {
		return
	}
	status.RayClusterStatus = *c.cluster.Status.DeepCopy()
	if c.serveStatus() == nil {
		return
	}
	status.ApplicationStatuses = map[string]rayv1.ApplicationStatus{}
	for name, app := range c.serveStatus().Apps {
		deployments := map[string]rayv1.ServeDeploymentStatus{}
		for name, d := range app.Deployments {
			deployments[name] = rayv1.ServeDeploymentStatus{Status: d.Status, Message: d.Message}
		}
		status.ApplicationStatuses[name] = rayv1.ApplicationStatus{
			Status: app.Status, Message: app.Message, ServeDeploymentStatuses: deployments,
		}
	}
}
