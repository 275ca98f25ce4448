package planner

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/raykeeper/raykeeper/internal/ray"
)

const gib = 1 << 30

type (
	res    = ray.Resources
	labels = map[string]string
	option = func(*Group)
)

func cpu(n float64) res { return res{"CPU": n} }

func newGroup(name string, shape res, options ...option) Group {
	g := Group{Name: name, Shape: shape, Hosts: 1, Max: math.MaxInt32, IdleTimeout: time.Minute}
	for _, apply := range options {
		apply(&g)
	}
	return g
}

func cpus(options ...option) Group { return newGroup("cpu", cpu(4), options...) }
func gpus(options ...option) Group { return newGroup("gpu", res{"CPU": 4, "GPU": 1}, options...) }

func atLeast(n int) option           { return func(g *Group) { g.Min = n } }
func atMost(n int) option            { return func(g *Group) { g.Max = n } }
func hosts(n int) option             { return func(g *Group) { g.Hosts = n } }
func priority(n int) option          { return func(g *Group) { g.Priority = n } }
func firstHost(r res) option         { return func(g *Group) { g.FirstHost = r } }
func labelled(l labels) option       { return func(g *Group) { g.Labels = l } }
func refused(g *Group)               { g.BackedOff = true }
func unschedulable(g *Group)         { g.BackedOff, g.AwaitsNodes = true, true }
func with(r ...Replica) option       { return func(g *Group) { g.Replicas = append(g.Replicas, r...) } }
func pending(d time.Duration) option { return with(Replica{State: Starting, Age: d}) }
func failing(g *Group)               { with(Replica{State: Stuck})(g) }

// emptyReplica is a running replica of the group that has just become idle.
func emptyReplica(g *Group) Replica {
	r := Replica{State: Running}
	for i := range g.Hosts {
		total := maps.Clone(g.Shape)
		if i == 0 {
			maps.Copy(total, g.FirstHost)
		}
		r.Nodes = append(r.Nodes, ray.Node{Status: ray.NodeIdle, Total: total, Available: maps.Clone(total), Labels: maps.Clone(g.Labels)})
	}
	return r
}

func idle(d time.Duration) option {
	return func(g *Group) {
		r := emptyReplica(g)
		for i := range r.Nodes {
			r.Nodes[i].IdleFor = d
		}
		with(r)(g)
	}
}

var expired = idle(time.Hour)

// busy adds a replica whose first node has this much in use.
func busy(used res) option {
	return func(g *Group) {
		expired(g)
		edit(func(_ *Replica, n *ray.Node) {
			n.Status, n.IdleFor = ray.NodeRunning, 0
			for name, amount := range used {
				n.Available[name] -= amount
			}
		})(g)
	}
}

// edit changes the last replica and its first node.
func edit(change func(*Replica, *ray.Node)) option {
	return func(g *Group) {
		r := &g.Replicas[len(g.Replicas)-1]
		if len(r.Nodes) == 0 {
			change(r, nil)
		} else {
			change(r, &r.Nodes[0])
		}
	}
}

var (
	draining = edit(func(_ *Replica, n *ray.Node) { n.Status = ray.NodeDraining })
	lost     = edit(func(r *Replica, _ *ray.Node) { r.State = Lost })
	joining  = edit(func(r *Replica, _ *ray.Node) { r.Joining = true })
)

func offering(name string, total, available float64) option {
	return edit(func(_ *Replica, n *ray.Node) { n.Total[name], n.Available[name] = total, available })
}

func head(total, available res) []ray.Node {
	return []ray.Node{{Status: ray.NodeRunning, Total: total, Available: available}}
}

func tasks(count int64, r res, selectors ...[]ray.LabelRule) ray.Demand {
	return ray.Demand{Request: ray.Request{Resources: r, Selectors: selectors}, Count: count}
}

func is(key string, values ...string) []ray.LabelRule {
	return []ray.LabelRule{{Key: key, Values: values}}
}

func isNot(key string, values ...string) []ray.LabelRule {
	return []ray.LabelRule{{Key: key, Values: values, Not: true}}
}

func gang(id, strategy string, bundles ...ray.Demand) ray.Gang {
	g := ray.Gang{Details: id + ":" + strategy + "|PENDING"}
	for _, b := range bundles {
		switch strategy {
		case "STRICT_PACK":
			b.Together = "_PG_" + id
		case "STRICT_SPREAD":
			b.Apart = "_PG_" + id
		}
		g.Bundles = append(g.Bundles, slices.Repeat([]ray.Request{b.Request}, int(b.Count))...)
	}
	return g
}

// input sorts its parts by type. A slice of demands is the floor.
func input(parts ...any) Input {
	var in Input
	for _, part := range parts {
		switch part := part.(type) {
		case Group:
			in.Groups = append(in.Groups, part)
		case []ray.Node:
			in.Fixed = append(in.Fixed, part...)
		case ray.Demand:
			in.Demands = append(in.Demands, part)
		case ray.Gang:
			in.Gangs = append(in.Gangs, part)
		case []ray.Demand:
			in.Floor = part
		case bool:
			in.Conservative = part
		default:
			panic(fmt.Sprintf("%T is no part of an Input", part))
		}
	}
	return in
}

func floor(bundles ...ray.Demand) []ray.Demand { return bundles }

const conservative = true

// summary gives "cpu+2" for additions, "cpu-#0" for a removal and "cpu-#0!" for a preemption.
func summary(d Decision) string {
	var words []string
	for _, c := range d.Changes {
		if c.Add > 0 {
			words = append(words, fmt.Sprintf("%s+%d", c.Group, c.Add))
		}
		for _, r := range c.Remove {
			words = append(words, fmt.Sprintf("%s-#%d%s", c.Group, r.Replica, map[bool]string{true: "!"}[r.Preempt]))
		}
	}
	for _, name := range d.BackedOff {
		words = append(words, "held:"+name)
	}
	for _, name := range d.Full {
		words = append(words, "full:"+name)
	}
	words = append(words, slices.Repeat([]string{"never:tasks"}, len(d.Infeasible.Demands))...)
	words = append(words, slices.Repeat([]string{"never:gang"}, len(d.Infeasible.Gangs))...)
	if len(d.Infeasible.Floor) > 0 {
		words = append(words, "never:floor")
	}
	return strings.Join(words, " ")
}

type planCase struct {
	name string
	in   Input
	want string
}

func checkPlans(t *testing.T, cases []planCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, summary(Plan(c.in))); diff != "" {
				t.Errorf("Plan (-want +got):\n%s", diff)
			}
		})
	}
}
