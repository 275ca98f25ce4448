package rayservice

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// shownFields is how many fields an event names as the cause of an upgrade.
const shownFields = 8

// phase is what a service as a whole is doing.
type phase int

const (
	serving phase = iota
	suspending
	suspended
	timedOut
)

// plan is the result of a step. A change of roles is only stored: the next pass acts on it.
type plan struct {
	phase  phase
	status *rayv1.RayServiceStatus
	// cause is what is unfinished, or nil. One without a reason means that Ray has yet to be heard.
	cause       *diagnose.Finding
	rollingBack bool
	due         time.Time
	// movesTraffic means that status sends requests from one cluster to the other.
	movesTraffic bool

	createPending, removeAll bool
	// dropPending deletes the pending cluster, and notes are announced, once the status is stored.
	dropPending bool
	notes       []note
}

type note struct{ reason, text string }

// machine runs one step. It is pure.
type machine struct {
	*facts
	plan
}

func step(f *facts) plan {
	m := &machine{facts: f, plan: plan{status: f.service.Status.DeepCopy()}}
	m.phase = f.currentPhase()
	switch m.phase {
	case suspending, suspended:
		// Suspending is stored before anything goes, so that it completes whatever happens next.
		m.removeAll = meta.IsStatusConditionTrue(m.status.Conditions, rayv1.ConditionServiceSuspending)
	case timedOut:
		m.removeAll = diagnose.ReadyReason(m.status.Conditions) == rayv1.ReasonInitializingTimeout
	case serving:
		m.due = f.initializingDeadline()
		m.serve()
	}
	if m.phase == suspended || m.phase == timedOut {
		m.status.ActiveServiceStatus, m.status.PendingServiceStatus = rayv1.ServeClusterStatus{}, rayv1.ServeClusterStatus{}
	}
	return m.plan
}

func (f *facts) currentPhase() phase {
	status, deadline := &f.service.Status, f.initializingDeadline()
	stopping := f.service.Spec.Suspend || meta.IsStatusConditionTrue(status.Conditions, rayv1.ConditionServiceSuspending)
	switch {
	case diagnose.ReadyReason(status.Conditions) == rayv1.ReasonInitializingTimeout:
		return timedOut
	case stopping && f.children > 0:
		return suspending
	case stopping:
		return suspended
	case !deadline.IsZero() && !f.now.Before(deadline):
		return timedOut
	}
	return serving
}

func (f *facts) initializingDeadline() time.Time {
	ready, limit := meta.FindStatusCondition(f.service.Status.Conditions, rayv1.ConditionReady), validate.InitializingTimeout(f.service)
	if limit == 0 || ready == nil || ready.Reason != rayv1.ReasonInitializing || f.active.cluster != nil {
		return time.Time{}
	}
	if f.paused() || wasSuspended(f.service.Status.Conditions) {
		return time.Time{} // Time in a queue does not count.
	}
	return ready.LastTransitionTime.Add(limit)
}

func (m *machine) serve() {
	active, pending := &m.status.ActiveServiceStatus, &m.status.PendingServiceStatus
	m.active.describe(active)
	m.pending.describe(pending)
	if m.active.cluster == nil {
		*active = rayv1.ServeClusterStatus{}
	}
	if m.invalid != nil {
		m.fallBack()
		m.cause = m.invalid
		return
	}
	m.setCapacities()
	switch {
	case m.paused():
		m.waitForResume()
	case m.onlyPendingServes():
		m.promoteIfHealthy()
	case m.pending.name == "" && m.active.cluster != nil && m.follows(&m.active):
		m.cause = m.health(&m.active)
	case m.pending.name == "":
		m.startPending()
	case m.active.cluster != nil && rayspec.Incremental(m.service):
		m.shiftTraffic()
	case !m.pendingFits || (m.active.cluster != nil && !m.upgrades()):
		m.dropPending = true
		m.abandonPending()
	default:
		m.createPending = m.pending.cluster == nil
		m.promoteIfHealthy()
	}
}

// waitForResume changes no roles: what the spec is once it may run decides them. A new service gets
// its cluster all the same, suspended, as under KubeRay.
func (m *machine) waitForResume() {
	if m.active.cluster == nil && m.pending.name == "" {
		m.startPending()
	}
	m.createPending = m.active.cluster == nil && m.pending.name != "" && m.pending.cluster == nil
	m.cause = &diagnose.Finding{
		Reason: rayv1.ReasonSuspended, Message: "its clusters are suspended",
		Fix: "They start when spec.rayClusterConfig.suspend is false, which a queue such as Kueue sets on admission.",
	}
}

// startPending fixes the name of a new cluster. It is created once that is stored.
func (m *machine) startPending() {
	name := m.service.Name + "-" + m.suffix
	m.status.PendingServiceStatus = rayv1.ServeClusterStatus{RayClusterName: name}
	m.cause = &diagnose.Finding{Reason: rayv1.ReasonStarting, Message: "waiting for RayCluster " + name}
	if rayspec.Incremental(m.service) {
		capacity := int32(0)
		if m.active.cluster == nil {
			capacity = full
		}
		m.status.PendingServiceStatus.TargetCapacity, m.status.PendingServiceStatus.TrafficRoutedPercent = &capacity, new(int32(0))
	}
	if m.active.cluster != nil {
		m.notes = append(m.notes, note{"UpgradeStarted", fmt.Sprintf("starting RayCluster %s, since these fields changed: %s", name, m.changedFields())})
	}
}

func (f *facts) changedFields() string {
	fields := desired.UpgradeFields(&f.active.cluster.Spec, &f.service.Spec.RayClusterConfig)
	for _, key := range f.proxyChanges(&f.active) {
		fields = append(fields, key+" in serveConfigV2")
	}
	if more := len(fields) - shownFields; more > 0 {
		fields = append(fields[:shownFields], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(fields, ", ")
}

func (m *machine) abandonPending() {
	m.status.PendingServiceStatus = rayv1.ServeClusterStatus{}
	m.cause = &diagnose.Finding{Reason: rayv1.ReasonTerminating, Message: fmt.Sprintf("RayCluster %s is no longer wanted", m.pending.name)}
	m.notes = append(m.notes, note{"UpgradeAbandoned", m.cause.Message + ": the spec has changed again"})
}

func (m *machine) promoteIfHealthy() {
	m.cause = m.health(&m.pending)
	if m.cause == nil {
		m.promote()
	}
}

func (m *machine) promote() {
	m.movesTraffic = m.active.cluster != nil
	m.status.ActiveServiceStatus, m.status.PendingServiceStatus = m.status.PendingServiceStatus, rayv1.ServeClusterStatus{}
	if active := &m.status.ActiveServiceStatus; rayspec.Incremental(m.service) {
		active.TargetCapacity, active.TrafficRoutedPercent = new(full), new(full)
	}
	m.cause = &diagnose.Finding{Reason: rayv1.ReasonShiftingTraffic, Message: "moving traffic to RayCluster " + m.pending.name}
	m.notes = append(m.notes, note{"SwitchedTraffic", fmt.Sprintf("RayCluster %s serves, and takes the traffic", m.pending.name)})
}

// reached reports whether the time has come, and if not, asks to be woken then.
func (m *machine) reached(due time.Time) bool {
	if m.now.Before(due) {
		m.due = reconcile.Earliest(m.due, due)
		return false
	}
	return true
}

// describe copies what is known of a cluster into its status.
func (s *side) describe(status *rayv1.ServeClusterStatus) {
	if s.cluster == nil {
		return
	}
	status.RayClusterStatus = *s.cluster.Status.DeepCopy()
	if s.word == nil || s.word.status == nil {
		return
	}
	status.ApplicationStatuses = map[string]rayv1.ApplicationStatus{}
	for name, app := range s.word.status.Apps {
		deployments := map[string]rayv1.ServeDeploymentStatus{}
		for name, d := range app.Deployments {
			deployments[name] = rayv1.ServeDeploymentStatus{Status: d.Status, Message: d.Message}
		}
		status.ApplicationStatuses[name] = rayv1.ApplicationStatus{Status: app.Status, Message: app.Message, ServeDeploymentStatuses: deployments}
	}
}
