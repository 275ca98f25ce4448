package activity

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// restingFor is how long a node must hold nothing to count as Idle, so that a gap between two tasks changes nothing.
	restingFor = 5 * time.Second
	// holdsInterval is the pause between two inquiries into what draining nodes hold. The first waits as long,
	// by when Ray has heard of every task that a node had begun.
	holdsInterval = 3 * time.Second
)

// drains is what a watcher remembers of the nodes that it drains.
type drains struct {
	// since is when each was first seen draining.
	since map[ray.NodeID]time.Time
	// holdings is from the last inquiry, and nextInquiry is when another is due.
	holdings    map[ray.NodeID]holding
	nextInquiry time.Time
}

// lookAtNodes reads the nodes' loads, and drains those of the named Pods. It replaces the answer's maps, since a pass may be reading them.
func (w *watcher) lookAtNodes(ctx context.Context, drain sets.Set[string]) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	w.answer.Nodes, w.answer.Drained, w.answer.Holdings = nil, nil, nil
	nodes, err := w.liveNodes(ctx)
	if err != nil {
		return err
	}
	undrained := slices.DeleteFunc(slices.Clone(nodes), func(n ray.Node) bool { return !drain.Has(n.Pod) || n.Status == ray.NodeDraining })
	for _, node := range undrained {
		if _, _, err := w.gcs.Drain(ctx, node.ID, true, "its Pod is being replaced"); err != nil {
			return err
		}
	}
	if len(undrained) > 0 {
		// An idle node is dead by now.
		nodes, err = w.liveNodes(ctx)
		if err != nil {
			return err
		}
	}

	w.answer.Nodes, w.answer.Drained, w.answer.Holdings = make(map[string]Load, len(nodes)), drain.Clone(), map[string]string{}
	for _, node := range nodes {
		w.answer.Nodes[node.Pod] = max(w.answer.Nodes[node.Pod], loadOf(node))
	}
	draining := slices.DeleteFunc(nodes, func(n ray.Node) bool { return !drain.Has(n.Pod) })
	w.inquire(ctx, draining)
	for _, node := range draining {
		if held := w.drains.holdings[node.ID]; !held.movesByItself {
			w.answer.Drained.Delete(node.Pod)
			w.answer.Holdings[node.Pod] = cmp.Or(held.description, "work")
		}
	}
	return nil
}

func (w *watcher) liveNodes(ctx context.Context) (_ []ray.Node, err error) {
	if w.gcs == nil {
		w.gcs, err = w.head.GCS(w.gcsAddress)
		if err != nil {
			return nil, err
		}
	}
	state, err := w.gcs.State(ctx)
	if err != nil {
		return nil, err
	}
	if err := state.BelongsTo(w.headName); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(state.Nodes, func(n ray.Node) bool { return n.Status == ray.NodeDead }), nil
}

func loadOf(node ray.Node) Load {
	switch {
	case node.Status == ray.NodeDraining:
		return Draining
	case node.Status != ray.NodeIdle:
		return Busy
	case node.IdleFor < restingFor:
		return Resting
	default:
		return Idle
	}
}

// inquire asks the dashboard now and then what the draining nodes hold. A drain ends without that, so a failure is only logged.
func (w *watcher) inquire(ctx context.Context, draining []ray.Node) {
	now, since := time.Now(), map[ray.NodeID]time.Time{}
	for _, node := range draining {
		if node.Status == ray.NodeDraining {
			since[node.ID] = cmp.Or(w.drains.since[node.ID], now)
		}
	}
	w.drains.since = since
	settled := slices.DeleteFunc(slices.Clone(draining), func(n ray.Node) bool { return now.Sub(cmp.Or(since[n.ID], now)) < holdsInterval })
	if len(settled) == 0 || now.Before(w.drains.nextInquiry) {
		return
	}
	listed, err := w.list(ctx)
	if err != nil {
		log.FromContext(ctx).V(1).Info("cannot see what draining workers hold", "error", err)
	}
	w.drains.holdings, w.drains.nextInquiry = listed.holdings(settled), time.Now().Add(rest(holdsInterval, now))
}

func (w *watcher) list(ctx context.Context) (listing, error) {
	actors, allActors, err := w.dashboard.Actors(ctx)
	if err != nil {
		return listing{}, err
	}
	tasks, allTasks, err := w.dashboard.Tasks(ctx)
	if err == nil && !allTasks {
		// Serve's requests soon fill Ray's record of tasks. But a task that was crowded out would have a job.
		var drivers ray.Drivers
		drivers, err = w.dashboard.Drivers(ctx)
		allTasks = len(drivers.Running) == 0
	}
	return listing{actors: actors, tasks: tasks, complete: err == nil && allActors && allTasks}, err
}
