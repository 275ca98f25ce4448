package planner

import (
	"cmp"
	"slices"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// Wait is one kind of work that has no node yet: tasks and actors of one shape, equal placement
// groups, or the part of request_resources that the live nodes do not cover.
type Wait struct {
	// Key is the same for the same work in every plan.
	Key string
	// Work has one demand, one of the equal gangs, or the floor.
	Work ray.Unmet
	// Count is the number of tasks, or of placement groups.
	Count int64
	// Hardest is the request that fits nowhere, if there is one, and else the one that is placed first.
	Hardest ray.Request
	// Tied means that no group could add a node for it, or for one of its bundles. InBundle is the
	// same for tasks that run inside a placement group.
	Tied, InBundle bool
	// Causes is never empty. It has each kind once, in the order of the kinds.
	Causes []Cause
}

// Cause is what a part of the work waits for.
type Cause struct {
	Kind CauseKind
	// Group is set for GroupBackedOff, GroupAtMax, NotJoined and NotAdded.
	Group string
	// Replica is, for NotJoined, an index into the group's Replicas.
	Replica int
}

// CauseKind is the kind of a Cause.
type CauseKind int

const (
	// NeverFits is for the work in Decision.Infeasible.
	NeverFits CauseKind = iota
	// GroupBackedOff means that the only room is in a group whose Pods do not start.
	GroupBackedOff
	// GroupAtMax means that the groups which fit may not grow enough.
	GroupAtMax
	// NotJoined means that the plan counts on a replica that was added, and does not run yet.
	NotJoined
	// NotAdded means that the plan counts on a replica that is yet to be added.
	NotAdded
	// NodesBusy means that no group fits, and the live nodes that do have no room.
	NodesBusy
	// SplitGPUs is HasRoom where a node may have the GPUs free only as a sum over its devices.
	SplitGPUs
	// HasRoom means that the plan finds room on a live node, so Ray should be about to start the work.
	HasRoom
)

// outcome is where a packing put some requests of an item.
type outcome struct {
	item   *item
	placed bool
	// from is the empty replica that they went to, if any.
	from *opening
}

func (p *packing) notePlaced(q *queue, takes []take) {
	// Live nodes are all alike here, and most takes are on them.
	p.onLive = append(p.onLive[:0], make([]bool, len(q.items))...)
	p.outcomes = slices.Grow(p.outcomes, len(q.items))
	for _, t := range takes {
		if t.bin.from.runs() {
			if p.onLive[t.index] {
				continue
			}
			p.onLive[t.index] = true
		}
		p.outcomes = append(p.outcomes, outcome{q.items[t.index], true, t.bin.from})
	}
}

// noteGangPlaced leaves out the bundles on live nodes, unless all are: Ray places all or none.
func (p *packing) noteGangPlaced(q *queue) {
	takes := p.journal
	if slices.ContainsFunc(takes, func(t take) bool { return !t.bin.from.runs() }) {
		takes = slices.DeleteFunc(slices.Clone(takes), func(t take) bool { return t.bin.from.runs() })
	}
	p.notePlaced(q, takes)
}

// runs is also true of nil, which stands for the nodes that have work already.
func (o *opening) runs() bool { return o == nil || o.unit.State == Running }

// waits lists all the work of the input, in no useful order. It leaves out a floor that is met, and the
// tasks of placement groups that wait themselves.
func (p *packing) waits(in Input) []Wait {
	kinds := len(p.tasks) + len(p.local) + len(p.gangs)
	waits := append(make([]Wait, 0, len(p.unplaceable)+kinds+1), p.unplaceable...)
	at := make(map[any]int, kinds)
	split := splitDevices(p.live)
	for _, o := range p.outcomes {
		if o.item.floor && (len(p.infeasible.Floor) > 0 || o.placed && o.from.runs()) {
			continue
		}
		i, listed := at[o.item.work()]
		if !listed {
			i = len(waits)
			at[o.item.work()] = i
			waits = append(waits, newWait(o.item, in))
		}
		waits[i].Tied = waits[i].Tied || o.item.homes == 0
		p.addCauses(&waits[i], o, split)
	}
	return waits
}

// work identifies what the item is part of.
func (it *item) work() any {
	switch {
	case it.gang != nil:
		return it.gang
	case it.floor:
		return floorKey
	}
	return it
}

const floorKey = "floor"

func newWait(it *item, in Input, causes ...Cause) Wait {
	w := Wait{Count: 1, Hardest: it.Request, InBundle: it.inPlacementGroup(), Causes: causes}
	switch {
	case it.gang != nil:
		w.Key, w.Work.Gangs, w.Count = "gang "+it.gang.key, it.gang.gangs[:1], int64(len(it.gang.gangs))
	case it.floor:
		w.Key, w.Work.Floor = floorKey, in.Floor
	default:
		w.Key, w.Count = "tasks "+it.key+it.apart, it.count
		w.Work.Demands = []ray.Demand{{Request: it.Request, Count: it.count}}
	}
	return w
}

func (p *packing) addCauses(w *Wait, o outcome, split []Devices) {
	switch {
	case !o.placed:
		p.addShortage(w, o.item)
	case o.from.runs() && slices.ContainsFunc(split, func(d Devices) bool { return d.MayBlock(o.item.Resources["GPU"]) }):
		w.add(Cause{Kind: SplitGPUs})
	case o.from.runs():
		w.add(Cause{Kind: HasRoom})
	case o.from.line.group.BackedOff && o.from.line.source != spare:
		w.add(Cause{Kind: GroupBackedOff, Group: o.from.line.group.Name})
	case o.from.unit == o.from.line.group.blank:
		w.add(Cause{Kind: NotAdded, Group: o.from.line.group.Name})
	default:
		w.add(Cause{Kind: NotJoined, Group: o.from.line.group.Name, Replica: o.from.unit.index})
	}
}

// addShortage is for requests that got no place.
func (p *packing) addShortage(w *Wait, it *item) {
	if it.homes == 0 {
		w.add(Cause{Kind: NodesBusy})
		return
	}
	for _, g := range p.groups {
		if !g.fits(it.shape) {
			continue
		}
		if g.BackedOff {
			w.add(Cause{Kind: GroupBackedOff, Group: g.Name})
		} else {
			w.add(Cause{Kind: GroupAtMax, Group: g.Name})
		}
	}
}

func (w *Wait) add(cause Cause) {
	i, has := slices.BinarySearchFunc(w.Causes, cause, func(a, b Cause) int { return cmp.Compare(a.Kind, b.Kind) })
	if !has {
		w.Causes = slices.Insert(w.Causes, i, cause)
	}
}
