package planner

import (
	"cmp"
	"slices"
)

// settle packs, and then packs again as the next plan will, with the new replicas starting, until
// the two agree. Greedy packing depends on what it starts from, so without this the next plan
// could add more, or leave some of them unused.
func (pr *problem) settle() *packing {
	planned := make([]int, len(pr.groups))
	for i, g := range pr.groups {
		planned[i] = g.belowMin()
	}
	for round := 1; ; round++ {
		p := pr.pack(planned, tiers)
		adds := p.additions()
		if slices.Equal(adds, planned) || round == maxRounds || pr.repeats() {
			return p
		}
		planned = adds
	}
}

// repeats tells that a second round would make the same choices as the first: each was the best of
// all groups, so it is also the best of those that were chosen.
func (pr *problem) repeats() bool {
	if len(pr.floor) > 0 && pr.hasDemand() || pr.differsFromRay() {
		return false
	}
	return !slices.ContainsFunc(pr.groups, func(g *group) bool {
		return g.BackedOff || len(g.stuck) > 0 || len(g.spare) > max(g.keptForMin(), 0)
	})
}

// pack places the demand and the floor. Either may bring nodes that serve the other, so it tries
// both orders. It also tries Ray's own, which now and then needs fewer workers.
func (pr *problem) pack(planned []int, tiers []tier) *packing {
	best := pr.newPacking(planned, tiers)
	best.placeDemand()
	best.placeFloor()
	try := func(likeRay bool) {
		p := pr.newPacking(planned, tiers)
		p.likeRay = likeRay
		p.placeFloor()
		p.placeDemand()
		if p.cost().below(best.cost()) {
			best = p
		}
	}
	if len(pr.floor) > 0 && pr.hasDemand() {
		try(false)
	}
	if pr.differsFromRay() {
		try(true)
	}
	return best
}

// differsFromRay tells whether Ray's order is another one, and worth the time.
func (pr *problem) differsFromRay() bool {
	shapes := len(pr.tasks) + len(pr.gangs)
	return shapes > 1 && shapes <= maxCompared &&
		(slices.ContainsFunc(pr.tasks, func(it *item) bool { return it.claim > noClaim }) ||
			slices.ContainsFunc(pr.gangs, func(k *gangKind) bool { return k.claim() > noClaim }))
}

// cost counts the work without a node, and Pods.
type cost struct {
	unplaced int
	// held do not start, and unplanned are not among those that the packing began with.
	held, unplanned, added, used int
	// accelerated are unplanned too.
	accelerated int
}

func (a cost) below(b cost) bool {
	return a.accelerated <= b.accelerated && cmp.Or(
		cmp.Compare(a.unplaced, b.unplaced),
		cmp.Compare(a.held, b.held),
		cmp.Compare(a.unplanned, b.unplanned),
		cmp.Compare(a.added, b.added),
		cmp.Compare(a.used, b.used),
	) < 0
}

func (p *packing) cost() cost {
	c := cost{unplaced: p.unplaced}
	for _, o := range p.opened {
		g := o.line.group
		c.used += g.Hosts
		switch {
		case o.imagined() || o.line.source == stuck:
			c.held += g.Hosts
		case o.line.source == fresh:
			c.unplanned += g.Hosts
			c.added += g.Hosts
			if g.accelerated {
				c.accelerated += g.Hosts
			}
		case o.unit == g.blank:
			c.added += g.Hosts
		}
	}
	return c
}
