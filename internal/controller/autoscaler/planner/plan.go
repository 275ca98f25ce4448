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
	// maxCompared is the most shapes that are also packed in Ray's order, which doubles the time.
	maxCompared = 100
)

// Plan decides which replicas to add and which to remove. Equal inputs give equal decisions.
func Plan(in Input) Decision {
	pr := newProblem(in)
	p := pr.settle()
	wanted, needed := p.additions(), p.needed()
	adds := pr.limit(wanted, in.Conservative)
	d := Decision{Infeasible: pr.infeasible, Waits: p.waits(in)}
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
