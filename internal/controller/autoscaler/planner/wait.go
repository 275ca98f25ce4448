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
	// Tied means that no group could add a node for it, or for one of its bundles. InBundle means that it is
	// tasks that run inside a placement group, which are tied too.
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
	// SplitGPUs is like HasRoom, but a node may have the GPUs free only as a sum over its devices.
	SplitGPUs
	// HasRoom means that the plan finds room on a live node, so Ray should be about to start the work.
	HasRoom
)

// outcome is where a packing put some requests of an item.
type outcome struct {
	item   *item
	placed bool
	// opened is the replica that they went to, or nil for a node that was busy already.
	opened *openedReplica
}

func (p *packing) recordPlaced(q *queue, placements []placement) {
	// One outcome stands for all of an item's placements on live nodes, which are most placements.
	p.onLive = append(p.onLive[:0], make([]bool, len(q.items))...)
	p.outcomes = slices.Grow(p.outcomes, len(q.items))
	for _, placed := range placements {
		if placed.bin.opened.isRunning() {
			if p.onLive[placed.index] {
				continue
			}
			p.onLive[placed.index] = true
		}
		p.outcomes = append(p.outcomes, outcome{q.items[placed.index], true, placed.bin.opened})
	}
}

// recordGangPlaced records where a gang's bundles went. It leaves out those on live nodes unless all are,
// since Ray places all or none.
func (p *packing) recordGangPlaced(q *queue) {
	placements := p.journal
	if slices.ContainsFunc(placements, func(placed placement) bool { return !placed.bin.opened.isRunning() }) {
		placements = slices.DeleteFunc(slices.Clone(placements), func(placed placement) bool { return placed.bin.opened.isRunning() })
	}
	p.recordPlaced(q, placements)
}

// isRunning reports whether the replica runs. Nil stands for the nodes that were busy already.
func (o *openedReplica) isRunning() bool { return o == nil || o.replica.State == Running }

// waits lists all the work of the input, in no useful order. It leaves out a floor that is met, and the
// tasks of placement groups that wait themselves.
func (p *packing) waits(in Input) []Wait {
	kinds := len(p.tasks) + len(p.pinned) + len(p.gangs)
	waits := append(make([]Wait, 0, len(p.unplaceable)+kinds+1), p.unplaceable...)
	at := make(map[any]int, kinds)
	split := splitDevices(p.live)
	for _, o := range p.outcomes {
		if o.item.floor && (len(p.infeasible.Floor) > 0 || o.placed && o.opened.isRunning()) {
			continue
		}
		i, listed := at[o.item.work()]
		if !listed {
			i = len(waits)
			at[o.item.work()] = i
			waits = append(waits, newWait(o.item, in))
		}
		waits[i].Tied = waits[i].Tied || o.item.fittingGroups == 0
		p.addCauses(&waits[i], o, split)
	}
	return waits
}

// work identifies the Wait that the item is part of.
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
	case o.opened.isRunning() && slices.ContainsFunc(split, func(d Devices) bool { return d.MayBlock(o.item.Resources["GPU"]) }):
		w.add(Cause{Kind: SplitGPUs})
	case o.opened.isRunning():
		w.add(Cause{Kind: HasRoom})
	case o.opened.pool.group.BackedOff && o.opened.pool.source != spare:
		w.add(Cause{Kind: GroupBackedOff, Group: o.opened.pool.group.Name})
	case o.opened.replica == o.opened.pool.group.template:
		w.add(Cause{Kind: NotAdded, Group: o.opened.pool.group.Name})
	default:
		w.add(Cause{Kind: NotJoined, Group: o.opened.pool.group.Name, Replica: o.opened.replica.index})
	}
}

// addShortage adds the causes for requests that got no place.
func (p *packing) addShortage(w *Wait, it *item) {
	if it.fittingGroups == 0 {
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
