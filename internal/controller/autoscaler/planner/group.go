package planner

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// unit is a replica as packing sees it.
type unit struct {
	*Replica
	// index is its place in Group.Replicas.
	index int
	group *group
	// hosts take its work: its live nodes if it runs, and else those of a new replica.
	hosts []*host
}

// idleFor is how long all its nodes have been idle, or -1 if one is not.
func (u *unit) idleFor() time.Duration {
	idle := time.Duration(math.MaxInt64)
	for _, node := range u.Nodes {
		if node.Status != ray.NodeIdle {
			return -1
		}
		idle = min(idle, max(node.IdleFor, 0))
	}
	return idle
}

func (u *unit) idle() bool { return u.idleFor() >= 0 }

// group is a Group with its replicas sorted by what they can do.
type group struct {
	Group
	index       int
	accelerated bool
	// blank stands for every replica that is yet to be added.
	blank *unit
	// distinct is how many of its first hosts have, between them, all that any of its hosts has.
	distinct int
	// busy replicas run and stay. Spare ones are idle or starting, in the order in which they get work.
	busy, spare, stuck []*unit
	// gone are the replicas that are removed whatever work waits.
	gone []Removal
	// size is the number of replicas without those.
	size int
}

func (c *catalog) group(index int, spec Group) *group {
	g := &group{Group: spec, index: index, distinct: 1}
	g.Hosts, g.Max = max(g.Hosts, 1), max(g.Max, 0)
	g.Min = min(g.Min, g.Max)
	g.blank = c.blank(g)
	c.numberHosts(g)
	g.accelerated = accelerated(g.blank.hosts[0].Total)
	units := make([]*unit, len(g.Replicas))
	for i := range g.Replicas {
		units[i] = &unit{Replica: &g.Replicas[i], index: i, group: g, hosts: g.blank.hosts}
	}
	for _, u := range g.removeExcess(units) {
		switch {
		case u.State == Lost && u.idle() && !u.Joining:
			g.gone = append(g.gone, Removal{Replica: u.index, Why: "a node of the replica died"})
		case u.State == Lost:
		case u.State == Stuck:
			g.stuck = append(g.stuck, u)
		case u.State == Starting:
			c.nameHosts(u)
			g.spare = append(g.spare, u)
		default:
			u.hosts = c.liveHosts(u.Nodes, u)
			if u.idle() {
				g.spare = append(g.spare, u)
			} else {
				g.busy = append(g.busy, u)
			}
		}
	}
	g.size = len(units) - len(g.gone)
	slices.SortStableFunc(g.spare, keepFirst)
	slices.SortStableFunc(g.stuck, keepFirst)
	return g
}

func (c *catalog) blank(g *group) *unit {
	first := ray.Resources{}
	maps.Copy(first, g.Shape)
	maps.Copy(first, g.FirstHost)
	hosts := slices.Repeat([]*host{c.host(ray.Node{Total: g.Shape, Available: g.Shape, Labels: g.Labels})}, g.Hosts)
	hosts[0] = c.host(ray.Node{Total: first, Available: first, Labels: g.Labels})
	return &unit{Replica: &Replica{}, index: -1, group: g, hosts: hosts}
}

func (c *catalog) liveHosts(nodes []ray.Node, u *unit) []*host {
	var hosts []*host
	for _, node := range nodes {
		if node.Status != ray.NodeDraining && node.Status != ray.NodeDead {
			h := c.host(node)
			h.unit = u
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// keepFirst orders replicas so that work goes to those that would stay anyway or are nearest to
// running. Time passing does not change the order, so the same ones are left to time out.
func keepFirst(a, b *unit) int {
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

// fits tells whether the group may have replicas, and a new one could hold the shape.
func (g *group) fits(s *shape) bool { return g.Max > 0 && g.suits(s) }

func (g *group) suits(s *shape) bool {
	return slices.ContainsFunc(g.blank.hosts[:g.distinct], func(h *host) bool { return h.holds(s) > 0 })
}

// belowMin is the number of replicas that Min lacks.
func (g *group) belowMin() int { return min(max(g.Min-g.size, 0), maxAdd) }

// keptForMin is the number of spare replicas that stay even with no work.
func (g *group) keptForMin() int { return g.Min - (g.size - len(g.spare) - len(g.stuck)) }
