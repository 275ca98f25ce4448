package autoscaler

import (
	"context"
	"time"

	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// demandObserver explains the waiting work of a cluster that the operator does not scale. It plans as the
// native autoscaler would, but changes nothing.
type demandObserver struct {
	// mode is rayv1.AutoscalerSidecar, or "" for no autoscaler.
	mode      string
	input     inputBuilder
	waits     waitTracker
	lastReply time.Time
}

func newDemandObserver(mode string) demandObserver {
	return demandObserver{mode: mode, input: inputBuilder{observeOnly: true, fixedSize: mode == ""}}
}

// poll reads the state and updates the verdict. A short outage of the GCS leaves the verdict as it is.
func (o *demandObserver) poll(ctx context.Context, conn *connection, view View, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	state, err := conn.readState(ctx, view)
	if err != nil {
		if now.Sub(o.lastReply) >= waitThreshold {
			o.waits = waitTracker{}
		}
		return err
	}
	o.lastReply = now
	o.observe(view, state, now)
	return nil
}

func (o *demandObserver) observe(view View, state *ray.State, now time.Time) {
	r := round{mode: o.mode, view: view, nodes: state.Nodes, now: now}
	// The input is built even when no work waits, since that is how the groups' shapes are learned.
	r.in, _ = o.input.build(view, state, now)
	if len(state.Demands)+len(state.Gangs)+len(state.Floor) > 0 {
		r.waits = planner.Plan(r.in).Waits
	}
	o.waits.judge(r)
}
