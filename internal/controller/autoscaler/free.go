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

// freeHistory remembers what each node had free lately. It keeps work from counting twice, as waiting and as
// running, which would add workers for work that has just found one.
type freeHistory map[ray.NodeID][]freeSample

// freeSample is what a node had free until a time. That time is zero for the present sample.
type freeSample struct {
	free  ray.Resources
	until time.Time
}

// smooth returns the nodes with the most that each had free within demandLag. A new node counts as having
// been empty.
func (h *freeHistory) smooth(nodes []ray.Node, now time.Time) []ray.Node {
	nodes, before := slices.Clone(nodes), *h
	*h = make(freeHistory, len(before))
	for i := range nodes {
		node := &nodes[i]
		if node.Status == ray.NodeDead {
			continue
		}
		history, known := before[node.ID]
		if !known {
			history = []freeSample{{free: node.Total}}
		}
		if last := &history[len(history)-1]; !maps.Equal(last.free, node.Available) {
			last.until = now
			history = append(history, freeSample{free: node.Available})
		}
		history = slices.DeleteFunc(history, func(s freeSample) bool { return !s.until.IsZero() && now.Sub(s.until) >= demandLag })
		(*h)[node.ID] = history
		if len(history) > 1 {
			node.Available = mostFree(history)
		}
	}
	return nodes
}

func mostFree(history []freeSample) ray.Resources {
	most := ray.Resources{}
	for _, s := range history {
		for name, amount := range s.free {
			most[name] = max(most[name], amount)
		}
	}
	return most
}
