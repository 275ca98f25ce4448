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
	// live are all the nodes that take work, and the hosts of slices that have partly joined. busy are those
	// that stay in any case, and fixed are the busy ones that belong to no group.
	live, busy, fixed []*host
	// hostsWith holds, for each resource that pins a task, the live nodes that have it, busy ones first.
	hostsWith map[string][]*host
	// largestLive is the most of each dense resource that any live node has.
	largestLive []int64

	tasks, pinned, floor []*item
	gangs                []*gangKind
	infeasible           ray.Unmet
	// unplaceable is the work that is left out, and why.
	unplaceable []Wait
}

func newProblem(in Input) *problem {
	c := newCatalog(in)
	// Work is converted first, since a host is matched against the selectors that are known when it is made.
	tasks, floor, gangs := c.items(in.Demands), c.items(in.Floor), c.gangKinds(in)
	pr := &problem{catalog: c, floor: floor}
	pr.addSupply(in)
	pr.classify()
	pr.addTasks(tasks, in)
	for _, kind := range gangs {
		slices.SortFunc(kind.items, hardestFirst)
		if pr.neverFits(kind.items) {
			pr.infeasible.Gangs = append(pr.infeasible.Gangs, kind.gangs...)
			pr.recordNeverFits(kind.items, in)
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
		pr.recordNeverFits(floor, in)
	}
	return pr
}

// recordNeverFits records the items of one gang, or of the floor, as infeasible.
func (pr *problem) recordNeverFits(items []*item, in Input) {
	hardest := items[max(slices.IndexFunc(items, pr.fitsNowhere), 0)]
	pr.unplaceable = append(pr.unplaceable, newWait(hardest, in, Cause{Kind: NeverFits}))
}

func (pr *problem) hasDemand() bool { return len(pr.tasks)+len(pr.pinned)+len(pr.gangs) > 0 }

func (pr *problem) addSupply(in Input) {
	pr.fixed = pr.liveHosts(in.Fixed, nil)
	pr.busy = slices.Clone(pr.fixed)
	var idle []*host
	for i, spec := range in.Groups {
		g := pr.group(i, spec)
		pr.groups = append(pr.groups, g)
		for _, r := range g.busy {
			pr.busy = append(pr.busy, r.hosts...)
		}
		for _, r := range g.spare {
			if r.State == Running || r.hasSliceName() {
				idle = append(idle, r.hosts...)
			}
		}
	}
	pr.live, pr.largestLive = slices.Concat(pr.busy, idle), make([]int64, len(pr.names))
	for _, h := range pr.live {
		for c, amount := range h.total {
			pr.largestLive[c] = max(pr.largestLive[c], amount)
		}
	}
}

// classify finds the groups that can hold each shape, and the nodes for those that none can.
func (pr *problem) classify() {
	pr.hostsWith = map[string][]*host{}
	for _, s := range pr.shapes {
		if s.pinnedBy != "" {
			pr.hostsWith[s.pinnedBy] = nil
			continue
		}
		fitsUnaccelerated := false
		for _, g := range pr.groups {
			if g.fits(s) {
				s.fittingGroups++
				fitsUnaccelerated = fitsUnaccelerated || !g.accelerated
			}
		}
		if s.fittingGroups > 0 && !fitsUnaccelerated {
			s.claim = fitsNoOther
			if accelerated(s.Resources) {
				s.claim = usesAccelerators
			}
		}
	}
	if len(pr.hostsWith) == 0 {
		return
	}
	for _, h := range pr.live {
		for name := range h.Total {
			if hosts, wanted := pr.hostsWith[name]; wanted {
				pr.hostsWith[name] = append(hosts, h)
			}
		}
	}
}

// addTasks sorts tasks into those that never fit, those pinned to live nodes, and the rest.
func (pr *problem) addTasks(items []*item, in Input) {
	pending := make(map[string]bool, len(in.Gangs))
	for _, gang := range in.Gangs {
		id, _, _ := strings.Cut(gang.Details, ":")
		pending[id] = true
	}
	slices.SortFunc(items, hardestFirst)
	for _, it := range items {
		switch fitsNowhere := pr.fitsNowhere(it); {
		case fitsNowhere && it.inPlacementGroup():
			// Its resources exist only once its placement group is placed. Until then the group stands for it.
			if !pending[it.placementGroup()] {
				pr.unplaceable = append(pr.unplaceable, newWait(it, in, Cause{Kind: NodesBusy}))
			}
		case fitsNowhere:
			request := it.Request
			request.Apart = it.apart
			pr.infeasible.Demands = append(pr.infeasible.Demands, ray.Demand{Request: request, Count: it.count})
			pr.unplaceable = append(pr.unplaceable, newWait(it, in, Cause{Kind: NeverFits}))
		case it.pinnedBy != "":
			pr.pinned = append(pr.pinned, it)
		default:
			pr.tasks = append(pr.tasks, it)
		}
	}
}
