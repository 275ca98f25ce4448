package live

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

// Order is a field to sort by.
type Order string

// The orders, each ascending. Equal rows stand with the newest first.
const (
	ByName      Order = "name"
	ByNamespace Order = "namespace"
	ByState     Order = "state"
	ByAge       Order = "age"
	ByDuration  Order = "duration"
	ByWorkers   Order = "workers"
	ByCPUs      Order = "cpus"
	ByGPUs      Order = "gpus"
)

var comparisons = map[Order]func(a, b *Row) int{
	ByName:      func(a, b *Row) int { return strings.Compare(a.Name, b.Name) },
	ByNamespace: func(a, b *Row) int { return strings.Compare(a.Namespace, b.Namespace) },
	ByState:     func(a, b *Row) int { return slices.Index(States, a.State) - slices.Index(States, b.State) },
	ByAge:       func(*Row, *Row) int { return 0 },
	ByDuration:  func(a, b *Row) int { return cmp.Compare(a.duration(), b.duration()) },
	ByWorkers:   func(a, b *Row) int { return cmp.Compare(a.Wanted, b.Wanted) },
	ByCPUs:      func(a, b *Row) int { return cmp.Compare(a.CPUs, b.CPUs) },
	ByGPUs:      func(a, b *Row) int { return cmp.Compare(a.GPUs, b.GPUs) },
}

// Valid reports whether the order is one of the above.
func (o Order) Valid() bool { return comparisons[o] != nil }

// duration puts the jobs that still run after all others, the one that began first last.
func (r *Row) duration() time.Duration {
	switch {
	case r.Start.IsZero():
		return 0
	case r.End.IsZero():
		return math.MaxInt64 - time.Duration(r.Start.UnixNano())
	}
	return r.End.Sub(r.Start)
}

// Snapshot is the rows of one kind at one moment. Readers share it, so each order is sorted once.
type Snapshot struct {
	// Namespaces are those of the rows.
	Namespaces []string
	// Serial is higher in a later snapshot.
	Serial uint64

	rows   []*Row
	mu     sync.Mutex
	sorted map[Order][]*Row
}

func newSnapshot(rows []*Row, serial uint64) *Snapshot {
	names := map[string]bool{}
	for _, row := range rows {
		names[row.Namespace] = true
	}
	return &Snapshot{Namespaces: slices.Sorted(maps.Keys(names)), Serial: serial, rows: rows, sorted: map[Order][]*Row{}}
}

// Sorted returns all rows. The caller must not change the result.
func (s *Snapshot) Sorted(order Order) []*Row {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sorted[order] == nil {
		compare := comparisons[order]
		s.sorted[order] = slices.Clone(s.rows)
		slices.SortFunc(s.sorted[order], func(a, b *Row) int {
			if first := cmp.Or(compare(a, b), b.Created.Compare(a.Created)); first != 0 {
				return first
			}
			return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(string(a.UID), string(b.UID)))
		})
	}
	return s.sorted[order]
}

// Query picks one page of a list.
type Query struct {
	// Admits says which rows the list has at all.
	Admits func(*Row) bool
	// Each word of Search must be in a row's name, namespace, cluster, owner or reason.
	Search   string
	State    State
	Order    Order
	Backward bool
	// Page counts from 1. One past the end gives the last.
	Page, PageSize int
}

// Page is the answer to a Query.
type Page struct {
	Rows []*Row
	// Number is the page's own, and Last that of the last page.
	Number, Last int
	// Admitted counts the rows of the list, Counts those of each state that match the search, and Matches those that also
	// have the state asked for.
	Admitted, Matches int
	Counts            map[State]int
}

// Page answers a query. It takes no memory for the rows of other pages.
func (s *Snapshot) Page(q Query) Page {
	page, words := Page{Counts: map[State]int{}, Number: 1}, strings.Fields(strings.ToLower(q.Search))
	rows := slices.All(s.Sorted(q.Order))
	if q.Backward {
		rows = slices.Backward(s.Sorted(q.Order))
	}
	for _, row := range rows {
		if !q.Admits(row) {
			continue
		}
		page.Admitted++
		if !row.has(words) {
			continue
		}
		page.Counts[row.State]++
		if q.State != "" && row.State != q.State {
			continue
		}
		page.Matches++
		if len(page.Rows) == q.PageSize && page.Number < q.Page {
			page.Rows, page.Number = page.Rows[:0], page.Number+1
		}
		if len(page.Rows) < q.PageSize {
			page.Rows = append(page.Rows, row)
		}
	}
	page.Last = max(1, (page.Matches+q.PageSize-1)/q.PageSize)
	return page
}

func (r *Row) has(words []string) bool {
	for _, word := range words {
		holds := func(field string) bool { return strings.Contains(field, word) }
		if !holds(r.Name) && !holds(r.Namespace) && !holds(r.Cluster) && !holds(r.Owner.Name) && !holds(strings.ToLower(r.Reason)) {
			return false
		}
	}
	return true
}
