package planner

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// fixedOne is 1.0 in Ray's fixed-point unit.
	fixedOne = 10000
	// maxAmount is where amounts and counts saturate. Two of them still add up without overflow.
	maxAmount = math.MaxInt64 / 4
	// implicitPrefix starts the names of resources of which every node has 1.0. Serve spreads replicas with them.
	implicitPrefix = "node:__internal_implicit_resource_"
)

// bundleResource matches the names that Ray gives to the resources of a placed bundle.
var bundleResource = regexp.MustCompile(`^(bundle|CPU|GPU|memory)_group_|_group_(\d+_)?[0-9a-f]{36}$`)

// bundleSuffix is what such a name adds to that of the resource.
var bundleSuffix = regexp.MustCompile(`_group_(\d+_)?[0-9a-f]{36}$`)

func accelerated(r ray.Resources) bool { return r["GPU"] > 0 || r["TPU"] > 0 || r["neuron_cores"] > 0 }

// toFixed converts an amount to fixed point. It truncates as Ray does, after allowing for the error that a
// decimal fraction has in binary.
func toFixed(amount float64) int64 {
	if !(amount > 0) {
		return 0
	}
	return int64(min(amount*fixedOne+0.01, maxAmount))
}

// need is an amount of a resource. A dense resource is found by its column, and a sparse one by its name.
type need struct {
	column int
	name   string
	amount int64
}

// claim is how much right a shape has to a node with accelerators.
type claim int

const (
	noClaim claim = iota
	// fitsNoOther is for work that uses no accelerator, but that only groups with accelerators can hold.
	fitsNoOther
	usesAccelerators
)

// shape is a request in the form that is quick to fit.
type shape struct {
	ray.Request
	key           string
	dense, sparse []need
	// class numbers the distinct lists of selectors. Class 0 has none.
	class int
	// pinnedBy is a resource that the shape needs and no group offers, so that only live nodes can hold it.
	pinnedBy string
	claim    claim
	// fittingGroups is the number of groups that can hold it.
	fittingGroups int
	// size is the sum of its amounts, by which Ray orders shapes.
	size float64
}

// catalog numbers resources and selectors. Only the groups' resources are dense, which means that they get a
// column in vectors. The others, such as one for each node and each bundle, are too many, and are called
// sparse.
type catalog struct {
	names     []string
	columns   map[string]int
	classes   map[string]int
	selectors [][][]ray.LabelRule
	shapes    map[string]*shape
	scratch   []need
}

func newCatalog(in Input) *catalog {
	c := &catalog{
		columns:   map[string]int{},
		classes:   map[string]int{"": 0},
		selectors: [][][]ray.LabelRule{nil},
		shapes:    make(map[string]*shape, len(in.Demands)),
	}
	for _, g := range in.Groups {
		for _, resources := range []ray.Resources{g.Shape, g.FirstHost} {
			for name := range resources {
				if !strings.HasPrefix(name, "node:") {
					c.columns[name] = 0
				}
			}
		}
	}
	c.names = slices.Sorted(maps.Keys(c.columns))
	for i, name := range c.names {
		c.columns[name] = i
	}
	return c
}

func (c *catalog) vector(resources ray.Resources) []int64 {
	v := make([]int64, len(c.names))
	for i, name := range c.names {
		v[i] = toFixed(resources[name])
	}
	return v
}

// shape returns the one shape of all requests with these resources and selectors.
func (c *catalog) shape(r ray.Request) *shape {
	needs := c.scratch[:0]
	for name, amount := range r.Resources {
		if amount > 0 {
			needs = append(needs, need{name: name, amount: max(toFixed(amount), 1)})
		}
	}
	c.scratch = needs
	slices.SortFunc(needs, func(a, b need) int { return cmp.Compare(a.name, b.name) })
	selectors := selectorKey(r.Selectors)
	key := make([]byte, 0, 128)
	for _, n := range needs {
		key = binary.BigEndian.AppendUint64(append(append(key, n.name...), 0), uint64(n.amount))
	}
	key = append(append(key, 0), selectors...)
	if s := c.shapes[string(key)]; s != nil {
		return s
	}
	s := &shape{Request: r, key: string(key), class: c.class(selectors, r.Selectors), dense: make([]need, 0, len(needs))}
	for _, n := range needs {
		s.size += float64(n.amount)
		var dense bool
		n.column, dense = c.columns[n.name]
		if dense {
			s.dense = append(s.dense, n)
			continue
		}
		s.sparse = append(s.sparse, n)
		if !strings.HasPrefix(n.name, implicitPrefix) {
			s.pinnedBy = n.name
		}
	}
	c.shapes[s.key] = s
	return s
}

func (c *catalog) class(key string, selectors [][]ray.LabelRule) int {
	class, known := c.classes[key]
	if !known {
		class = len(c.selectors)
		c.classes[key] = class
		c.selectors = append(c.selectors, selectors)
	}
	return class
}

func selectorKey(selectors [][]ray.LabelRule) string {
	var key []byte
	for _, rules := range selectors {
		for _, rule := range rules {
			key = strconv.AppendBool(strconv.AppendQuote(key, rule.Key), rule.Not)
			for _, value := range rule.Values {
				key = strconv.AppendQuote(key, value)
			}
			key = append(key, ',')
		}
		key = append(key, ';')
	}
	return string(key)
}

func (s *shape) inPlacementGroup() bool {
	return slices.ContainsFunc(s.sparse, func(n need) bool { return bundleResource.MatchString(n.name) })
}

// placementGroup is the id that ends the names of the shape's resources, if it is in a placement group.
func (s *shape) placementGroup() string { return s.pinnedBy[strings.LastIndexByte(s.pinnedBy, '_')+1:] }

// preference is 0 if no selector admits the labels, and is higher for an earlier one that does.
func preference(selectors [][]ray.LabelRule, labels map[string]string) int {
	for i, rules := range selectors {
		broken := slices.ContainsFunc(rules, func(rule ray.LabelRule) bool {
			value, has := labels[rule.Key]
			return (has && slices.Contains(rule.Values, value)) == rule.Not
		})
		if !broken {
			return len(selectors) - i
		}
	}
	return 0
}
