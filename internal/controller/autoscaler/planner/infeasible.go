package planner

import "slices"

// fitsLive reports whether a live node could hold the shape if it were empty.
func (pr *problem) fitsLive(s *shape) bool {
	if slices.ContainsFunc(s.dense, func(n need) bool { return n.amount > pr.largestLive[n.column] }) {
		return false
	}
	hosts := pr.live
	if s.pinnedBy != "" {
		hosts = pr.hostsWith[s.pinnedBy]
	}
	bit := classBit(s.class)
	return slices.ContainsFunc(hosts, func(h *host) bool { return h.admits&bit != 0 && h.capacity(s) > 0 })
}

// neverFits reports whether the items are certain not to fit together, even with every group empty and at
// Max. It relies on upper bounds and not on a packing that failed, since Ray can be set to fail the work that
// is reported as infeasible.
func (pr *problem) neverFits(items []*item) bool {
	for _, it := range items {
		if pr.fitsNowhere(it) {
			return !it.inPlacementGroup()
		}
	}
	for _, it := range items {
		if pr.exceeds(float64(it.count), it.mostOn) {
			return true
		}
	}
	return len(items) > 1 && (pr.lacksResources(items) || pr.lacksNodes(items))
}

// fitsNowhere reports whether neither a group nor a live node could hold one of the item's requests.
func (pr *problem) fitsNowhere(it *item) bool { return it.fittingGroups == 0 && !pr.fitsLive(it.shape) }

// mostOn returns how many of the item's requests an empty host could hold.
func (it *item) mostOn(h *host) int64 {
	if it.apart != "" {
		return min(h.capacity(it.shape), 1)
	}
	return h.capacity(it.shape)
}

// onSuitable limits a measure to the hosts that could hold any of the items.
func onSuitable(items []*item, measure func(*host) int64) func(*host) int64 {
	return func(h *host) int64 {
		if slices.ContainsFunc(items, func(it *item) bool { return h.capacity(it.shape) > 0 }) {
			return measure(h)
		}
		return 0
	}
}

// lacksResources reports whether the items need more of a resource than the nodes that suit them have.
func (pr *problem) lacksResources(items []*item) bool {
	sums, users := make([]float64, len(pr.names)), make([][]*item, len(pr.names))
	for _, it := range items {
		for _, n := range it.dense {
			sums[n.column] += float64(n.amount) * float64(it.count)
			users[n.column] = append(users[n.column], it)
		}
	}
	for c, sum := range sums {
		if pr.exceeds(sum, onSuitable(users[c], func(h *host) int64 { return h.total[c] })) {
			return true
		}
	}
	return false
}

// lacksNodes reports whether more requests must be apart than there are nodes that suit them.
func (pr *problem) lacksNodes(items []*item) bool {
	byLabel, counts := map[string][]*item{}, map[string]float64{}
	for _, it := range items {
		if it.apart != "" {
			byLabel[it.apart] = append(byLabel[it.apart], it)
			counts[it.apart] += float64(it.count)
		}
	}
	for label, apart := range byLabel {
		if pr.exceeds(counts[label], onSuitable(apart, func(*host) int64 { return 1 })) {
			return true
		}
	}
	return false
}

// exceeds reports whether want is more than the sum of a measure over the largest possible cluster.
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
		want -= sum(g.template.hosts) * float64(g.Max)
	}
	// A replica that runs may have more than its group promises.
	for _, g := range pr.groups {
		if want <= 0 {
			return false
		}
		promised := sum(g.template.hosts)
		for _, replicas := range [][]*replica{g.busy, g.spare} {
			for _, r := range replicas {
				want -= max(sum(r.hosts)-promised, 0)
			}
		}
	}
	return want > 0
}
