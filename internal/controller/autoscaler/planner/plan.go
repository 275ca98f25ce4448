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
	// maxCompared is the most shapes for which Ray's order is tried too, since that doubles the time.
	maxCompared = 100
)

// Plan decides which replicas to add and which to remove. Equal inputs give equal decisions.
func Plan(in Input) Decision {
	pr := newProblem(in)
	p := pr.packUntilStable()
	wanted, needed := p.additions(), p.needed()
	adds := pr.limit(wanted, in.Conservative)
	d := Decision{Infeasible: pr.infeasible, Waits: p.waits(in)}
	for i, g := range pr.groups {
		change := Change{Group: g.Name, Add: adds[i], Remove: g.removals(needed)}
		if change.Add > 0 {
			change.Why = p.explainAdditions(g)
		}
		if change.Add > 0 || len(change.Remove) > 0 {
			d.Changes = append(d.Changes, change)
		}
		if p.waitsFor(g) {
			d.BackedOff = append(d.BackedOff, g.Name)
		}
		if p.full[i] && adds[i] == wanted[i] {
			d.Full = append(d.Full, g.Name)
		}
	}
	return d
}

// additions is the number of new replicas that each group needs.
func (p *packing) additions() []int {
	adds := make([]int, len(p.groups))
	for _, o := range p.opened {
		if g := o.pool.group; o.replica == g.template && !o.hypothetical() {
			adds[g.index]++
		}
	}
	for i, g := range p.groups {
		adds[i] = max(adds[i], g.belowMin())
	}
	return adds
}

// needed returns the replicas that work counts on. That includes idle ones that it can use now, even if
// another group will suit it better once that has started.
func (p *packing) needed() map[*replica]bool {
	needed, awaitsStart := make(map[*replica]bool, len(p.opened)), false
	for _, r := range p.reserved {
		needed[r] = true
	}
	for _, o := range p.opened {
		needed[o.replica] = true
		awaitsStart = awaitsStart || o.replica.State != Running
	}
	removable := func(h *host) bool { return h.replica != nil && !needed[h.replica] && h.replica.expired() }
	if awaitsStart && slices.ContainsFunc(p.live, removable) {
		for _, o := range p.pack(p.additions(), liveFirst).opened {
			needed[o.replica] = needed[o.replica] || o.replica.State == Running
		}
	}
	return needed
}

// waitsFor reports whether the group is backed off and work has nowhere else to go.
func (p *packing) waitsFor(g *group) bool {
	return g.BackedOff && (p.backedOff[g.index] || slices.ContainsFunc(p.opened, func(o openedReplica) bool {
		return o.pool.group == g && o.pool.source != spare
	}))
}

// limit cuts the additions down to what may start now. Conservative does not slow the replicas that Min asks for.
func (pr *problem) limit(wanted []int, conservative bool) []int {
	adds := make([]int, len(wanted))
	workers, starting := 0, 0
	for i, g := range pr.groups {
		// A replica that is being removed still counts against Max, since Ray may refuse to drain it.
		adds[i] = max(min(wanted[i], maxAdd, g.Max-len(g.Replicas)), 0)
		starting += min(adds[i], g.belowMin()) * g.Hosts
		for _, r := range slices.Concat(g.busy, g.spare) {
			if r.State == Running {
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
