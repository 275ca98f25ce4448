package planner

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// maxAlternatives bounds the selectors of requests that are merged, which multiply.
const maxAlternatives = 64

// item is a number of equal requests.
type item struct {
	*shape
	apart string
	count int64
	// gang is the kind of placement group that it is part of, if any.
	gang *gangKind
	// floor is set if it is part of the floor.
	floor bool
}

// gangKind is placement groups that differ only in their names.
type gangKind struct {
	key   string
	items []*item
	gangs []ray.Gang
	// private are the first gang's Apart labels that no node or other work has. Every gang of the kind reuses
	// them, and they are taken off the bins after each.
	private []string
	// strict is the number of bundles that must be together or apart.
	strict int
}

// claim returns the highest claim of the items, which must be sorted.
func (k *gangKind) claim() claim {
	if len(k.items) == 0 {
		return noClaim
	}
	return k.items[0].claim
}

// items counts equal requests, having merged those that go on one node.
func (c *catalog) items(demands []ray.Demand) []*item {
	type identity struct {
		*shape
		apart string
	}
	var items []*item
	seen := make(map[identity]*item, len(demands))
	for _, d := range mergeTogether(demands) {
		id := identity{c.shape(d.Request), d.Apart}
		it := seen[id]
		if it == nil {
			it = &item{shape: id.shape, apart: d.Apart}
			seen[id] = it
			items = append(items, it)
		}
		it.count = min(it.count+min(d.Count, maxAmount), maxAmount)
	}
	return items
}

// mergeTogether sums the requests with the same Together into one, and drops those with no count.
func mergeTogether(demands []ray.Demand) []ray.Demand {
	if !slices.ContainsFunc(demands, func(d ray.Demand) bool { return d.Together != "" || d.Count <= 0 }) {
		return demands
	}
	merged := make([]ray.Demand, 0, len(demands))
	at := map[string]int{}
	for _, d := range demands {
		if d.Count <= 0 {
			continue
		}
		if d.Together == "" {
			merged = append(merged, d)
			continue
		}
		i, seen := at[d.Together]
		if !seen {
			i, at[d.Together] = len(merged), len(merged)
			merged = append(merged, ray.Demand{Request: ray.Request{Resources: ray.Resources{}}, Count: 1})
		}
		sum := &merged[i]
		for name, amount := range d.Resources {
			sum.Resources[name] += float64(toFixed(amount)) * float64(d.Count) / fixedOne
		}
		sum.Apart = cmp.Or(sum.Apart, d.Apart)
		sum.Selectors = bothSelectors(sum.Selectors, d.Selectors)
	}
	return merged
}

// bothSelectors admits the nodes that a and b both admit.
func bothSelectors(a, b [][]ray.LabelRule) [][]ray.LabelRule {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 || selectorKey(a) == selectorKey(b) {
		return a
	}
	var both [][]ray.LabelRule
	for _, x := range a {
		for _, y := range b {
			both = append(both, slices.Concat(x, y))
		}
	}
	return both[:min(len(both), maxAlternatives)]
}

func bundleDemands(gang ray.Gang) []ray.Demand {
	demands := make([]ray.Demand, len(gang.Bundles))
	for i, bundle := range gang.Bundles {
		demands[i] = ray.Demand{Request: bundle, Count: 1}
	}
	return demands
}

// gangKinds sorts the gangs into kinds.
func (c *catalog) gangKinds(in Input) []*gangKind {
	var kinds []*gangKind
	byKey, shared := map[string]*gangKind{}, sharedLabels(in)
	for _, gang := range in.Gangs {
		items := c.items(bundleDemands(gang))
		var key []byte
		var private []string
		for _, it := range items {
			key = strconv.AppendInt(append(key, it.key...), it.count, 10)
			if shared[it.apart] {
				key = strconv.AppendQuote(key, it.apart)
			} else if it.apart != "" {
				if !slices.Contains(private, it.apart) {
					private = append(private, it.apart)
				}
				key = strconv.AppendInt(append(key, '/'), int64(slices.Index(private, it.apart)), 10)
			}
			key = append(key, 0)
		}
		kind := byKey[string(key)]
		if kind == nil {
			kind = newGangKind(string(key), gang, items, private)
			byKey[kind.key] = kind
			kinds = append(kinds, kind)
		}
		kind.gangs = append(kind.gangs, gang)
	}
	return kinds
}

func newGangKind(key string, gang ray.Gang, items []*item, private []string) *gangKind {
	kind := &gangKind{key: key, items: items, private: private}
	for _, it := range items {
		it.gang = kind
	}
	for _, bundle := range gang.Bundles {
		if bundle.Apart != "" || bundle.Together != "" {
			kind.strict++
		}
	}
	return kind
}

// sharedLabels reports, for each Apart label of a gang, whether a node or other work has it too.
func sharedLabels(in Input) map[string]bool {
	shared := map[string]bool{}
	for _, gang := range in.Gangs {
		own := map[string]bool{}
		for _, bundle := range gang.Bundles {
			if label := bundle.Apart; label != "" && !own[label] {
				_, seen := shared[label]
				own[label], shared[label] = true, seen
			}
		}
	}
	if len(shared) == 0 {
		return nil
	}
	share := func(label string) {
		if _, seen := shared[label]; seen {
			shared[label] = true
		}
	}
	for _, d := range in.Demands {
		share(d.Apart)
	}
	nodes := [][]ray.Node{in.Fixed}
	for _, g := range in.Groups {
		for _, r := range g.Replicas {
			nodes = append(nodes, r.Nodes)
		}
	}
	for _, list := range nodes {
		for _, node := range list {
			for label := range node.Labels {
				share(label)
			}
		}
	}
	return shared
}
