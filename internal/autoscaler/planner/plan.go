package planner

import (
	"cmp"
	"slices"
)

const (
	// maxAdd is the most replicas that one plan adds to a group.
	maxAdd = 1000
	// minStarting is the number of Pods that may start at once in the smallest Conservative cluster.
	minStarting = 5
	// maxRounds bounds the search for a packing that the next plan will repeat.
	maxRounds = 6
)

// Plan decides which replicas to add and which to remove. Equal inputs give equal decisions.
func Plan(in Input) Decision {
	pr := newProblem(in)
	p := pr.settle()
	wanted, needed := p.additions(), p.needed()
	adds := pr.limit(wanted, in.Conservative)
	d := Decision{Infeasible: pr.infeasible}
	for i, g := range pr.groups {
		change := Change{Group: g.Name, Add: adds[i], Remove: g.removals(needed)}
		if change.Add > 0 {
			change.Why = p.why(g)
		}
		if change.Add > 0 || len(change.Remove) > 0 {
			d.Changes = append(d.Changes, change)
		}
		if p.waitsFor(g) {
			d.Held = append(d.Held, g.Name)
		}
		if p.full[i] && adds[i] == wanted[i] {
			d.Full = append(d.Full, g.Name)
		}
	}
	return d
}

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
	if len(pr.floor) > 0 && pr.hasDemand() {
		return false
	}
	return !slices.ContainsFunc(pr.groups, func(g *group) bool {
		return g.BackedOff || len(g.stuck) > 0 || len(g.spare) > max(g.keptForMin(), 0)
	})
}

// pack places the demand and the floor. Either may bring nodes that serve the other, so it tries
// both orders.
func (pr *problem) pack(planned []int, tiers []tier) *packing {
	p := pr.newPacking(planned, tiers)
	p.placeDemand()
	p.placeFloor()
	if len(pr.floor) == 0 || !pr.hasDemand() {
		return p
	}
	other := pr.newPacking(planned, tiers)
	other.placeFloor()
	other.placeDemand()
	if slices.Compare(other.cost(), p.cost()) < 0 {
		return other
	}
	return p
}

// cost is the Pods that are not even planned, those that are added, and all that are used.
func (p *packing) cost() []int {
	cost := make([]int, 3)
	for _, o := range p.opened {
		g := o.line.group
		if o.line.source == fresh && !o.imagined() {
			cost[0] += g.Hosts
		}
		if o.unit == g.blank && !o.imagined() {
			cost[1] += g.Hosts
		}
		cost[2] += g.Hosts
	}
	return cost
}

// additions is the number of new replicas that each group needs.
func (p *packing) additions() []int {
	adds := make([]int, len(p.groups))
	for _, o := range p.opened {
		if g := o.line.group; o.unit == g.blank && !o.imagined() {
			adds[g.index]++
		}
	}
	for i, g := range p.groups {
		adds[i] = max(adds[i], g.belowMin())
	}
	return adds
}

// needed is the replicas that work counts on. That includes idle ones that it can use now, even if
// it will suit another group better once that has started.
func (p *packing) needed() map[*unit]bool {
	needed, waits := make(map[*unit]bool, len(p.opened)), false
	for _, u := range p.reserved {
		needed[u] = true
	}
	for _, o := range p.opened {
		needed[o.unit] = true
		waits = waits || o.unit.State != Running
	}
	doomed := func(h *host) bool { return h.unit != nil && !needed[h.unit] && h.unit.expired() }
	if waits && slices.ContainsFunc(p.live, doomed) {
		for _, o := range p.pack(p.additions(), liveFirst).opened {
			needed[o.unit] = needed[o.unit] || o.unit.State == Running
		}
	}
	return needed
}

// waitsFor tells whether the group is backed off and work has nowhere else to go.
func (p *packing) waitsFor(g *group) bool {
	return g.BackedOff && (p.held[g.index] || slices.ContainsFunc(p.opened, func(o opening) bool {
		return o.line.group == g && o.line.source != spare
	}))
}

// limit cuts the additions down to what may start now. Min is not slowed by Conservative.
func (pr *problem) limit(wanted []int, conservative bool) []int {
	adds := make([]int, len(wanted))
	workers, starting := 0, 0
	for i, g := range pr.groups {
		// A replica that is being removed still counts against Max, since Ray may refuse to drain it.
		adds[i] = max(min(wanted[i], maxAdd, g.Max-len(g.Replicas)), 0)
		starting += min(adds[i], g.belowMin()) * g.Hosts
		for _, u := range slices.Concat(g.busy, g.spare) {
			if u.State == Running {
				workers += g.Hosts
			} else {
				starting += g.Hosts
			}
		}
	}
	if !conservative {
		return adds
	}
	order := slices.Clone(pr.groups)
	slices.SortStableFunc(order, func(a, b *group) int {
		return cmp.Or(trueFirst(a.accelerated, b.accelerated), cmp.Compare(b.Priority, a.Priority))
	})
	for _, g := range order {
		forMin := min(adds[g.index], g.belowMin())
		allowed := max(max(workers, minStarting)-starting, 0) / g.Hosts
		if starting == 0 {
			// A replica with more hosts than the limit would never start.
			allowed = max(allowed, 1)
		}
		more := min(adds[g.index]-forMin, allowed)
		adds[g.index] = forMin + more
		starting += more * g.Hosts
	}
	return adds
}
