package planner

import (
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// overflowBit is shared by the classes of selectors that have no bit of their own. Their labels are matched
// each time.
const overflowBit = 63

func classBit(class int) uint64 { return 1 << min(class, overflowBit) }

// host is a node that is live, or that a new replica would have. Packing does not change it.
type host struct {
	ray.Node
	total, available []int64
	// admits has the bit of each class of selectors that the labels meet, and overflowBit.
	admits uint64
	// replica is set for a live worker.
	replica *replica
}

func (c *catalog) host(node ray.Node) *host {
	h := &host{Node: node, total: c.vector(node.Total), available: c.vector(node.Available), admits: 1 | 1<<overflowBit}
	for class := 1; class < min(len(c.selectors), overflowBit); class++ {
		if preference(c.selectors[class], node.Labels) > 0 {
			h.admits |= classBit(class)
		}
	}
	return h
}

// emptyHost returns a host that has yet to join, and so has everything free.
func (c *catalog) emptyHost(total ray.Resources, labels map[string]string) *host {
	return c.host(ray.Node{Total: total, Available: total, Labels: labels})
}

// capacity returns how many requests of a shape fit on the host when it is empty.
func (h *host) capacity(s *shape) int64 {
	b := bin{host: h, left: h.total, empty: true}
	return b.room(s, "")
}

// bin is a host as it fills.
type bin struct {
	*host
	// empty means that the bin started from the host's total, not from what is available.
	empty bool
	left  []int64
	// index is its place in packing.bins.
	index int
	// opened is the replica that it is part of, or nil for a node that was busy already.
	opened *openedReplica
	// sparseUsed is what has been taken of the resources that have no column.
	sparseUsed map[string]int64
	// apartLabels are the labels that requests with Apart have given it.
	apartLabels []string
}

func (b *bin) reset(h *host, empty bool) {
	start := h.available
	if empty {
		start = h.total
	}
	*b = bin{host: h, empty: empty, left: append(b.left[:0], start...), apartLabels: b.apartLabels[:0]}
}

// room returns how many more requests of a shape fit.
func (b *bin) room(s *shape, apart string) int64 {
	if b.admits&classBit(s.class) == 0 {
		return 0
	}
	// Most bins fail this test, which needs no division.
	for i := range s.dense {
		if n := &s.dense[i]; b.left[n.column] < n.amount {
			return 0
		}
	}
	if s.class >= overflowBit && preference(s.Selectors, b.Labels) == 0 {
		return 0
	}
	room := int64(maxAmount)
	if apart != "" {
		if _, has := b.Labels[apart]; has || slices.Contains(b.apartLabels, apart) {
			return 0
		}
		room = 1
	}
	for _, n := range s.dense {
		room = min(room, b.left[n.column]/n.amount)
	}
	for _, n := range s.sparse {
		room = min(room, b.sparseLeft(n.name)/n.amount)
	}
	return room
}

// sparseLeft returns what is left of a resource that has no column.
func (b *bin) sparseLeft(name string) int64 {
	amount, listed := b.Total[name]
	switch {
	case !listed && strings.HasPrefix(name, implicitPrefix):
		amount = 1
	case !b.empty:
		amount = b.Available[name]
	}
	return toFixed(amount) - b.sparseUsed[name]
}

// put places count requests of an item or, if count is negative, takes them back.
func (b *bin) put(it *item, count int64) {
	for _, n := range it.dense {
		b.left[n.column] -= n.amount * count
	}
	for _, n := range it.sparse {
		if b.sparseUsed == nil {
			b.sparseUsed = map[string]int64{}
		}
		b.sparseUsed[n.name] += n.amount * count
	}
	if it.apart != "" && count > 0 {
		b.apartLabels = append(b.apartLabels, it.apart)
	} else if it.apart != "" {
		b.removeApartLabel(it.apart)
	}
}

func (b *bin) removeApartLabel(label string) {
	b.apartLabels = slices.DeleteFunc(b.apartLabels, func(other string) bool { return other == label })
}

// anyHolds reports whether one of the hosts could hold the shape if it were empty.
func anyHolds(hosts []*host, s *shape) bool {
	return slices.ContainsFunc(hosts, func(h *host) bool { return h.capacity(s) > 0 })
}
