package rayservice

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// full is all of the traffic or of the capacity, in percent.
const full int32 = 100

// settleTime lets a gateway apply new weights before the replicas behind the old ones go. The extra
// second is there because the time of a move is stored in whole seconds.
const settleTime = shortestDrain + time.Second

// setPercentages follows a change of strategy. Only an incremental service has percentages. They stay
// until its Gateway is gone, since they are the only sign that it has one.
func (r *rollout) setPercentages() {
	set := func(status *rayv1.ServeClusterStatus, defaultTraffic int32) {
		switch {
		case rayspec.Incremental(r.service) && status.RayClusterName != "":
			if status.TargetCapacity == nil || r.active.cluster == nil {
				status.TargetCapacity = new(full)
			}
			status.TrafficRoutedPercent = cmp.Or(status.TrafficRoutedPercent, &defaultTraffic)
		case r.applied.routing == nil:
			status.TargetCapacity, status.TrafficRoutedPercent, status.LastTrafficMigratedTime = nil, nil, nil
		}
	}
	set(&r.activeStatus, full)
	set(&r.pendingStatus, 0)
}

// shift is the direction and the pace of an incremental upgrade, or of its rollback.
type shift struct {
	from, to        *clusterState
	losing, gaining *rayv1.ServeClusterStatus
	stepSize        int32
	// beforeMove and beforeShrink are the pauses after a move of traffic.
	beforeMove, beforeShrink time.Duration
	// most is the share of the traffic that the shift stops at.
	most int32
}

// shiftTraffic takes one step of an incremental upgrade. A rollback is the same, with the roles
// swapped and without the pauses.
func (r *rollout) shiftTraffic() {
	r.rollingBack = !r.pendingWanted()
	if r.fallBack() {
		return
	}
	s, held := r.currentShift(), r.held()
	r.createsPending = !r.rollingBack && r.pending.cluster == nil

	traffic, capacity := *s.gaining.TrafficRoutedPercent, *s.gaining.TargetCapacity
	progress := fmt.Sprintf("RayCluster %s takes %d%% of the traffic, at %d%% of its capacity", s.to.name, traffic, capacity)
	r.cause = because(rayv1.ReasonShiftingTraffic, progress)
	neverUsed, unhealthy := s.losing.LastTrafficMigratedTime == nil, r.health(s.to)
	rolledBack := r.rollingBack && traffic >= full
	switch {
	case rolledBack && (*s.losing.TargetCapacity == 0 || neverUsed || r.outage(s.from) != nil):
		s.gaining.TargetCapacity = new(full)
		r.rollingBack, r.skipsDrain = false, neverUsed
		r.abandonPending()
	case !r.rollingBack && traffic < full && capacity > 0 && unhealthy == nil && !r.reachable(s.from) && s.most == full && held == nil:
		// The old cluster's share of the requests is failing already, so small steps would protect nothing.
		s.gaining.TargetCapacity = new(full)
		r.moveTraffic(s.losing, s.gaining, full)
	case r.applied.routing != nil:
		// Each step builds on the last, which the gateway has yet to carry out.
		r.cause = r.applied.routing
		if isKnown(unhealthy) && unhealthy.Fault() {
			r.cause = unhealthy
		}
	case capacity == 0:
		s.gaining.TargetCapacity = new(r.surge())
	case unhealthy != nil && !rolledBack:
		r.cause = unhealthy
	case traffic > s.most && !r.decided.Paused:
		r.lowerToHold(s)
	case held != nil && !r.rollingBack:
		r.cause = held
	default:
		r.advance(s)
	}
}

func (r *rollout) currentShift() shift {
	options := r.service.Spec.UpgradeStrategy.ClusterUpgradeOptions
	interval := time.Duration(options.IntervalSeconds) * time.Second
	s := shift{
		from: &r.active, to: &r.pending, losing: &r.activeStatus, gaining: &r.pendingStatus,
		stepSize: options.StepSizePercent, beforeMove: interval, beforeShrink: interval, most: r.holdAt(),
	}
	if r.rollingBack {
		s.from, s.to = s.to, s.from
		s.losing, s.gaining = s.gaining, s.losing
	}
	if r.rollingBack || r.returning() {
		s.beforeMove, s.beforeShrink, s.most = 0, min(interval, settleTime), full
	}
	return s
}

// lowerToHold follows a hold that was set below the pending cluster's share. The active cluster grows first.
func (r *rollout) lowerToHold(s shift) {
	if needed := full - s.most; *s.losing.TargetCapacity < needed {
		s.losing.TargetCapacity = &needed
	} else if unhealthy := r.health(s.from); unhealthy != nil {
		r.cause = unhealthy
	} else {
		r.moveTraffic(s.losing, s.gaining, s.most)
	}
}

// advance goes round the cycle of a healthy shift: traffic rises to the gaining cluster's capacity,
// the losing cluster shrinks, and the gaining one grows.
func (r *rollout) advance(s shift) {
	traffic, capacity, losingCapacity := *s.gaining.TrafficRoutedPercent, *s.gaining.TargetCapacity, *s.losing.TargetCapacity
	switch {
	case traffic >= full && losingCapacity == 0:
		if r.hasPassed() {
			r.promote()
		}
	case traffic < capacity:
		if r.hasWaited(s.gaining.LastTrafficMigratedTime, s.beforeMove) && r.hasPassed() {
			r.moveTraffic(s.losing, s.gaining, min(traffic+s.stepSize, capacity, s.most))
		}
	case capacity+losingCapacity > full:
		if r.hasWaited(s.gaining.LastTrafficMigratedTime, s.beforeShrink) && r.hasPassed() {
			s.losing.TargetCapacity = new(max(losingCapacity-r.surge(), full-traffic))
		}
	case s.from.hasShrunk():
		s.gaining.TargetCapacity = new(min(capacity+r.surge(), full))
	}
}

// hasWaited reports whether the pause after the last move is over. If it is not, the step is due again when it is.
func (r *rollout) hasWaited(lastMove *metav1.Time, pause time.Duration) bool {
	if lastMove == nil || !r.now.Before(lastMove.Add(pause)) {
		return true
	}
	r.due = reconcile.Earliest(r.due, lastMove.Add(pause))
	return false
}

// hasPassed reports whether the trial, if there is one, lets the present step end. If it does not, that is the cause.
func (r *rollout) hasPassed() bool {
	awaited := r.awaitedVerdict()
	r.cause = cmp.Or(awaited, r.cause)
	return awaited == nil
}

func (r *rollout) moveTraffic(losing, gaining *rayv1.ServeClusterStatus, percent int32) {
	r.movesTraffic = true
	at := metav1.NewTime(r.now).Rfc3339Copy()
	gaining.TrafficRoutedPercent, gaining.LastTrafficMigratedTime = &percent, &at
	losing.TrafficRoutedPercent, losing.LastTrafficMigratedTime = new(full-percent), &at
}

// fallBack undoes an upgrade's steps at once if the pending cluster fails or is given up, and reports whether that is
// this step's work. The cluster keeps its first capacity, so that it can show when it has recovered.
func (r *rollout) fallBack() bool {
	active, pending := &r.activeStatus, &r.pendingStatus
	hasTraffic := ptr.Deref(pending.TrafficRoutedPercent, 0) > 0
	activeHasShrunk := ptr.Deref(active.TargetCapacity, full) < full
	if r.active.cluster == nil || r.pending.name == "" || (!hasTraffic && !activeHasShrunk) {
		return false
	}
	switch outage := r.outage(&r.pending); {
	case outage != nil:
		r.cause = r.explain(&r.pending, outage)
	case hasTraffic && r.aborted() && !r.pendingWanted():
		r.cause = r.goingBack(r.active.name)
	default:
		return false
	}
	active.TargetCapacity = new(full)
	if hasTraffic && !r.activeIsBetter() {
		return true
	}
	pending.TargetCapacity = new(min(ptr.Deref(pending.TargetCapacity, full), r.surge()))
	if hasTraffic {
		why := r.cause
		if r.aborted() {
			why = r.abortCause()
		}
		r.moveTraffic(pending, active, full)
		r.note("ReturnedTraffic", "RayCluster %s takes all the traffic again: %s", r.active.name, why)
	}
	return true
}

// activeIsBetter compares the active cluster with a pending one that has an outage. If both have
// one, traffic leaves only a cluster that has nothing to answer with.
func (r *rollout) activeIsBetter() bool {
	unreachable := !r.reachable(&r.pending)
	if r.outage(&r.active) == nil || (r.rollingBack && unreachable) {
		return true
	}
	return (r.pending.down() || unreachable) && r.reachable(&r.active)
}

// onlyPendingServes reports whether the spec has moved on from both clusters, while the pending one
// alone answers requests. It is then the one to upgrade from.
func (o *observation) onlyPendingServes() bool {
	neitherFits := !o.activeFits && !o.pendingFits
	return neitherFits && o.pendingShare() > 0 && !o.reachable(&o.active) && o.outage(&o.pending) == nil
}

// surge is maxSurgePercent. The spec need not be valid.
func (o *observation) surge() int32 {
	strategy := o.service.Spec.UpgradeStrategy
	if strategy == nil || strategy.ClusterUpgradeOptions == nil {
		return full
	}
	return max(1, min(ptr.Deref(strategy.ClusterUpgradeOptions.MaxSurgePercent, full), full))
}

// hasShrunk reports whether a cluster has given up the capacity that it was told to, or cannot be told.
func (c *clusterState) hasShrunk() bool {
	wanted := c.wantedRequest()
	switch {
	case !c.headReady() || c.dashboardDown():
		return true
	case c.reply != nil && (wanted == nil || c.reply.rejected == wanted.digest):
		return true
	case !c.configured() || c.serveStatus() == nil:
		return false
	}
	for _, app := range c.serveStatus().Apps {
		for _, d := range app.Deployments {
			if d.Running > d.Target {
				return false
			}
		}
	}
	return true
}
