package planner

import (
	"cmp"
	"slices"
)

// packUntilStable packs, and then packs again as the next plan will, with the new replicas starting, until
// the two agree. Greedy packing depends on what it starts from, so without this the next plan could add more
// replicas, or leave some of them unused.
func (pr *problem) packUntilStable() *packing {
	planned := make([]int, len(pr.groups))
	for i, g := range pr.groups {
		planned[i] = g.belowMin()
	}
	for round := 1; ; round++ {
		p := pr.pack(planned, tiers)
		adds := p.additions()
		if slices.Equal(adds, planned) || round == maxRounds || pr.stableAfterOneRound() {
			return p
		}
		planned = adds
	}
}

// stableAfterOneRound reports whether a second round is sure to repeat the first. That holds when every
// choice was the best of all groups, since it is then also the best of those that were chosen.
func (pr *problem) stableAfterOneRound() bool {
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
	try := func(inRayOrder bool) {
		p := pr.newPacking(planned, tiers)
		p.inRayOrder = inRayOrder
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

// differsFromRay reports whether Ray's order differs from ours, and is worth the time to try.
func (pr *problem) differsFromRay() bool {
	shapes := len(pr.tasks) + len(pr.gangs)
	return shapes > 1 && shapes <= maxCompared &&
		(slices.ContainsFunc(pr.tasks, func(it *item) bool { return it.claim > noClaim }) ||
			slices.ContainsFunc(pr.gangs, func(k *gangKind) bool { return k.claim() > noClaim }))
}

// cost ranks packings. All but unplaced count Pods.
type cost struct {
	// unplaced counts the requests and gangs without a node.
	unplaced int
	// notStarting are the stuck and hypothetical Pods that got work.
	notStarting int
	// unplanned are the new Pods beyond those that the packing began with. Of these, accelerated have accelerators.
	unplanned, accelerated int
	// added are all new Pods, and used all that were opened.
	added, used int
}

// below reports whether a is better. A packing that adds more accelerators never is.
func (a cost) below(b cost) bool {
	return a.accelerated <= b.accelerated && cmp.Or(
		cmp.Compare(a.unplaced, b.unplaced),
		cmp.Compare(a.notStarting, b.notStarting),
		cmp.Compare(a.unplanned, b.unplanned),
		cmp.Compare(a.added, b.added),
		cmp.Compare(a.used, b.used),
	) < 0
}

func (p *packing) cost() cost {
	c := cost{unplaced: p.unplaced}
	for _, o := range p.opened {
		g := o.pool.group
		c.used += g.Hosts
		switch {
		case o.hypothetical() || o.pool.source == stuck:
			c.notStarting += g.Hosts
		case o.pool.source == fresh:
			c.unplanned += g.Hosts
			c.added += g.Hosts
			if g.accelerated {
				c.accelerated += g.Hosts
			}
		case o.replica == g.template:
			c.added += g.Hosts
		}
	}
	return c
}
