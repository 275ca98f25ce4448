package planner

import (
	"math"
	"slices"
)

// packing is one attempt to place all the work.
type packing struct {
	*problem
	tiers []tier
	// inRayOrder gives work for accelerators no precedence, as in Ray's autoscaler.
	inRayOrder bool
	// unplaced is the number of requests and gangs that got no node.
	unplaced int
	// pools holds the empty replicas, by group and source.
	pools [][sources]replicaPool
	// bins are the nodes that stay whatever else is placed.
	bins []*bin
	// blocks has an upperBound for each blockSize bins, or nil where none is known.
	blocks []*bin
	// forFloor is set while the floor is placed, which counts all of a node, busy or not.
	forFloor bool
	// opened are the empty replicas that got work, in order.
	opened []openedReplica
	// journal is what the current queue has placed, so that it can be undone.
	journal []placement
	// outcomes is what became of every item.
	outcomes []outcome
	// reserved are the replicas of gangs that wait for a backed-off group.
	reserved []*replica
	// backedOff and full say, by group, whether work waits for it to start Pods or to have room.
	backedOff, full []bool

	// The rest is scratch space, kept to avoid allocations.
	trial  bin
	usage  []float64
	offers []offer
	onLive []bool
}

// openedReplica is an empty replica that got work.
type openedReplica struct {
	pool    *replicaPool
	replica *replica
	// causes are the items that a new replica is for.
	causes []*item
}

// hypothetical reports whether the replica will not be added, since its group is backed off.
func (o openedReplica) hypothetical() bool { return o.pool.source == fresh && o.pool.group.BackedOff }

// newPacking starts from a cluster in which planned[i] replicas have been added to group i, and are starting.
func (pr *problem) newPacking(planned []int, tiers []tier) *packing {
	n := len(pr.groups)
	p := &packing{
		problem: pr, tiers: tiers, pools: make([][sources]replicaPool, n), backedOff: make([]bool, n), full: make([]bool, n),
		usage: make([]float64, len(pr.names)), offers: make([]offer, n),
	}
	for i, g := range pr.groups {
		replicas := slices.Concat(g.spare, slices.Repeat([]*replica{g.template}, planned[i]))
		p.pools[i] = [sources]replicaPool{
			spare: {group: g, source: spare, replicas: replicas, size: len(replicas)},
			fresh: {group: g, source: fresh, size: g.Max - g.size - planned[i]},
			stuck: {group: g, source: stuck, replicas: slices.Clone(g.stuck), size: len(g.stuck)},
		}
	}
	return p
}

// begin starts placing the floor or the demand. It empties the bins, since the two may use the same nodes.
func (p *packing) begin(forFloor bool) {
	p.forFloor, p.bins, p.blocks = forFloor, p.bins[:0], nil
	p.addBins(p.busy, nil)
	for _, o := range p.opened {
		if o.pool.source != stuck && !o.hypothetical() {
			p.addBins(o.replica.hosts, &openedReplica{pool: o.pool, replica: o.replica})
		}
	}
	// The floor and the demand may both count on the same stuck or hypothetical replicas, so those are released.
	for i, g := range p.groups {
		p.pools[i][stuck].used = 0
		if g.BackedOff {
			p.pools[i][fresh].used = 0
		}
	}
}

// addBins adds a bin for each host, and returns the new bins. Their vectors share one allocation.
func (p *packing) addBins(hosts []*host, opened *openedReplica) []*bin {
	bins, columns := make([]bin, len(hosts)), len(p.names)
	left := make([]int64, len(hosts)*columns)
	for i, h := range hosts {
		bins[i].left = left[i*columns:][:0:columns]
		bins[i].reset(h, p.forFloor)
		bins[i].index, bins[i].opened = len(p.bins), opened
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
	p.placePinned()
	tasks, gangs := p.tasks, p.gangs
	if p.inRayOrder {
		tasks = slices.SortedFunc(slices.Values(tasks), rayOrder)
		gangs = slices.SortedFunc(slices.Values(gangs), rayGangOrder)
	}
	for _, kind := range gangs {
		// Gangs go before tasks, unless those have more claim to accelerators.
		n := 0
		for !p.inRayOrder && n < len(tasks) && tasks[n].claim > kind.claim() {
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

// placePinned places the tasks that only certain live nodes can hold.
func (p *packing) placePinned() {
	if len(p.pinned) == 0 {
		return
	}
	binOf := make(map[*host]*bin, len(p.bins))
	for _, b := range p.bins {
		binOf[b.host] = b
	}
	for _, it := range p.pinned {
		left := it.count
		for _, h := range p.hostsWith[it.pinnedBy] {
			if left == 0 {
				break
			}
			if binOf[h] == nil {
				if h.capacity(it.shape) == 0 {
					continue
				}
				pool := &p.pools[h.replica.group.index][spare]
				for _, b := range p.open(pool, slices.Index(pool.replicas, h.replica), nil) {
					binOf[b.host] = b
				}
			}
			if count := min(left, binOf[h].room(it.shape, it.apart)); count > 0 {
				binOf[h].put(it, count)
				left -= count
				p.outcomes = append(p.outcomes, outcome{it, true, binOf[h].opened})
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
	p.fillBins(q, p.bins)
	p.grow(q, true)
	p.recordPlaced(q, p.journal)
	p.recordWaiting(q, false)
	for _, left := range q.left {
		p.unplaced += int(min(left, math.MaxInt32))
	}
}

// fillBins puts as much of the queue as fits into the bins, in order.
func (p *packing) fillBins(q *queue, bins []*bin) {
	for _, b := range bins {
		if q.waiting == 0 {
			return
		}
		if q.mayFit(b, root) {
			before := len(p.journal)
			p.journal = q.fill(b, root, p.journal)
			q.commit(p.journal[before:])
		}
	}
}

// grow gives the rest of the queue to empty replicas, each time to the one that suits it best. If bounded,
// work for a group that has had its maxAdd is left to the next plan, not given to a worse group.
func (p *packing) grow(q *queue, bounded bool) {
	for _, t := range p.tiers {
		if q.waiting == 0 {
			return
		}
		for i := range p.offers {
			pool := &p.pools[i][t.source]
			p.offers[i] = offer{pool: pool, at: pool.used, placements: p.offers[i].placements}
		}
		for best := p.best(t, q); best != nil; best = p.best(t, q) {
			pool := best.pool
			planned := p.pools[pool.group.index][spare].size - len(pool.group.spare)
			if bounded && pool.source == fresh && planned+pool.used >= maxAdd {
				p.postpone(q, best)
				continue
			}
			p.fillBins(q, p.open(pool, best.at, best.causes(q)))
			best.at++
		}
	}
}

// postpone leaves the items of an offer to the next plan, as work for replicas that are yet to be added.
func (p *packing) postpone(q *queue, o *offer) {
	for _, placed := range o.placements {
		q.drop(placed.index)
		later := &openedReplica{pool: o.pool, replica: o.pool.group.template}
		p.outcomes = append(p.outcomes, outcome{q.items[placed.index], true, later})
	}
}

// best returns the best offer of any group in the tier, or nil.
func (p *packing) best(t tier, q *queue) *offer {
	var best *offer
	for i := range p.offers {
		if o := &p.offers[i]; q.waiting > 0 && p.refreshOffer(o, t, q) && (best == nil || o.beats(best)) {
			best = o
		}
	}
	return best
}

// causes returns the items that a new replica would be added for, or nil if the replica exists. It leaves out
// the work that merely fills up a node with accelerators.
func (o *offer) causes(q *queue) []*item {
	if o.pool.at(o.at) != o.pool.group.template {
		return nil
	}
	causes := make([]*item, 0, len(o.placements))
	for _, placed := range o.placements {
		if it := q.items[placed.index]; it.claim == q.items[o.placements[0].index].claim {
			causes = append(causes, it)
		}
	}
	return causes
}

// open marks a replica of the pool as having work, and returns its new bins.
func (p *packing) open(pool *replicaPool, at int, causes []*item) []*bin {
	r := pool.at(at)
	pool.use(at)
	o := openedReplica{pool, r, causes}
	p.opened = append(p.opened, o)
	return p.addBins(r.hosts, &o)
}

// recordWaiting records what is left of the queue, and the groups that could hold it if they had more room.
func (p *packing) recordWaiting(q *queue, gang bool) {
	for j, it := range q.items {
		if q.left[j] > 0 {
			p.outcomes = append(p.outcomes, outcome{item: it})
		}
	}
	for i, g := range p.groups {
		for j, it := range q.items {
			if q.left[j] > 0 && g.fits(it.shape) {
				p.backedOff[i] = p.backedOff[i] || g.BackedOff
				p.full[i] = p.full[i] || gang || !g.BackedOff || g.size >= g.Max
				break
			}
		}
	}
}
