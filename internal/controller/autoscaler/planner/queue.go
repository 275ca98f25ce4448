package planner

const (
	// leafSize is the number of items in a leaf of a queue's tree. So few are cheaper to try than to index.
	leafSize = 8
	// root is the top of the tree. The children of branch i are 2i and 2i+1.
	root = 1
)

// queue is items that wait, in the order in which they are placed. A binary tree over them holds
// the least that any item below each branch needs, so that filling a node skips nearly all the
// items that do not fit it.
type queue struct {
	items []*item
	// left is the number of each item's requests that have no place yet.
	left []int64
	// waiting is the number of items that have requests left.
	waiting int
	// leaves is the number of leaves, and so also the branch of the first one.
	leaves int
	// least has a row of stride columns for each branch.
	least  []int64
	stride int
	// classes has the selector bits of the items below each branch, and none once all are placed.
	classes []uint64
	// row is scratch space.
	row []int64
}

// placement is a number of requests on one bin. The index is that of their item in the queue.
type placement struct {
	bin   *bin
	index int
	count int64
}

func newQueue(items []*item, columns int) *queue {
	q := &queue{items: items, left: make([]int64, len(items)), leaves: 1, stride: columns, row: make([]int64, columns)}
	for q.leaves*leafSize < len(items) {
		q.leaves *= 2
	}
	q.least, q.classes = make([]int64, 2*q.leaves*columns), make([]uint64, 2*q.leaves)
	q.reset()
	return q
}

// reset makes every request wait again.
func (q *queue) reset() {
	for i, it := range q.items {
		q.left[i] = it.count
	}
	q.waiting = len(q.items)
	for leaf := q.leaves; leaf < 2*q.leaves; leaf++ {
		q.updateLeaf(leaf)
	}
	for branch := q.leaves - 1; branch > 0; branch-- {
		q.updateBranch(branch)
	}
}

func (q *queue) leastOf(branch int) []int64 { return q.least[branch*q.stride:][:q.stride] }

func (q *queue) span(leaf int) (from, to int) {
	from = (leaf - q.leaves) * leafSize
	return from, min(from+leafSize, len(q.items))
}

// updateBranch brings a branch up to date with the two below it, and reports whether that changed it.
func (q *queue) updateBranch(branch int) bool {
	classes := q.classes[2*branch] | q.classes[2*branch+1]
	changed := classes != q.classes[branch]
	q.classes[branch] = classes
	least, a, b := q.leastOf(branch), q.leastOf(2*branch), q.leastOf(2*branch+1)
	for c, old := range least {
		least[c] = min(a[c], b[c])
		changed = changed || least[c] != old
	}
	return changed
}

// updateLeaf brings a leaf up to date with its items.
func (q *queue) updateLeaf(branch int) {
	least := q.leastOf(branch)
	for c := range least {
		least[c] = maxAmount
	}
	q.classes[branch] = 0
	for i, to := q.span(branch); i < to; i++ {
		if q.left[i] == 0 {
			continue
		}
		clear(q.row)
		for _, n := range q.items[i].dense {
			q.row[n.column] = n.amount
		}
		for c, amount := range q.row {
			least[c] = min(least[c], amount)
		}
		q.classes[branch] |= classBit(q.items[i].class)
	}
}

// mayFit is false if nothing below the branch fits the bin.
func (q *queue) mayFit(b *bin, branch int) bool {
	for c, amount := range q.leastOf(branch) {
		if b.left[c] < amount {
			return false
		}
	}
	return q.classes[branch]&b.admits != 0
}

// fill puts on the bin, in order, all the items below a branch that fit, and appends them to placements. The
// caller must follow with commit or rollBack.
func (q *queue) fill(b *bin, branch int, placements []placement) []placement {
	if !q.mayFit(b, branch) {
		return placements
	}
	if branch < q.leaves {
		return q.fill(b, 2*branch+1, q.fill(b, 2*branch, placements))
	}
	for i, to := q.span(branch); i < to; i++ {
		if q.left[i] == 0 {
			continue
		}
		it := q.items[i]
		if count := min(q.left[i], b.room(it.shape, it.apart)); count > 0 {
			b.put(it, count)
			q.left[i] -= count
			placements = append(placements, placement{b, i, count})
		}
	}
	return placements
}

// commit takes out of the tree the items that the placements of one fill used up.
func (q *queue) commit(placements []placement) {
	last := 0
	for _, placed := range placements {
		if q.left[placed.index] > 0 {
			continue
		}
		q.waiting--
		if leaf := q.leaves + placed.index/leafSize; leaf != last {
			last = leaf
			q.updateLeaf(leaf)
			for branch := leaf / 2; branch > 0 && q.updateBranch(branch); {
				branch /= 2
			}
		}
	}
}

// rollBack makes the requests of uncommitted placements wait again.
func (q *queue) rollBack(placements []placement) {
	for _, placed := range placements {
		q.left[placed.index] += placed.count
	}
}

// stillWaiting reports whether the queue still has all the requests of the placements.
func (q *queue) stillWaiting(placements []placement) bool {
	has := true
	for _, placed := range placements {
		q.left[placed.index] -= placed.count
		has = has && q.left[placed.index] >= 0
	}
	q.rollBack(placements)
	return has
}

// drop stops an item from waiting.
func (q *queue) drop(index int) {
	if q.left[index] > 0 {
		q.left[index] = 0
		q.commit([]placement{{index: index}})
	}
}
