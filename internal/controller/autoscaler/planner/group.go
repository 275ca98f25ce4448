package planner

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// replica is a Replica as packing sees it.
type replica struct {
	*Replica
	// index is its place in Group.Replicas.
	index int
	group *group
	// hosts are where its work goes: its live nodes if it runs, and otherwise those of a new replica.
	hosts []*host
}

// idleFor is how long all its nodes have been idle, or -1 if one is not.
func (r *replica) idleFor() time.Duration {
	idle := time.Duration(math.MaxInt64)
	for _, node := range r.Nodes {
		if node.Status != ray.NodeIdle {
			return -1
		}
		idle = min(idle, max(node.IdleFor, 0))
	}
	return idle
}

func (r *replica) idle() bool { return r.idleFor() >= 0 }

// group is a Group with its replicas sorted by what they can do.
type group struct {
	Group
	index       int
	accelerated bool
	// template stands for every replica that is yet to be added.
	template *replica
	// distinctHosts is how many of the template's first hosts need checking: the others offer nothing more.
	distinctHosts int
	// busy replicas run and stay. Spare ones are idle or starting, in the order in which they get work.
	busy, spare, stuck []*replica
	// forcedRemovals are the replicas that go whatever work waits.
	forcedRemovals []Removal
	// size is the number of replicas after forcedRemovals.
	size int
}

func (c *catalog) group(index int, spec Group) *group {
	g := &group{Group: spec, index: index, distinctHosts: 1}
	g.Hosts, g.Max = max(g.Hosts, 1), max(g.Max, 0)
	g.Min = min(g.Min, g.Max)
	g.template = c.newTemplate(g)
	c.labelHostIndexes(g)
	g.accelerated = accelerated(g.template.hosts[0].Total)
	replicas := make([]*replica, len(g.Replicas))
	for i := range g.Replicas {
		replicas[i] = &replica{Replica: &g.Replicas[i], index: i, group: g, hosts: g.template.hosts}
	}
	for _, r := range g.removeExcess(replicas) {
		switch {
		case r.State == Lost && r.idle() && !r.Joining:
			g.forcedRemovals = append(g.forcedRemovals, Removal{Replica: r.index, Why: "a node of the replica died"})
		case r.State == Lost:
			// It takes no new work, and goes once its other nodes are idle.
		case r.State == Stuck:
			g.stuck = append(g.stuck, r)
		case r.State == Starting:
			c.inheritSliceName(r)
			g.spare = append(g.spare, r)
		default:
			r.hosts = c.liveHosts(r.Nodes, r)
			if r.idle() {
				g.spare = append(g.spare, r)
			} else {
				g.busy = append(g.busy, r)
			}
		}
	}
	g.size = len(replicas) - len(g.forcedRemovals)
	slices.SortStableFunc(g.spare, keepFirst)
	slices.SortStableFunc(g.stuck, keepFirst)
	return g
}

func (c *catalog) newTemplate(g *group) *replica {
	first := ray.Resources{}
	maps.Copy(first, g.Shape)
	maps.Copy(first, g.FirstHost)
	hosts := slices.Repeat([]*host{c.emptyHost(g.Shape, g.Labels)}, g.Hosts)
	hosts[0] = c.emptyHost(first, g.Labels)
	return &replica{Replica: &Replica{}, index: -1, group: g, hosts: hosts}
}

// liveHosts converts the nodes that take new work. Their replica may be nil.
func (c *catalog) liveHosts(nodes []ray.Node, r *replica) []*host {
	var hosts []*host
	for _, node := range nodes {
		if node.Status != ray.NodeDraining && node.Status != ray.NodeDead {
			h := c.host(node)
			h.replica = r
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// keepFirst orders replicas so that work goes to those that would stay anyway or are nearest to
// running. Time passing does not change the order, so the same ones are left to time out.
func keepFirst(a, b *replica) int {
	if a.State == Running && b.State == Running {
		return cmp.Or(trueFirst(a.Joining, b.Joining), cmp.Compare(a.idleFor(), b.idleFor()))
	}
	return cmp.Or(
		trueFirst(a.State == Running, b.State == Running),
		trueFirst(a.Joining || !a.idle(), b.Joining || !b.idle()),
		cmp.Compare(len(b.Nodes), len(a.Nodes)),
		cmp.Compare(len(b.Pods), len(a.Pods)),
		cmp.Compare(b.Age, a.Age),
	)
}

// fits reports whether the group may have replicas, and a new one could hold the shape.
func (g *group) fits(s *shape) bool { return g.Max > 0 && g.couldHold(s) }

// couldHold is fits without regard to Max.
func (g *group) couldHold(s *shape) bool { return anyHolds(g.template.hosts[:g.distinctHosts], s) }

// belowMin is the number of replicas that Min lacks.
func (g *group) belowMin() int { return min(max(g.Min-g.size, 0), maxAdd) }

// keptForMin is the number of spare replicas that stay even with no work.
func (g *group) keptForMin() int { return g.Min - (g.size - len(g.spare) - len(g.stuck)) }
