package planner

import (
	"maps"
	"slices"
	"strconv"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// labelHostIndexes gives each host of a new TPU slice its index as a label. Ray reserves a slice with a
// bundle that selects index 0. Hosts stay alike, which packs faster, while no work asks for an index.
func (c *catalog) labelHostIndexes(g *group) {
	if !g.Slice || !c.selectsOn(ray.LabelTPUWorker) {
		return
	}
	g.distinctHosts = g.Hosts
	for i, h := range g.template.hosts {
		g.template.hosts[i] = c.emptyHost(h.Total, withEntry(h.Labels, ray.LabelTPUWorker, strconv.Itoa(i)))
	}
}

func (c *catalog) selectsOn(label string) bool {
	for _, selectors := range c.selectors {
		for _, rules := range selectors {
			if slices.ContainsFunc(rules, func(rule ray.LabelRule) bool { return rule.Key == label }) {
				return true
			}
		}
	}
	return false
}

// inheritSliceName gives all the hosts of a partly joined slice the name that the joined ones have, as a
// label and as a resource. Work asks for all the hosts by that name as soon as the first one is up.
func (c *catalog) inheritSliceName(r *replica) {
	if len(r.Nodes) == 0 || r.Nodes[0].Labels[ray.LabelTPUSlice] == "" {
		return
	}
	name := r.Nodes[0].Labels[ray.LabelTPUSlice]
	r.hosts = slices.Clone(r.hosts)
	for i, h := range r.hosts {
		r.hosts[i] = c.emptyHost(withEntry(h.Total, name, 1), withEntry(h.Labels, ray.LabelTPUSlice, name))
		r.hosts[i].replica = r
	}
}

// hasSliceName reports whether inheritSliceName has given a starting replica hosts of its own.
func (r *replica) hasSliceName() bool { return len(r.hosts) > 0 && r.hosts[0].replica == r }

func withEntry[V any](entries map[string]V, key string, value V) map[string]V {
	out := make(map[string]V, len(entries)+1)
	maps.Copy(out, entries)
	out[key] = value
	return out
}
