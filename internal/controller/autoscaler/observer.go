package autoscaler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// demandObserver explains the waiting work of a cluster that the operator does not scale. It plans
// as the native autoscaler would, and acts on nothing.
type demandObserver struct {
	// mode is rayv1.AutoscalerSidecar, or "" for no autoscaler.
	mode     string
	supply   supply
	waits    waitTracker
	answered time.Time
}

func newDemandObserver(mode string) demandObserver {
	return demandObserver{mode: mode, supply: supply{observing: true, fixed: mode == ""}}
}

// poll keeps the verdict through a short silence of the GCS.
func (o *demandObserver) poll(ctx context.Context, gcs *ray.GCS, view View, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	state, err := stateOf(ctx, gcs, view)
	if err != nil {
		if now.Sub(o.answered) >= demandPatience {
			o.waits = waitTracker{}
		}
		return err
	}
	o.answered = now
	o.observe(view, state, now)
	return nil
}

func (o *demandObserver) observe(view View, state *ray.State, now time.Time) {
	r := round{mode: o.mode, view: view, nodes: state.Nodes, now: now}
	// Even with no work, since the shapes of the groups are learned here.
	r.in, _ = o.supply.input(view, state, now)
	if len(state.Demands)+len(state.Gangs)+len(state.Floor) > 0 {
		r.waits = planner.Plan(r.in).Waits
	}
	o.waits.judge(r)
}

// stateOf refuses a state without the head's node. A GCS answers before its head is listed, and
// anything else at this address is not ours to judge.
func stateOf(ctx context.Context, gcs *ray.GCS, view View) (*ray.State, error) {
	state, err := gcs.State(ctx)
	if err != nil {
		return nil, err
	}
	isHead := func(node ray.Node) bool { return node.Pod == view.Head.Name && node.Status != ray.NodeDead }
	if !slices.ContainsFunc(state.Nodes, isHead) {
		return nil, fmt.Errorf("it lists no node for Pod %s", view.Head.Name)
	}
	return state, nil
}
