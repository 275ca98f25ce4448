package planner

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// This file is a cluster for the property tests. It shares no code with the planner, and places one
// request at a time. Its amounts are multiples of a half, which floats hold exactly.

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func dump(in Input) string {
	text, err := json.Marshal(in)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func randomRequest(r *rand.Rand, most int64) ray.Demand {
	d := tasks(1+r.Int64N(most), cpu(pick(r, 0.5, 1, 1, 2, 3, 6)))
	if name := pick(r, "", "", "", "GPU", "memory", "db"); name != "" {
		d.Resources[name] = pick(r, 0.5, 1, 2)
	}
	if r.IntN(6) == 0 {
		d.Selectors = append(d.Selectors, pick(r, is, isNot)("zone", pick(r, "a", "b")))
	}
	return d
}

// randomCluster has work and groups, but no replicas.
func randomCluster(r *rand.Rand) Input {
	headCPUs := pick(r, 0.0, 0, 2)
	in := input(head(cpu(headCPUs), cpu(headCPUs)))
	for i := range 1 + r.IntN(4) {
		g := newGroup(fmt.Sprint("g", i), res{"CPU": pick(r, 1.0, 2, 4, 8), "memory": pick(r, 2.0, 4, 8)},
			atMost(pick(r, 0, 2, 5, 100, 100)), hosts(pick(r, 1, 1, 1, 2)), priority(r.IntN(2)),
			labelled(labels{"zone": pick(r, "a", "b")}))
		g.Min = min(pick(r, 0, 0, 0, 1, 2), g.Max)
		if name := pick(r, "", "", "GPU", "db"); name != "" {
			g.Shape[name] = pick(r, 1.0, 2, 4)
		}
		in.Groups = append(in.Groups, g)
	}
	for range r.IntN(4) {
		in.Demands = append(in.Demands, randomRequest(r, 12))
	}
	for i := range pick(r, 0, 0, 1, 3) {
		in.Gangs = append(in.Gangs, gang(fmt.Sprint(i), pick(r, "PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"), randomRequest(r, 4)))
	}
	for range pick(r, 0, 0, 0, 1, 2) {
		in.Floor = append(in.Floor, randomRequest(r, 8))
	}
	return in
}

// addReplicas gives each group up to five replicas, each made by one of the lists of options.
func addReplicas(r *rand.Rand, in *Input, states ...[]option) {
	for i := range in.Groups {
		for range r.IntN(6) {
			for _, apply := range pick(r, states...) {
				apply(&in.Groups[i])
			}
		}
	}
}

func suits(req ray.Request, free res, has labels) bool {
	for name, amount := range req.Resources {
		if free[name] < amount {
			return false
		}
	}
	for _, rules := range req.Selectors {
		if slices.Contains(rules[0].Values, has[rules[0].Key]) != rules[0].Not {
			return true
		}
	}
	return len(req.Selectors) == 0
}

func liveNodes(in *Input) []*ray.Node {
	nodes := []*ray.Node{&in.Fixed[0]}
	for _, g := range in.Groups {
		for _, replica := range g.Replicas {
			for i := range replica.Nodes {
				nodes = append(nodes, &replica.Nodes[i])
			}
		}
	}
	return nodes
}

func occupy(node *ray.Node, req ray.Request) {
	node.Status, node.IdleFor = ray.NodeRunning, 0
	for name, amount := range req.Resources {
		node.Available[name] -= amount
	}
}

// asOne turns a gang of equal bundles into a request for each node that it needs.
func asOne(g ray.Gang) ray.Demand {
	d := ray.Demand{Request: g.Bundles[0], Count: int64(len(g.Bundles))}
	if d.Together != "" {
		d.Resources, d.Count = res{}, 1
		for name, amount := range g.Bundles[0].Resources {
			d.Resources[name] = amount * float64(len(g.Bundles))
		}
	}
	return d
}

// slots lists a node once for each request that it could take, by what is free or by its total.
func slots(nodes []*ray.Node, req ray.Request, whole bool) []*ray.Node {
	var found []*ray.Node
	for _, node := range nodes {
		for n := 1.0; n == 1 || req.Apart == ""; n++ {
			all := ray.Request{Resources: res{}, Selectors: req.Selectors}
			for name, amount := range req.Resources {
				all.Resources[name] = amount * n
			}
			if whole && !suits(all, node.Total, node.Labels) || !whole && !suits(all, node.Available, node.Labels) {
				break
			}
			found = append(found, node)
		}
	}
	return found
}

// schedule starts the work that fits, as Ray would. The work never ends.
func schedule(in *Input) {
	nodes := liveNodes(in)
	in.Gangs = slices.DeleteFunc(in.Gangs, func(g ray.Gang) bool {
		d := asOne(g)
		free := slots(nodes, d.Request, false)
		if len(free) < int(d.Count) {
			return false
		}
		for _, node := range free[:d.Count] {
			occupy(node, d.Request)
		}
		return true
	})
	for i := range in.Demands {
		d := &in.Demands[i]
		for _, node := range slots(nodes, d.Request, false) {
			if d.Count > 0 {
				occupy(node, d.Request)
				d.Count--
			}
		}
	}
	in.Demands = slices.DeleteFunc(in.Demands, func(d ray.Demand) bool { return d.Count == 0 })
}

// apply carries a decision out. New replicas have a Pod named "new".
func apply(in *Input, d Decision) {
	for _, change := range d.Changes {
		g := groupNamed(in, change.Group)
		for _, removal := range slices.Backward(change.Remove) {
			g.Replicas = slices.Delete(g.Replicas, removal.Replica, removal.Replica+1)
		}
		for range change.Add {
			g.Replicas = append(g.Replicas, Replica{Pods: []string{"new"}})
		}
	}
}

func groupNamed(in *Input, name string) *Group {
	return &in.Groups[slices.IndexFunc(in.Groups, func(g Group) bool { return g.Name == name })]
}

// start brings the starting replicas up, but those of the broken group get stuck.
func start(in *Input, broken string) {
	for i := range in.Groups {
		g := &in.Groups[i]
		for j := range g.Replicas {
			if replica := &g.Replicas[j]; replica.State == Starting && g.Name == broken {
				replica.State, g.BackedOff = Stuck, true
			} else if replica.State == Starting {
				replica.State, replica.Nodes = Running, emptyReplica(g).Nodes
			}
		}
	}
}

// wait lets every timeout pass.
func wait(in *Input) {
	for _, g := range in.Groups {
		for i := range g.Replicas {
			g.Replicas[i].Age += time.Hour
		}
	}
	for _, node := range liveNodes(in) {
		if node.Status == ray.NodeIdle {
			node.IdleFor += time.Hour
		}
	}
}

// largest is the nodes of the cluster with every group empty and at Max.
func largest(in Input) []*ray.Node {
	in.Groups = slices.Clone(in.Groups)
	for i := range in.Groups {
		g := &in.Groups[i]
		g.Replicas = slices.Repeat([]Replica{emptyReplica(g)}, min(g.Max, 8))
	}
	return liveNodes(&in)
}
