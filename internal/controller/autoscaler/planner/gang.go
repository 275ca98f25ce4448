package planner

import (
	"cmp"
	"slices"
)

// blockSize is the number of bins that a gang can skip with one test. Each gang goes through all the bins on
// its own, unlike tasks, so skipping full ones matters.
const blockSize = 32

// placeGangs places the gangs of a kind, up to the first that does not fit.
func (p *packing) placeGangs(kind *gangKind) {
	q, from := newQueue(kind.items, len(p.names)), 0
	for placed := range kind.gangs {
		bins, opened := len(p.bins), len(p.opened)
		if !p.tryGang(q, from) && len(kind.items) > 1 {
			// An easy bundle may have taken the only place of another, so try again with the least flexible first.
			p.undo(q, bins, opened)
			items := slices.Clone(kind.items)
			slices.SortStableFunc(items, func(a, b *item) int { return cmp.Compare(a.fittingGroups, b.fittingGroups) })
			q = newQueue(items, len(p.names))
			p.tryGang(q, from)
		}
		if q.waiting > 0 || slices.ContainsFunc(p.opened[opened:], openedReplica.hypothetical) {
			p.unplaced += len(kind.gangs) - placed
			p.recordBlockedGang(q, p.opened[opened:])
			p.undo(q, bins, opened)
			return
		}
		p.recordGangPlaced(q)
		for _, bundle := range p.journal {
			for _, label := range kind.private {
				bundle.bin.removeApartLabel(label)
			}
		}
		// Gangs of a kind are equal, so the next can skip the bins that came before this one's first.
		if len(p.journal) > 0 {
			from = p.journal[0].bin.index
		}
	}
}

// tryGang places one gang's bundles, in the bins from an index on and then in empty replicas. It reports
// whether all found a place.
func (p *packing) tryGang(q *queue, from int) bool {
	q.reset()
	p.journal = p.journal[:0]
	for block := from / blockSize; block*blockSize < len(p.bins) && q.waiting > 0; block++ {
		bins := p.bins[block*blockSize : min((block+1)*blockSize, len(p.bins))]
		for len(p.blocks) <= block {
			p.blocks = append(p.blocks, nil)
		}
		if most := p.blocks[block]; most != nil && !q.mayFit(most, root) {
			continue
		}
		before := len(p.journal)
		p.fillBins(q, bins)
		if len(p.journal) == before && len(bins) == blockSize {
			p.blocks[block] = upperBound(bins, p.blocks[block])
		}
	}
	p.grow(q, false)
	return q.waiting == 0
}

// upperBound returns a bin that has the most of everything that any of the bins has. It reuses most, which
// may be nil.
func upperBound(bins []*bin, most *bin) *bin {
	if most == nil {
		most = &bin{host: &host{}, left: make([]int64, len(bins[0].left))}
	}
	clear(most.left)
	for _, b := range bins {
		most.admits |= b.admits
		for c, amount := range b.left {
			most.left[c] = max(most.left[c], amount)
		}
	}
	return most
}

// recordBlockedGang records what a gang that was not placed waits for. If that is only a backed-off group,
// the gang keeps the replicas that it has, or they would come and go with each retry.
func (p *packing) recordBlockedGang(q *queue, opened []openedReplica) {
	if q.waiting > 0 {
		p.recordWaiting(q, true)
		return
	}
	p.recordGangPlaced(q)
	for _, o := range opened {
		p.reserved = append(p.reserved, o.replica)
		if o.hypothetical() {
			p.backedOff[o.pool.group.index] = true
		}
	}
}

// undo takes back the journal's placements, and returns to the given numbers of bins and opened replicas.
func (p *packing) undo(q *queue, bins, opened int) {
	for _, bundle := range p.journal {
		bundle.bin.put(q.items[bundle.index], -bundle.count)
		if block := bundle.bin.index / blockSize; block < len(p.blocks) {
			p.blocks[block] = nil
		}
	}
	for _, o := range p.opened[opened:] {
		o.pool.used--
	}
	p.bins, p.opened = p.bins[:bins], p.opened[:opened]
}
