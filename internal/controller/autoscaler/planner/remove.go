package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// removeExcess notes the replicas above Max as gone, and returns the others.
func (g *group) removeExcess(units []*unit) []*unit {
	excess := len(units) - g.Max
	if excess <= 0 {
		return units
	}
	load := make([]float64, len(units))
	for i, u := range units {
		load[i] = u.load()
	}
	order := slices.Clone(units)
	slices.SortFunc(order, func(a, b *unit) int {
		return cmp.Or(
			// One that drains is leaving already: to choose another would lose both.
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
	for _, u := range order[:excess] {
		g.gone = append(g.gone, Removal{Replica: u.index, Preempt: u.Joining || !u.idle(), Why: why})
	}
	rest := order[excess:]
	slices.SortFunc(rest, func(a, b *unit) int { return cmp.Compare(a.index, b.index) })
	return rest
}

func (u *unit) draining() bool {
	return slices.ContainsFunc(u.Nodes, func(n ray.Node) bool { return n.Status == ray.NodeDraining })
}

// load adds up, over its nodes, the share in use of the resource that is used most.
func (u *unit) load() float64 {
	var sum float64
	for _, node := range u.Nodes {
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

// expired tells whether the replica goes if no work needs it.
func (u *unit) expired() bool {
	timeout := max(u.group.IdleTimeout, 0)
	switch {
	case u.Joining:
		return false
	case u.State == Stuck:
		return u.idle()
	case u.State == Starting && u.Age <= timeout:
		return false
	}
	return u.idleFor() >= timeout
}

// removals lists all that the group loses, given the replicas that work needs.
func (g *group) removals(needed map[*unit]bool) []Removal {
	removals, above := g.gone, g.size-g.Min
	why := map[ReplicaState]string{
		Running:  "idle for " + g.IdleTimeout.String(),
		Starting: "not started, and no longer needed",
		Stuck:    "cannot start, and not needed",
	}
	for _, u := range slices.Backward(slices.Concat(g.spare, g.stuck)) {
		if above > 0 && !needed[u] && u.expired() {
			removals = append(removals, Removal{Replica: u.index, Why: why[u.State]})
			above--
		}
	}
	slices.SortFunc(removals, func(a, b Removal) int { return cmp.Compare(a.Replica, b.Replica) })
	return removals
}
