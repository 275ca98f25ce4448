package planner

// leafSize is the number of items that are cheaper to try than to index.
const leafSize = 8

// queue is items that wait, in the order in which they are placed. A binary tree over them holds
// the least that any item below each branch needs, so that filling a node skips nearly all the
// items that do not fit it.
type queue struct {
	items []*item
	left  []int64
	// waiting is the number of items that have requests left.
	waiting        int
	leaves, stride int
	least          []int64
	// classes has the selector bits of the items below each branch, and none once all are placed.
	classes []uint64
	row     []int64
}

// take is a number of one item's requests on one bin.
type take struct {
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
		q.summarize(leaf)
	}
	for branch := q.leaves - 1; branch > 0; branch-- {
		q.join(branch)
	}
}

func (q *queue) leastOf(branch int) []int64 { return q.least[branch*q.stride:][:q.stride] }

func (q *queue) span(leaf int) (from, to int) {
	from = (leaf - q.leaves) * leafSize
	return from, min(from+leafSize, len(q.items))
}

// join brings a branch up to date with the two below it, and tells whether that changed it.
func (q *queue) join(branch int) bool {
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

// summarize brings a leaf up to date with its items.
func (q *queue) summarize(branch int) {
	least := q.leastOf(branch)
	for c := range least {
		least[c] = plenty
	}
	q.classes[branch] = 0
	for i, to := q.span(branch); i < to; i++ {
		if q.left[i] == 0 {
			continue
		}
		clear(q.row)
		for _, n := range q.items[i].common {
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

// fill puts all that fits on the bin, in order, and appends it to takes. The caller must follow
// with settle or giveBack.
func (q *queue) fill(b *bin, branch int, takes []take) []take {
	if !q.mayFit(b, branch) {
		return takes
	}
	if branch < q.leaves {
		return q.fill(b, 2*branch+1, q.fill(b, 2*branch, takes))
	}
	for i, to := q.span(branch); i < to; i++ {
		if q.left[i] == 0 {
			continue
		}
		it := q.items[i]
		if count := min(q.left[i], b.room(it.shape, it.apart)); count > 0 {
			b.put(it, count)
			q.left[i] -= count
			takes = append(takes, take{b, i, count})
		}
	}
	return takes
}

// settle drops the items that the takes of one fill used up.
func (q *queue) settle(takes []take) {
	last := 0
	for _, t := range takes {
		if q.left[t.index] > 0 {
			continue
		}
		q.waiting--
		if leaf := q.leaves + t.index/leafSize; leaf != last {
			last = leaf
			q.summarize(leaf)
			for branch := leaf / 2; branch > 0 && q.join(branch); {
				branch /= 2
			}
		}
	}
}

func (q *queue) giveBack(takes []take) {
	for _, t := range takes {
		q.left[t.index] += t.count
	}
}

// stillHas tells whether all that the takes hold still waits.
func (q *queue) stillHas(takes []take) bool {
	has := true
	for _, t := range takes {
		q.left[t.index] -= t.count
		has = has && q.left[t.index] >= 0
	}
	q.giveBack(takes)
	return has
}

// drop stops an item from waiting.
func (q *queue) drop(index int) {
	if q.left[index] > 0 {
		q.left[index] = 0
		q.settle([]take{{index: index}})
	}
}
