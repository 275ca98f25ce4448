package planner

import (
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// problem is an Input in the form that is quick to pack, without the work that can never fit.
type problem struct {
	*catalog
	groups []*group
	// live are all the nodes that take work, and the hosts of slices that have partly joined.
	// Busy ones, which include the fixed ones, stay in any case.
	live, busy, fixed []*host
	// holders are the live nodes that have a resource that a local task needs, busy ones first.
	holders map[string][]*host
	// most is the most of each common resource that a live node has.
	most []int64

	tasks, local, floor []*item
	gangs               []*gangKind
	infeasible          ray.Unmet
	// unplaceable is the work that is left out, and why.
	unplaceable []Wait
}

func newProblem(in Input) *problem {
	c := newCatalog(in)
	// Work comes first: a host is matched against the selectors that are known when it is made.
	tasks, floor, gangs := c.items(in.Demands), c.items(in.Floor), c.gangKinds(in)
	pr := &problem{catalog: c, floor: floor}
	pr.addSupply(in)
	pr.classify()
	pr.addTasks(tasks, in)
	for _, kind := range gangs {
		slices.SortFunc(kind.items, hardestFirst)
		if pr.neverFits(kind.items) {
			pr.infeasible.Gangs = append(pr.infeasible.Gangs, kind.gangs...)
			pr.noteNeverFits(kind.items, in)
		} else {
			pr.gangs = append(pr.gangs, kind)
		}
	}
	slices.SortFunc(pr.gangs, hardestGangFirst)
	for _, it := range floor {
		it.floor = true
	}
	slices.SortFunc(floor, hardestFirst)
	if pr.neverFits(floor) {
		pr.infeasible.Floor = slices.Clone(in.Floor)
		pr.noteNeverFits(floor, in)
	}
	return pr
}

// noteNeverFits takes the items of one gang, or of the floor.
func (pr *problem) noteNeverFits(items []*item, in Input) {
	homeless := slices.IndexFunc(items, func(it *item) bool { return it.homes == 0 && !pr.fitsLive(it.shape) })
	pr.unplaceable = append(pr.unplaceable, newWait(items[max(homeless, 0)], in, Cause{Kind: NeverFits}))
}

func (pr *problem) hasDemand() bool { return len(pr.tasks)+len(pr.local)+len(pr.gangs) > 0 }

func (pr *problem) addSupply(in Input) {
	pr.fixed = pr.liveHosts(in.Fixed, nil)
	pr.busy = slices.Clone(pr.fixed)
	var idle []*host
	for i, spec := range in.Groups {
		g := pr.group(i, spec)
		pr.groups = append(pr.groups, g)
		for _, u := range g.busy {
			pr.busy = append(pr.busy, u.hosts...)
		}
		for _, u := range g.spare {
			if u.State == Running || u.named() {
				idle = append(idle, u.hosts...)
			}
		}
	}
	pr.live, pr.most = slices.Concat(pr.busy, idle), make([]int64, len(pr.names))
	for _, h := range pr.live {
		for c, amount := range h.total {
			pr.most[c] = max(pr.most[c], amount)
		}
	}
}

// classify finds the groups that can hold each shape, and the nodes for those that none can.
func (pr *problem) classify() {
	pr.holders = map[string][]*host{}
	for _, s := range pr.shapes {
		if s.local != "" {
			pr.holders[s.local] = nil
			continue
		}
		plain := false
		for _, g := range pr.groups {
			if g.fits(s) {
				s.homes++
				plain = plain || !g.accelerated
			}
		}
		if s.homes > 0 && !plain {
			s.claim = fitsNoOther
			if accelerated(s.Resources) {
				s.claim = usesAccelerators
			}
		}
	}
	if len(pr.holders) == 0 {
		return
	}
	for _, h := range pr.live {
		for name := range h.Total {
			if holders, wanted := pr.holders[name]; wanted {
				pr.holders[name] = append(holders, h)
			}
		}
	}
}

func (pr *problem) addTasks(items []*item, in Input) {
	pending := make(map[string]bool, len(in.Gangs))
	for _, gang := range in.Gangs {
		id, _, _ := strings.Cut(gang.Details, ":")
		pending[id] = true
	}
	slices.SortFunc(items, hardestFirst)
	for _, it := range items {
		switch homeless := it.homes == 0 && !pr.fitsLive(it.shape); {
		case homeless && it.inPlacementGroup():
			if !pending[it.placementGroup()] {
				pr.unplaceable = append(pr.unplaceable, newWait(it, in, Cause{Kind: NodesBusy}))
			}
		case homeless:
			request := it.Request
			request.Apart = it.apart
			pr.infeasible.Demands = append(pr.infeasible.Demands, ray.Demand{Request: request, Count: it.count})
			pr.unplaceable = append(pr.unplaceable, newWait(it, in, Cause{Kind: NeverFits}))
		case it.local != "":
			pr.local = append(pr.local, it)
		default:
			pr.tasks = append(pr.tasks, it)
		}
	}
}
