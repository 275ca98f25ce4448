package planner

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// thousandNodes has four groups of 250 nodes, each in the state that the function gives it.
func thousandNodes(state func(g *Group, i int)) Input {
	in := input(head(res{"memory": 8 * gib}, nil))
	for n, shape := range []res{
		{"CPU": 8, "memory": 32 * gib}, {"CPU": 32, "memory": 64 * gib},
		{"CPU": 16, "memory": 128 * gib}, {"CPU": 16, "memory": 64 * gib, "GPU": 4},
	} {
		g := newGroup(fmt.Sprint("group", n), shape, labelled(labels{"zone": fmt.Sprint(n % 2)}))
		for i := range 250 {
			state(&g, i)
			offering(fmt.Sprintf("node:10.0.%d.%d", n, i), 1, 1)(&g)
			offering("object_store_memory", gib, gib)(&g)
		}
		in.Groups = append(in.Groups, g)
	}
	return in
}

func randomTasks(r *rand.Rand, shapes int) []ray.Demand {
	demands := make([]ray.Demand, shapes)
	for i := range demands {
		demands[i] = tasks(int64(10_000/shapes), res{"CPU": float64(1+r.IntN(16)) / 4, "memory": float64(r.IntN(8*gib) + i)})
		if i%10 == 9 {
			demands[i].Resources["GPU"] = 1
		}
		if i%7 == 6 {
			demands[i].Selectors = [][]ray.LabelRule{is("zone", "1")}
		}
	}
	return demands
}

// BenchmarkPlan plans 10,000 pending requests over 1,000 nodes.
func BenchmarkPlan(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	loaded := func(g *Group, i int) { busy(res{"CPU": g.Shape["CPU"] - float64(i%4), "memory": 16 * gib})(g) }
	allIdle := func(g *Group, _ int) { expired(g) }
	mixed := func(g *Group, i int) {
		if i%4 == 0 {
			allIdle(g, i)
		} else {
			loaded(g, i/4)
		}
	}
	shapes := func(n int) func(*Input) { return func(in *Input) { in.Demands = randomTasks(r, n) } }
	gangs := func(kinds int) func(*Input) {
		return func(in *Input) {
			for i := range 2500 {
				strategy := []string{"PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"}[i%4]
				in.Gangs = append(in.Gangs, gang(fmt.Sprint(i), strategy, tasks(4, res{"CPU": 2, "memory": float64(gib + i%kinds)})))
			}
		}
	}
	for _, c := range []struct {
		name  string
		state func(*Group, int)
		work  func(*Input)
	}{
		{"no work", mixed, func(*Input) {}},
		{"1 shape", loaded, shapes(1)},
		{"100 shapes, some idle", mixed, shapes(100)},
		{"500 shapes", loaded, shapes(500)},
		{"500 shapes, idle nodes", allIdle, shapes(500)},
		{"500 shapes, some idle, a floor", mixed, func(in *Input) { shapes(500)(in); in.Floor = floor(tasks(30_000, cpu(1))) }},
		{"10000 shapes", loaded, shapes(10_000)},
		{"10000 shapes, some idle", mixed, shapes(10_000)},
		{"2500 gangs of 20 kinds", mixed, gangs(20)},
		{"2500 distinct gangs", mixed, gangs(2500)},
		{"pinned to nodes", mixed, func(in *Input) {
			for i := range 1000 {
				in.Demands = append(in.Demands, tasks(10, res{"CPU": 1, fmt.Sprintf("node:10.0.%d.%d", i%4, i/4): 0.001}))
			}
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			in := thousandNodes(c.state)
			c.work(&in)
			b.ReportAllocs()
			for b.Loop() {
				Plan(in)
			}
		})
	}
}
