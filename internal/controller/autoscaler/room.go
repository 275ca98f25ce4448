package autoscaler

import (
	"maps"
	"slices"
	"time"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// demandLag is how long work that a node has taken can still be listed as waiting. Nodes report
// their resources ten times a second, but their queues only once, and work stays queued while its
// Python process starts.
const demandLag = 3 * time.Second

// roomMemory stops work from counting twice, as waiting and as running, which would add workers for
// work that has just found one.
type roomMemory struct {
	nodes map[ray.NodeID][]room
}

// room is what a node had free, until the given time. The present one has no end.
type room struct {
	free  ray.Resources
	until time.Time
}

// steady returns the nodes with the most that each had free within demandLag. A new one was empty.
func (m *roomMemory) steady(nodes []ray.Node, now time.Time) []ray.Node {
	nodes, before := slices.Clone(nodes), m.nodes
	m.nodes = make(map[ray.NodeID][]room, len(before))
	for i := range nodes {
		node := &nodes[i]
		if node.Status == ray.NodeDead {
			continue
		}
		history, known := before[node.ID]
		if !known {
			history = []room{{free: node.Total}}
		}
		if last := &history[len(history)-1]; !maps.Equal(last.free, node.Available) {
			last.until = now
			history = append(history, room{free: node.Available})
		}
		history = slices.DeleteFunc(history, func(r room) bool { return !r.until.IsZero() && now.Sub(r.until) >= demandLag })
		m.nodes[node.ID] = history
		if len(history) > 1 {
			node.Available = ray.Resources{}
			for _, r := range history {
				for name, amount := range r.free {
					node.Available[name] = max(node.Available[name], amount)
				}
			}
		}
	}
	return nodes
}
