package planner

import (
	"cmp"
	"slices"
)

// blockSize is the number of bins that a gang can pass over at once. Unlike tasks, each gang goes
// through the bins on its own.
const blockSize = 32

// placeGangs places the gangs of a kind, up to the first that does not fit.
func (p *packing) placeGangs(kind *gangKind) {
	q, from := newQueue(kind.items, len(p.names)), 0
	for placed := range kind.gangs {
		bins, opened := len(p.bins), len(p.opened)
		if !p.tryGang(q, from) && len(kind.items) > 1 {
			// An easy bundle may have taken the only place of another.
			p.undo(q, bins, opened)
			items := slices.Clone(kind.items)
			slices.SortStableFunc(items, func(a, b *item) int { return cmp.Compare(a.homes, b.homes) })
			q = newQueue(items, len(p.names))
			p.tryGang(q, from)
		}
		if q.waiting > 0 || slices.ContainsFunc(p.opened[opened:], opening.imagined) {
			p.unplaced += len(kind.gangs) - placed
			p.noteBlocked(q, p.opened[opened:])
			p.undo(q, bins, opened)
			return
		}
		p.noteGangPlaced(q)
		for _, t := range p.journal {
			for _, label := range kind.private {
				t.bin.unmark(label)
			}
		}
		// The bins that took nothing of this gang take nothing of the next.
		if len(p.journal) > 0 {
			from = p.journal[0].bin.at
		}
	}
}

func (p *packing) tryGang(q *queue, from int) bool {
	q.reset()
	p.journal = p.journal[:0]
	for block := from / blockSize; block*blockSize < len(p.bins) && q.waiting > 0; block++ {
		bins := p.bins[block*blockSize : min((block+1)*blockSize, len(p.bins))]
		for len(p.blocks) <= block {
			p.blocks = append(p.blocks, nil)
		}
		if most := p.blocks[block]; most != nil && !q.mayFit(most, 1) {
			continue
		}
		before := len(p.journal)
		p.pour(q, bins)
		if len(p.journal) == before && len(bins) == blockSize {
			p.blocks[block] = roomiest(bins, p.blocks[block])
		}
	}
	p.grow(q, false)
	return q.waiting == 0
}

// roomiest gives a bin that has the most of everything that any of the bins has. It reuses most.
func roomiest(bins []*bin, most *bin) *bin {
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

// noteBlocked notes what a gang waits for. If that is only a backed-off group, the gang keeps the
// replicas that it has, or they would come and go with each retry.
func (p *packing) noteBlocked(q *queue, opened []opening) {
	if q.waiting > 0 {
		p.noteWaiting(q, true)
		return
	}
	p.noteGangPlaced(q)
	for _, o := range opened {
		p.reserved = append(p.reserved, o.unit)
		if o.imagined() {
			p.held[o.line.group.index] = true
		}
	}
}

// undo takes back the journal, and returns to the given numbers of bins and openings.
func (p *packing) undo(q *queue, bins, opened int) {
	for _, t := range p.journal {
		t.bin.put(q.items[t.index], -t.count)
		if block := t.bin.at / blockSize; block < len(p.blocks) {
			p.blocks[block] = nil
		}
	}
	for _, o := range p.opened[opened:] {
		o.line.used--
	}
	p.bins, p.opened = p.bins[:bins], p.opened[:opened]
}
