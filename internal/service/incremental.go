package service

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/desired"
	"github.com/raykeeper/raykeeper/internal/diagnose"
)

const full int32 = 100

// setCapacities follows a change of strategy. Only an incremental service has percentages, and they
// stay until its Gateway is gone, as the sign that it has one.
func (m *machine) setCapacities() {
	for _, status := range []*rayv1.ServeClusterStatus{&m.status.ActiveServiceStatus, &m.status.PendingServiceStatus} {
		switch {
		case desired.Incremental(m.service) && status.RayClusterName != "":
			traffic := int32(0)
			if status == &m.status.ActiveServiceStatus {
				traffic = full
			}
			status.TargetCapacity, status.TrafficRoutedPercent = cmp.Or(status.TargetCapacity, new(full)), cmp.Or(status.TrafficRoutedPercent, &traffic)
		case m.routing == nil:
			status.TargetCapacity, status.TrafficRoutedPercent, status.LastTrafficMigratedTime = nil, nil, nil
		}
	}
}

// shiftTraffic takes one step of an incremental upgrade. A rollback is the same, with the roles swapped.
func (m *machine) shiftTraffic() {
	from, to := &m.active, &m.pending
	losing, gaining := &m.status.ActiveServiceStatus, &m.status.PendingServiceStatus
	if m.rollingBack = !m.pendingFits; m.rollingBack {
		from, to, losing, gaining = to, from, gaining, losing
	}
	m.createPending = !m.rollingBack && m.pending.cluster == nil
	m.cause = &diagnose.Finding{Reason: rayv1.ReasonShiftingTraffic, Message: fmt.Sprintf(
		"RayCluster %s takes %d%% of the traffic, at %d%% of its capacity", to.name, *gaining.TrafficRoutedPercent, *gaining.TargetCapacity)}
	options := m.service.Spec.UpgradeStrategy.ClusterUpgradeOptions
	surge := ptr.Deref(options.MaxSurgePercent, full)
	rested := func() bool {
		last := gaining.LastTrafficMigratedTime
		return last == nil || m.reached(last.Add(time.Duration(options.IntervalSeconds)*time.Second))
	}
	traffic, capacity := *gaining.TrafficRoutedPercent, *gaining.TargetCapacity
	switch {
	case m.rollingBack && traffic >= full && (*losing.TargetCapacity == 0 || losing.LastTrafficMigratedTime == nil || !from.headReady()):
		gaining.TargetCapacity, m.dropPending, m.rollingBack = new(full), losing.LastTrafficMigratedTime == nil, false
		m.abandonPending()
	case m.rollingBack && !from.headReady():
		// Its share of the requests is failing already.
		gaining.TargetCapacity = new(full)
		m.moveTraffic(losing, gaining, full)
	case m.routing != nil:
		m.cause = m.routing
	case traffic >= full && *losing.TargetCapacity == 0:
		m.promote()
	case traffic < capacity:
		if cause := m.health(to); cause != nil {
			m.cause = cause
		} else if rested() {
			m.moveTraffic(losing, gaining, min(traffic+options.StepSizePercent, capacity))
		}
	case capacity+*losing.TargetCapacity > full:
		if rested() {
			losing.TargetCapacity = new(max(*losing.TargetCapacity-surge, full-traffic))
		}
	case capacity == 0 || from.hasShrunk():
		gaining.TargetCapacity = new(min(capacity+surge, full))
	}
}

func (m *machine) moveTraffic(losing, gaining *rayv1.ServeClusterStatus, percent int32) {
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
