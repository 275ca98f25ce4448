package planner

import (
	"math"
	"slices"
)

// packing is one attempt to place all the work.
type packing struct {
	*problem
	tiers []tier
	// likeRay gives work for accelerators no precedence, as in Ray's autoscaler.
	likeRay bool
	// unplaced is the number of requests and gangs that got no node.
	unplaced int
	lines    [][sources]line
	// bins are the nodes that stay whatever else is placed.
	bins []*bin
	// blocks has, for each blockSize bins, no less than any of them has left. It is nil where unknown.
	blocks []*bin
	// forFloor is set while the floor is placed, which counts all of a node, busy or not.
	forFloor bool
	// opened are the empty replicas that got work, in order.
	opened []opening
	// journal is what the current queue has placed.
	journal []take
	// outcomes is what became of every item.
	outcomes []outcome
	onLive   []bool
	// reserved are the replicas of gangs that wait for a backed-off group.
	reserved   []*unit
	held, full []bool

	trial  bin
	usage  []float64
	offers []offer
}

// opening is an empty replica that got work.
type opening struct {
	line *line
	unit *unit
	// causes are the items that a new replica is for.
	causes []*item
}

// imagined tells that the replica will not be added, since its group is backed off.
func (o opening) imagined() bool { return o.line.source == fresh && o.line.group.BackedOff }

// newPacking starts from a cluster in which each group has planned more spare replicas.
func (pr *problem) newPacking(planned []int, tiers []tier) *packing {
	n := len(pr.groups)
	p := &packing{
		problem: pr, tiers: tiers, lines: make([][sources]line, n), held: make([]bool, n), full: make([]bool, n),
		usage: make([]float64, len(pr.names)), offers: make([]offer, n),
	}
	for i, g := range pr.groups {
		units := slices.Concat(g.spare, slices.Repeat([]*unit{g.blank}, planned[i]))
		p.lines[i] = [sources]line{
			spare: {group: g, source: spare, units: units, size: len(units)},
			fresh: {group: g, source: fresh, size: g.Max - g.size - planned[i]},
			stuck: {group: g, source: stuck, units: slices.Clone(g.stuck), size: len(g.stuck)},
		}
	}
	return p
}

// begin empties the bins of what was placed so far, since the floor and the demand share nodes.
func (p *packing) begin(forFloor bool) {
	p.forFloor, p.bins, p.blocks = forFloor, p.bins[:0], nil
	p.addBins(p.busy, nil)
	for _, o := range p.opened {
		if o.line.source != stuck && !o.imagined() {
			p.addBins(o.unit.hosts, &opening{line: o.line, unit: o.unit})
		}
	}
	// Replicas that do not start are the last resort of both, so each may count on the same ones.
	for i, g := range p.groups {
		p.lines[i][stuck].used = 0
		if g.BackedOff {
			p.lines[i][fresh].used = 0
		}
	}
}

func (p *packing) addBins(hosts []*host, from *opening) []*bin {
	bins, columns := make([]bin, len(hosts)), len(p.names)
	left := make([]int64, len(hosts)*columns)
	for i, h := range hosts {
		bins[i].left = left[i*columns:][:0:columns]
		bins[i].reset(h, p.forFloor)
		bins[i].at, bins[i].from = len(p.bins), from
		p.bins = append(p.bins, &bins[i])
	}
	return p.bins[len(p.bins)-len(hosts):]
}

func (p *packing) placeFloor() {
	if len(p.floor) > 0 {
		p.begin(true)
		p.placeAll(p.floor)
	}
}

func (p *packing) placeDemand() {
	if !p.hasDemand() {
		return
	}
	p.begin(false)
	p.placeLocal()
	tasks, gangs := p.tasks, p.gangs
	if p.likeRay {
		tasks, gangs = slices.SortedFunc(slices.Values(tasks), rayOrder), slices.SortedFunc(slices.Values(gangs), rayGangOrder)
	}
	for _, kind := range gangs {
		// Gangs go before tasks, unless those have more claim to accelerators.
		n := 0
		for !p.likeRay && n < len(tasks) && tasks[n].claim > kind.claim() {
			n++
		}
		if n > 0 {
			p.placeAll(tasks[:n])
			tasks = tasks[n:]
		}
		p.placeGangs(kind)
	}
	p.placeAll(tasks)
}

// placeLocal places the tasks that only certain live nodes can hold.
func (p *packing) placeLocal() {
	if len(p.local) == 0 {
		return
	}
	binOf := make(map[*host]*bin, len(p.bins))
	for _, b := range p.bins {
		binOf[b.host] = b
	}
	for _, it := range p.local {
		left := it.count
		for _, h := range p.holders[it.local] {
			if left == 0 {
				break
			}
			if binOf[h] == nil {
				if h.holds(it.shape) == 0 {
					continue
				}
				l := &p.lines[h.unit.group.index][spare]
				for _, b := range p.open(l, slices.Index(l.units, h.unit), nil) {
					binOf[b.host] = b
				}
			}
			if count := min(left, binOf[h].room(it.shape, it.apart)); count > 0 {
				binOf[h].put(it, count)
				left -= count
				p.outcomes = append(p.outcomes, outcome{it, true, binOf[h].from})
			}
		}
		if left > 0 {
			p.outcomes = append(p.outcomes, outcome{item: it})
		}
	}
}

// placeAll places as many of the items as it can.
func (p *packing) placeAll(items []*item) {
	q := newQueue(items, len(p.names))
	p.journal = p.journal[:0]
	p.pour(q, p.bins)
	p.grow(q, true)
	p.notePlaced(q, p.journal)
	p.noteWaiting(q, false)
	for _, left := range q.left {
		p.unplaced += int(min(left, math.MaxInt32))
	}
}

func (p *packing) pour(q *queue, bins []*bin) {
	for _, b := range bins {
		if q.waiting == 0 {
			return
		}
		if before := len(p.journal); q.mayFit(b, 1) {
			p.journal = q.fill(b, 1, p.journal)
			q.settle(p.journal[before:])
		}
	}
}

// grow gives the rest of the queue to empty replicas, each time to the one that it suits best.
// If bounded, work for a group that has had its maxAdd is left to the next plan, not to a worse group.
func (p *packing) grow(q *queue, bounded bool) {
	for _, t := range p.tiers {
		if q.waiting == 0 {
			return
		}
		for i := range p.offers {
			l := &p.lines[i][t.source]
			p.offers[i] = offer{line: l, at: l.used, takes: p.offers[i].takes}
		}
		for best := p.best(t, q); best != nil; best = p.best(t, q) {
			l := best.line
			planned := p.lines[l.group.index][spare].size - len(l.group.spare)
			if bounded && l.source == fresh && planned+l.used >= maxAdd {
				for _, taken := range best.takes {
					q.drop(taken.index)
					p.outcomes = append(p.outcomes, outcome{q.items[taken.index], true, &opening{line: l, unit: l.group.blank}})
				}
				continue
			}
			p.pour(q, p.open(l, best.at, best.causes(q)))
			best.at++
		}
	}
}

func (p *packing) best(t tier, q *queue) *offer {
	var best *offer
	for i := range p.offers {
		if o := &p.offers[i]; q.waiting > 0 && p.renew(o, t, q) && (best == nil || o.beats(best)) {
			best = o
		}
	}
	return best
}

// causes leaves out the work that merely fills up a node with accelerators.
func (o *offer) causes(q *queue) []*item {
	if o.line.at(o.at) != o.line.group.blank {
		return nil
	}
	causes := make([]*item, 0, len(o.takes))
	for _, t := range o.takes {
		if it := q.items[t.index]; it.claim == q.items[o.takes[0].index].claim {
			causes = append(causes, it)
		}
	}
	return causes
}

func (p *packing) open(l *line, at int, causes []*item) []*bin {
	u := l.at(at)
	l.use(at)
	o := opening{l, u, causes}
	p.opened = append(p.opened, o)
	return p.addBins(u.hosts, &o)
}

// noteWaiting notes the groups that could hold what is left of the queue, had they more room.
func (p *packing) noteWaiting(q *queue, gang bool) {
	for j, it := range q.items {
		if q.left[j] > 0 {
			p.outcomes = append(p.outcomes, outcome{item: it})
		}
	}
	for i, g := range p.groups {
		for j, it := range q.items {
			if q.left[j] > 0 && g.fits(it.shape) {
				p.held[i] = p.held[i] || g.BackedOff
				p.full[i] = p.full[i] || gang || !g.BackedOff || g.size >= g.Max
				break
			}
		}
	}
}
