package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// removeExcess adds the replicas above Max to forcedRemovals, and returns the others.
func (g *group) removeExcess(replicas []*replica) []*replica {
	excess := len(replicas) - g.Max
	if excess <= 0 {
		return replicas
	}
	load := make([]float64, len(replicas))
	for i, r := range replicas {
		load[i] = r.load()
	}
	order := slices.Clone(replicas)
	slices.SortFunc(order, func(a, b *replica) int {
		return cmp.Or(
			// A draining replica is leaving already, so choosing another would lose both.
			trueFirst(a.draining(), b.draining()),
			trueFirst(a.State != Running, b.State != Running),
			trueFirst(a.idle(), b.idle()),
			cmp.Compare(b.State, a.State),
			cmp.Compare(load[a.index], load[b.index]),
			keepFirst(b, a),
			cmp.Compare(b.index, a.index),
		)
	})
	why := fmt.Sprintf("maxReplicas is %d", g.Max)
	for _, r := range order[:excess] {
		g.forcedRemovals = append(g.forcedRemovals, Removal{Replica: r.index, Preempt: r.Joining || !r.idle(), Why: why})
	}
	rest := order[excess:]
	slices.SortFunc(rest, func(a, b *replica) int { return cmp.Compare(a.index, b.index) })
	return rest
}

func (r *replica) draining() bool {
	return slices.ContainsFunc(r.Nodes, func(n ray.Node) bool { return n.Status == ray.NodeDraining })
}

// load adds up, over the replica's nodes, the used share of each node's busiest resource.
func (r *replica) load() float64 {
	var sum float64
	for _, node := range r.Nodes {
		var most float64
		for name, total := range node.Total {
			if total > 0 {
				most = max(most, 1-node.Available[name]/total)
			}
		}
		sum += most
	}
	return sum
}

// expired reports whether the replica goes if no work needs it.
func (r *replica) expired() bool {
	timeout := max(r.group.IdleTimeout, 0)
	switch {
	case r.Joining:
		return false
	case r.State == Stuck:
		return r.idle()
	case r.State == Starting && r.Age <= timeout:
		return false
	}
	return r.idleFor() >= timeout
}

// removals lists all that the group loses, given the replicas that work needs.
func (g *group) removals(needed map[*replica]bool) []Removal {
	removals, above := g.forcedRemovals, g.size-g.Min
	why := map[ReplicaState]string{
		Running:  "idle for " + g.IdleTimeout.String(),
		Starting: "not started, and no longer needed",
		Stuck:    "cannot start, and not needed",
	}
	for _, r := range slices.Backward(slices.Concat(g.spare, g.stuck)) {
		if above > 0 && !needed[r] && r.expired() {
			removals = append(removals, Removal{Replica: r.index, Why: why[r.State]})
			above--
		}
	}
	slices.SortFunc(removals, func(a, b Removal) int { return cmp.Compare(a.Replica, b.Replica) })
	return removals
}
