package planner

import "slices"

// fitsLive tells whether a live node could hold the shape if it were empty.
func (pr *problem) fitsLive(s *shape) bool {
	if slices.ContainsFunc(s.common, func(n need) bool { return n.amount > pr.most[n.column] }) {
		return false
	}
	hosts := pr.live
	if s.local != "" {
		hosts = pr.holders[s.local]
	}
	bit := classBit(s.class)
	return slices.ContainsFunc(hosts, func(h *host) bool { return h.admits&bit != 0 && h.holds(s) > 0 })
}

// neverFits tells whether the items are certain not to fit together, with every group empty and at
// Max. It goes by bounds, not by a packing that failed: Ray can be set to fail what is reported.
func (pr *problem) neverFits(items []*item) bool {
	for _, it := range items {
		if it.homes == 0 && !pr.fitsLive(it.shape) {
			return !it.inPlacementGroup()
		}
	}
	for _, it := range items {
		if pr.exceeds(float64(it.count), func(h *host) int64 { return it.mostOn(h) }) {
			return true
		}
	}
	return len(items) > 1 && (pr.lacksResources(items) || pr.lacksNodes(items))
}

func (it *item) mostOn(h *host) int64 {
	if it.apart != "" {
		return min(h.holds(it.shape), 1)
	}
	return h.holds(it.shape)
}

func holdsAny(h *host, items []*item) bool {
	return slices.ContainsFunc(items, func(it *item) bool { return h.holds(it.shape) > 0 })
}

// lacksResources tells whether the items need more of a resource than the nodes that suit them have.
func (pr *problem) lacksResources(items []*item) bool {
	sums, users := make([]float64, len(pr.names)), make([][]*item, len(pr.names))
	for _, it := range items {
		for _, n := range it.common {
			sums[n.column] += float64(n.amount) * float64(it.count)
			users[n.column] = append(users[n.column], it)
		}
	}
	for c, sum := range sums {
		if pr.exceeds(sum, func(h *host) int64 {
			if holdsAny(h, users[c]) {
				return h.total[c]
			}
			return 0
		}) {
			return true
		}
	}
	return false
}

// lacksNodes tells whether more requests must be apart than there are nodes that suit them.
func (pr *problem) lacksNodes(items []*item) bool {
	byLabel, counts := map[string][]*item{}, map[string]float64{}
	for _, it := range items {
		if it.apart != "" {
			byLabel[it.apart] = append(byLabel[it.apart], it)
			counts[it.apart] += float64(it.count)
		}
	}
	for label, apart := range byLabel {
		if pr.exceeds(counts[label], func(h *host) int64 {
			if holdsAny(h, apart) {
				return 1
			}
			return 0
		}) {
			return true
		}
	}
	return false
}

// exceeds tells whether want is more than the sum of a measure over the largest possible cluster.
func (pr *problem) exceeds(want float64, measure func(*host) int64) bool {
	// Sums of bytes are beyond the exact range of a float64, and rounding must not tip the answer.
	want *= 1 - 1e-12
	sum := func(hosts []*host) (total float64) {
		for _, h := range hosts {
			total += float64(measure(h))
		}
		return total
	}
	want -= sum(pr.fixed)
	for _, g := range pr.groups {
		want -= sum(g.blank.hosts) * float64(g.Max)
	}
	// A replica that runs may have more than its group promises.
	for _, g := range pr.groups {
		if want <= 0 {
			return false
		}
		promised := sum(g.blank.hosts)
		for _, units := range [][]*unit{g.busy, g.spare} {
			for _, u := range units {
				want -= max(sum(u.hosts)-promised, 0)
			}
		}
	}
	return want > 0
}
