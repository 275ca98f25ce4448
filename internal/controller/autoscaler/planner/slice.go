package planner

import (
	"maps"
	"slices"
	"strconv"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// numberHosts gives each host of a new TPU slice its index as a label. Ray reserves a slice with a
// bundle that selects index 0. Hosts stay alike, which packs faster, while no work asks for an index.
func (c *catalog) numberHosts(g *group) {
	if !g.Slice || !c.selectsOn(ray.LabelTPUWorker) {
		return
	}
	g.distinct = g.Hosts
	for i, h := range g.blank.hosts {
		node := h.Node
		node.Labels = withEntry(node.Labels, ray.LabelTPUWorker, strconv.Itoa(i))
		g.blank.hosts[i] = c.host(node)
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

// nameHosts gives a slice that has partly joined the name of those hosts, as a label and as a
// resource. Work asks for all its hosts by that name as soon as the first one is up.
func (c *catalog) nameHosts(u *unit) {
	if len(u.Nodes) == 0 || u.Nodes[0].Labels[ray.LabelTPUSlice] == "" {
		return
	}
	name := u.Nodes[0].Labels[ray.LabelTPUSlice]
	u.hosts = slices.Clone(u.hosts)
	for i, h := range u.hosts {
		total := withEntry(h.Total, name, 1)
		u.hosts[i] = c.host(ray.Node{Total: total, Available: total, Labels: withEntry(h.Labels, ray.LabelTPUSlice, name)})
		u.hosts[i].unit = u
	}
}

// named tells whether the replica's hosts have what no new replica of its group would.
func (u *unit) named() bool { return len(u.hosts) > 0 && u.hosts[0].unit == u }

func withEntry[V any](entries map[string]V, key string, value V) map[string]V {
	out := make(map[string]V, len(entries)+1)
	maps.Copy(out, entries)
	out[key] = value
	return out
}
