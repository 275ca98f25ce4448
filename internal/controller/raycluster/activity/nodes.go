package activity

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// restingFor is how long a node must hold nothing to count as Idle, so that a gap between two tasks changes nothing.
const restingFor = 5 * time.Second

// lookAtNodes reads the nodes' loads, and drains those of the order. It makes the answer's maps anew, since a pass may be
// reading the last ones.
func (w *watcher) lookAtNodes(ctx context.Context, order Order) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	w.answer.Nodes, w.answer.Drained, w.answer.Holdings = nil, nil, nil
	nodes, ordered, err := w.readNodes(ctx, order)
	if err != nil {
		return err
	}
	drained, err := w.beginDrains(ctx, ordered, order.Timeout)
	if drained && err == nil {
		// An idle node is dead by now.
		nodes, ordered, err = w.readNodes(ctx, order)
	}
	if err != nil {
		return err
	}
	w.inquire(ctx, ordered)

	w.answer.Nodes, w.answer.Drained, w.answer.Holdings = make(map[string]Load, len(nodes)), order.Pods.Clone(), map[string]string{}
	for _, node := range nodes {
		w.answer.Nodes[node.Pod] = max(w.answer.Nodes[node.Pod], loadOf(node))
	}
	for _, node := range ordered {
		if d := w.drains[node.ID]; !d.movesByItself {
			w.answer.Drained.Delete(node.Pod)
			w.answer.Holdings[node.Pod] = cmp.Or(d.description, "work")
		}
	}
	return nil
}

// readNodes returns the live nodes, and those of them that are to be drained. Each of the latter has an entry in drains.
func (w *watcher) readNodes(ctx context.Context, order Order) (nodes, ordered []ray.Node, err error) {
	if w.gcs == nil {
		w.gcs, err = w.head.GCS(w.gcsAddress)
		if err != nil {
			return nil, nil, err
		}
	}
	state, err := w.gcs.State(ctx)
	if err == nil {
		err = state.BelongsTo(w.headName)
	}
	if err != nil {
		return nil, nil, err
	}
	nodes = slices.DeleteFunc(state.Nodes, func(n ray.Node) bool { return n.Status == ray.NodeDead })
	drains := map[ray.NodeID]*drain{}
	for _, node := range nodes {
		if order.Pods.Has(node.Pod) {
			ordered, drains[node.ID] = append(ordered, node), cmp.Or(w.drains[node.ID], &drain{})
		}
	}
	w.drains = drains
	return nodes, ordered, nil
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
