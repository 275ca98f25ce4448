package rayservice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
)

// workerFloors returns the size that each group of the active cluster has scaled to.
func (f *facts) workerFloors() map[string]int32 {
	if f.active.cluster == nil || !rayspec.Autoscaled(&f.active.cluster.Spec) {
		return nil
	}
	floors := map[string]int32{}
	for i := range f.active.cluster.Spec.WorkerGroupSpecs {
		group := &f.active.cluster.Spec.WorkerGroupSpecs[i]
		floors[group.GroupName] = rayspec.Replicas(group)
	}
	return floors
}

// serveFloors returns the pending cluster's floors, raised to what the active one runs now. They
// never fall, so that an upgrade under changing load comes to an end. A deployment's own autoscaling
// config may be in its code, so it is read from Serve, before any floor has been sent for it.
func (f *facts) serveFloors() []serveconfig.Floor {
	pending, floors := &f.pending, slices.Clone(f.pending.serve.Floors)
	if !f.matchesSize(pending) || !pending.obeys() || pending.word.status == nil || f.active.word == nil || f.active.word.status == nil {
		return floors
	}
	for appName, app := range pending.word.status.Apps {
		for name, d := range app.Deployments {
			floor := serveconfig.Floor{App: appName, Deployment: name, Autoscaling: d.Autoscaling}
			floor.Replicas = f.active.word.status.Apps[appName].Deployments[name].Target
			switch i := slices.IndexFunc(floors, func(f serveconfig.Floor) bool { return f.App == appName && f.Deployment == name }); {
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
func (f *facts) sizeCause() *diagnose.Finding {
	pending := &f.pending
	if f.active.headReady() && (f.active.word == nil || (f.active.word.status == nil && f.active.word.silence == "")) {
		return &diagnose.Finding{}
	}
	for _, floor := range f.serveFloors() {
		if d, listed := pending.word.status.Apps[floor.App].Deployments[floor.Deployment]; listed && d.Running < floor.Reach() {
			return deploying(fmt.Sprintf("deployment %q of application %q has %d of the %d replicas that the old cluster has grown to",
				floor.Deployment, floor.App, d.Running, floor.Reach()))
		}
	}
	return pending.unreadyCause()
}
