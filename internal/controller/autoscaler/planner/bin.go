package planner

import (
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// lastBit stands for every class of selectors that has no bit of its own.
const lastBit = 63

func classBit(class int) uint64 { return 1 << min(class, lastBit) }

// host is a node, live or imagined. Packing does not change it.
type host struct {
	ray.Node
	total, available []int64
	// admits has the bit of each class of selectors that the labels meet, and lastBit.
	admits uint64
	// unit is the replica of a live worker.
	unit *unit
}

func (c *catalog) host(node ray.Node) *host {
	h := &host{Node: node, total: c.vector(node.Total), available: c.vector(node.Available), admits: 1 | 1<<lastBit}
	for class := 1; class < min(len(c.selectors), lastBit); class++ {
		if preference(c.selectors[class], node.Labels) > 0 {
			h.admits |= classBit(class)
		}
	}
	return h
}

// whole is the host with nothing on it, to be read only.
func (h *host) whole() bin { return bin{host: h, left: h.total, empty: true} }

// holds is how many of a shape fit on the host when it is empty.
func (h *host) holds(s *shape) int64 {
	b := h.whole()
	return b.room(s, "")
}

// bin is a host as it fills.
type bin struct {
	*host
	// empty means that the bin started from the host's total, not from what is available.
	empty bool
	left  []int64
	// at is its place among the bins of a packing.
	at int
	// from is the empty replica that it is part of, if any.
	from *opening
	// spent is what has been taken of the resources that have no column.
	spent map[string]int64
	// marks are the labels that requests with Apart have given it.
	marks []string
}

func (b *bin) reset(h *host, empty bool) {
	start := h.available
	if empty {
		start = h.total
	}
	*b = bin{host: h, empty: empty, left: append(b.left[:0], start...), marks: b.marks[:0]}
}

// room is how many more of a shape fit.
func (b *bin) room(s *shape, apart string) int64 {
	if b.admits&classBit(s.class) == 0 {
		return 0
	}
	for i := range s.common {
		if n := &s.common[i]; b.left[n.column] < n.amount {
			return 0
		}
	}
	if s.class >= lastBit && preference(s.Selectors, b.Labels) == 0 {
		return 0
	}
	room := int64(plenty)
	if apart != "" {
		if _, has := b.Labels[apart]; has || slices.Contains(b.marks, apart) {
			return 0
		}
		room = 1
	}
	for _, n := range s.common {
		room = min(room, b.left[n.column]/n.amount)
	}
	for _, n := range s.rare {
		room = min(room, b.rare(n.name)/n.amount)
	}
	return room
}

func (b *bin) rare(name string) int64 {
	amount, listed := b.Total[name]
	switch {
	case !listed && strings.HasPrefix(name, implicitPrefix):
		amount = 1
	case !b.empty:
		amount = b.Available[name]
	}
	return fixed(amount) - b.spent[name]
}

// put places count requests of an item or, if count is negative, takes them back.
func (b *bin) put(it *item, count int64) {
	for _, n := range it.common {
		b.left[n.column] -= n.amount * count
	}
	for _, n := range it.rare {
		if b.spent == nil {
			b.spent = map[string]int64{}
		}
		b.spent[n.name] += n.amount * count
	}
	if it.apart != "" && count > 0 {
		b.marks = append(b.marks, it.apart)
	} else if it.apart != "" {
		b.unmark(it.apart)
	}
}

func (b *bin) unmark(label string) {
	b.marks = slices.DeleteFunc(b.marks, func(mark string) bool { return mark == label })
}
