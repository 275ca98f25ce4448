package rayservice

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

const full int32 = 100

// settleTime lets a gateway apply new weights before the replicas behind the old ones go. The time of
// a move is stored in whole seconds, hence the one more.
const settleTime = shortestDrain + time.Second

// setCapacities follows a change of strategy. Only an incremental service has percentages, and they
// stay until its Gateway is gone, as the sign that it has one.
func (m *machine) setCapacities() {
	for _, status := range []*rayv1.ServeClusterStatus{&m.status.ActiveServiceStatus, &m.status.PendingServiceStatus} {
		switch {
		case rayspec.Incremental(m.service) && status.RayClusterName != "":
			traffic := int32(0)
			if status == &m.status.ActiveServiceStatus {
				traffic = full
			}
			if m.active.cluster == nil {
				status.TargetCapacity = new(full) // There is no other cluster to share with.
			}
			status.TargetCapacity, status.TrafficRoutedPercent = cmp.Or(status.TargetCapacity, new(full)), cmp.Or(status.TrafficRoutedPercent, &traffic)
		case m.routing == nil:
			status.TargetCapacity, status.TrafficRoutedPercent, status.LastTrafficMigratedTime = nil, nil, nil
		}
	}
}

// shiftTraffic takes one step of an incremental upgrade. A rollback is the same, with the roles
// swapped and without the pauses.
func (m *machine) shiftTraffic() {
	from, to := &m.active, &m.pending
	losing, gaining := &m.status.ActiveServiceStatus, &m.status.PendingServiceStatus
	options := m.service.Spec.UpgradeStrategy.ClusterUpgradeOptions
	beforeMove := time.Duration(options.IntervalSeconds) * time.Second
	beforeShrink := beforeMove
	m.rollingBack = !m.pendingFits
	if m.rollingBack {
		from, to, losing, gaining = to, from, gaining, losing
		beforeMove, beforeShrink = 0, min(beforeShrink, settleTime)
	}
	if m.fallBack() {
		return
	}
	m.createPending = !m.rollingBack && m.pending.cluster == nil
	traffic, capacity := *gaining.TrafficRoutedPercent, *gaining.TargetCapacity
	m.cause = &diagnose.Finding{Reason: rayv1.ReasonShiftingTraffic, Message: fmt.Sprintf(
		"RayCluster %s takes %d%% of the traffic, at %d%% of its capacity", to.name, traffic, capacity)}
	rested := func(pause time.Duration) bool {
		last := gaining.LastTrafficMigratedTime
		return last == nil || m.reached(last.Add(pause))
	}
	neverUsed, unhealthy := losing.LastTrafficMigratedTime == nil, m.health(to)
	switch {
	case m.rollingBack && traffic >= full && (*losing.TargetCapacity == 0 || neverUsed || m.outage(from) != nil):
		gaining.TargetCapacity, m.dropPending, m.rollingBack = new(full), neverUsed, false
		m.abandonPending()
	case !m.rollingBack && traffic < full && capacity > 0 && unhealthy == nil && !m.reachable(from):
		// The old cluster's share of the requests is failing already.
		gaining.TargetCapacity = new(full)
		m.moveTraffic(losing, gaining, full)
	case m.routing != nil && unhealthy != nil && unhealthy.Reason != "" && unhealthy.Fault():
		m.cause = unhealthy
	case m.routing != nil:
		m.cause = m.routing
	case capacity == 0:
		gaining.TargetCapacity = new(m.surge())
	case unhealthy != nil && (traffic < full || !m.rollingBack):
		m.cause = unhealthy
	case traffic >= full && *losing.TargetCapacity == 0:
		m.promote()
	case traffic < capacity:
		if rested(beforeMove) {
			m.moveTraffic(losing, gaining, min(traffic+options.StepSizePercent, capacity))
		}
	case capacity+*losing.TargetCapacity > full:
		if rested(beforeShrink) {
			losing.TargetCapacity = new(max(*losing.TargetCapacity-m.surge(), full-traffic))
		}
	case from.hasShrunk():
		gaining.TargetCapacity = new(min(capacity+m.surge(), full))
	}
}

// surge is maxSurgePercent. The spec need not be valid.
func (f *facts) surge() int32 {
	strategy := f.service.Spec.UpgradeStrategy
	if strategy == nil || strategy.ClusterUpgradeOptions == nil {
		return full
	}
	return max(1, min(ptr.Deref(strategy.ClusterUpgradeOptions.MaxSurgePercent, full), full))
}

// fallBack undoes an upgrade's steps if the pending cluster fails, and reports whether that is this
// step's work. The cluster keeps its first capacity, so that it can show when it has recovered.
func (m *machine) fallBack() bool {
	active, pending := &m.status.ActiveServiceStatus, &m.status.PendingServiceStatus
	hasTraffic := ptr.Deref(pending.TrafficRoutedPercent, 0) > 0
	if m.active.cluster == nil || m.pending.name == "" || (!hasTraffic && ptr.Deref(active.TargetCapacity, full) >= full) {
		return false
	}
	outage := m.outage(&m.pending)
	if outage == nil {
		return false
	}
	m.cause = m.explain(&m.pending, outage)
	active.TargetCapacity = new(full)
	if hasTraffic && !m.activeIsBetter() {
		return true
	}
	pending.TargetCapacity = new(min(ptr.Deref(pending.TargetCapacity, full), m.surge()))
	if hasTraffic {
		m.moveTraffic(pending, active, full)
		m.notes = append(m.notes, note{"ReturnedTraffic", fmt.Sprintf("RayCluster %s takes all the traffic again. %s", m.active.name, m.cause)})
	}
	return true
}

// activeIsBetter compares the active cluster with a pending one that has an outage. If both have
// one, traffic leaves only a cluster that has nothing to answer with.
func (m *machine) activeIsBetter() bool {
	lost := m.pending.down() || !m.reachable(&m.pending)
	return m.outage(&m.active) == nil || (lost && m.reachable(&m.active)) || (m.rollingBack && !m.reachable(&m.pending))
}

// onlyPendingServes reports whether the spec has moved on from both clusters, while the pending one
// alone answers requests. It is then the one to upgrade from.
func (f *facts) onlyPendingServes() bool {
	return !f.activeFits && !f.pendingFits && ptr.Deref(f.service.Status.PendingServiceStatus.TrafficRoutedPercent, 0) > 0 &&
		!f.reachable(&f.active) && f.outage(&f.pending) == nil
}

func (m *machine) moveTraffic(losing, gaining *rayv1.ServeClusterStatus, percent int32) {
	m.movesTraffic = true
	at := metav1.NewTime(m.now).Rfc3339Copy()
	gaining.TrafficRoutedPercent, gaining.LastTrafficMigratedTime = &percent, &at
	losing.TrafficRoutedPercent, losing.LastTrafficMigratedTime = new(full-percent), &at
}

// hasShrunk reports whether a cluster has given up the capacity that it was told to, or cannot be told.
func (s *side) hasShrunk() bool {
	if !s.headReady() || (s.word != nil && (s.word.silence != "" || s.order == nil || s.word.rejected == s.order.digest)) {
		return true
	}
	if !s.obeys() || s.word.status == nil {
		return false
	}
	for _, app := range s.word.status.Apps {
		for _, d := range app.Deployments {
			if d.Running > d.Target {
				return false
			}
		}
	}
	return true
}
