package rayservice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// workerFloors returns the size that each group of the active cluster has scaled to. A floor is the
// least size that the pending cluster must reach before it takes the traffic.
func (o *observation) workerFloors() map[string]int32 {
	if o.active.cluster == nil || !rayspec.Autoscaled(&o.active.cluster.Spec) {
		return nil
	}
	floors := map[string]int32{}
	for i := range o.active.cluster.Spec.WorkerGroupSpecs {
		group := &o.active.cluster.Spec.WorkerGroupSpecs[i]
		floors[group.GroupName] = rayspec.Replicas(group)
	}
	return floors
}

// serveFloors returns the pending cluster's floors, raised to what the active one runs now. They
// never fall, so that an upgrade under changing load comes to an end. A deployment's own autoscaling
// config may be in its code, so it is read from Serve, before any floor has been sent for it.
func (o *observation) serveFloors() []serveconfig.Floor {
	floors := slices.Clone(o.pending.serve.Floors)
	old, next := o.active.serveStatus(), o.pending.serveStatus()
	if !o.matchesSize(&o.pending) || !o.pending.configured() || old == nil || next == nil {
		return floors
	}
	for appName, app := range next.Apps {
		for name, d := range app.Deployments {
			floor := serveconfig.Floor{App: appName, Deployment: name, Autoscaling: d.Autoscaling}
			floor.Replicas = old.Apps[appName].Deployments[name].Target
			i := slices.IndexFunc(floors, func(f serveconfig.Floor) bool { return f.App == appName && f.Deployment == name })
			switch {
			case i >= 0:
				floors[i].Replicas = max(floors[i].Replicas, floor.Replicas)
			case app.Status == "RUNNING" && d.Autoscaling != nil && floor.Reach() > d.Target:
				floors = append(floors, floor)
			}
		}
	}
	slices.SortFunc(floors, func(a, b serveconfig.Floor) int {
		return cmp.Or(cmp.Compare(a.App, b.App), cmp.Compare(a.Deployment, b.Deployment))
	})
	return floors
}

// sizeCause returns what the pending cluster lacks of the active one's size.
func (o *observation) sizeCause() *diagnose.Finding {
	if o.active.headReady() && o.active.serveStatus() == nil && !o.active.dashboardDown() {
		return awaitingRay()
	}
	for _, floor := range o.serveFloors() {
		d, listed := o.pending.serveStatus().Apps[floor.App].Deployments[floor.Deployment]
		if listed && d.Running < floor.Reach() {
			return deploying(fmt.Sprintf("deployment %q of application %q has %d of the %d replicas that the old cluster has grown to",
				floor.Deployment, floor.App, d.Running, floor.Reach()))
		}
	}
	return o.pending.unreadyCause()
}
