package planner

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/raykeeper/raykeeper/internal/ray"
)

var oneGPU = res{"GPU": 1}

func TestTasks(t *testing.T) {
	const spread = implicitPrefix + "app:model"
	const bundle = "custom_group_0_0123456789abcdef0123456789abcdef0123"
	checkPlans(t, []planCase{
		{"nothing at all", Input{}, ""},
		{"from zero", input(cpus(), tasks(9, cpu(1))), "cpu+3"},
		{"equal demands add up", input(cpus(), tasks(3, cpu(1)), tasks(2, cpu(1))), "cpu+2"},
		{"no count", input(cpus(), tasks(0, cpu(9)), tasks(-1, cpu(1))), ""},
		{"room on the head", input(cpus(), head(cpu(4), cpu(1)), tasks(5, cpu(1))), "cpu+1"},
		{"room on a busy node", input(cpus(busy(cpu(1))), tasks(3, cpu(1))), ""},
		{"room is not pooled across nodes", input(cpus(busy(cpu(3)), busy(cpu(3))), tasks(1, cpu(2))), "cpu+1"},
		{"starting replicas are supply", input(cpus(pending(0), pending(0)), tasks(9, cpu(1))), "cpu+1"},
		{"a draining node is not", input(cpus(expired, draining), tasks(1, cpu(1))), "cpu+1"},
		{"a lost replica is not", input(cpus(busy(cpu(1)), lost), tasks(1, cpu(1))), "cpu+1"},
		{"tenths fill a node exactly", input(cpus(), tasks(40, cpu(0.1))), "cpu+1"},
		{"one tenth more", input(cpus(), tasks(41, cpu(0.1))), "cpu+2"},
		{"the smallest unit", input(cpus(), tasks(40001, cpu(0.0001))), "cpu+2"},
		{"two thirds are truncated", input(cpus(), tasks(6, cpu(2.0/3))), "cpu+1"},
		{"large tasks first", input(cpus(), tasks(3, cpu(1)), tasks(3, cpu(3))), "cpu+3"},
		{"memory", input(newGroup("m", res{"CPU": 8, "memory": 8 * gib}), tasks(4, res{"CPU": 1, "memory": 4 * gib})), "m+2"},
		{"custom resource", input(cpus(), newGroup("db", res{"my_group_db": 2}), tasks(3, res{"my_group_db": 1})), "db+2"},
		{"millions", input(cpus(), tasks(50_000_000, cpu(1))), "cpu+1000"},
		{"counts that overflow", input(cpus(), tasks(math.MaxInt64, cpu(1)), tasks(math.MaxInt64, cpu(1))), "cpu+1000"},
		{"amounts that overflow", input(cpus(), tasks(1, cpu(math.Inf(1))), tasks(1, cpu(math.NaN())), head(nil, nil)), "never:tasks"},
		{"no resources", input(cpus(), head(nil, nil), tasks(1_000_000, nil)), ""},
		{"implicit resource", input(cpus(), tasks(5, res{"CPU": 1, spread: 0.5})), "cpu+3"},
		{"implicit resource on a live node", input(cpus(busy(nil)), tasks(1, res{spread: 1})), ""},
		{"implicit resource that is used up", input(cpus(busy(nil), offering(spread, 1, 0)), tasks(1, res{spread: 1})), "cpu+1"},
		{"pinned to the head", input(
			cpus(), head(res{"CPU": 1, "node:__internal_head__": 1}, nil), tasks(9, res{"CPU": 1, "node:__internal_head__": 0.001}),
		), ""},
		{"pinned to an idle node", input(
			cpus(expired, expired, offering("node:10.0.0.7", 1, 1)), tasks(9, res{"CPU": 1, "node:10.0.0.7": 0.001}),
		), "cpu-#0"},
		{"pinned work takes room", input(
			cpus(busy(nil), offering("node:10.0.0.7", 1, 1)), tasks(4, res{"CPU": 1, "node:10.0.0.7": 0.001}), tasks(1, cpu(1)),
		), "cpu+1"},
		{"pinned to no node", input(cpus(), tasks(1, res{"node:10.0.0.7": 0.001})), "never:tasks"},
		{"inside a placement group", input(
			cpus(), tasks(9, res{"CPU_group_ab": 1, "bundle_group_ab": 0.001}), tasks(1, res{bundle: 1}),
		), ""},
		{"too large", input(cpus(), tasks(1, cpu(5)), tasks(1, cpu(1))), "cpu+1 never:tasks"},
		{"unknown resource", input(cpus(), tasks(1, oneGPU)), "never:tasks"},
		{"a group with Max 0 fits nothing", input(cpus(atMost(0)), tasks(1, cpu(1))), "never:tasks"},
		{"only the busy head fits", input(cpus(), head(cpu(8), nil), tasks(1, cpu(8))), ""},
	})
}

func TestSelectors(t *testing.T) {
	a, b := newGroup("a", cpu(4), labelled(labels{"zone": "a"})), newGroup("b", cpu(4), labelled(labels{"zone": "b", "spot": "yes"}))
	fullB := b
	fullB.Max = 1
	many := input(a, b)
	for i := range 100 {
		many.Demands = append(many.Demands, tasks(1, cpu(1), is("zone", "b", string(rune('A'+i)+1000))))
	}
	checkPlans(t, []planCase{
		{"in", input(a, b, tasks(1, cpu(1), is("zone", "b", "c"))), "b+1"},
		{"not in", input(a, b, tasks(1, cpu(1), isNot("zone", "a"))), "b+1"},
		{"not in admits an absent label", input(b, a, tasks(1, cpu(1), isNot("spot", "yes"))), "a+1"},
		{"every rule", input(a, b, tasks(1, cpu(1), slices.Concat(is("zone", "b"), isNot("spot", "yes")))), "never:tasks"},
		{"an empty selector", input(a, tasks(1, cpu(1), nil)), "a+1"},
		{"preference, then fallback", input(a, fullB, tasks(12, cpu(1), is("zone", "b"), is("zone", "a"))), "a+2 b+1"},
		{"no resources", input(a, b, head(nil, nil), tasks(500, nil, is("zone", "b"))), "b+1"},
		{"more selectors than bits", many, "b+25"},
	})
}

func TestChoiceOfGroup(t *testing.T) {
	big := newGroup("big", cpu(16))
	slice := newGroup("tpu", res{"CPU": 4, "TPU": 4}, hosts(4), firstHost(res{"TPU-head": 1}))
	checkPlans(t, []planCase{
		{"small for little", input(big, cpus(), tasks(3, cpu(1))), "cpu+1"},
		{"big for much", input(cpus(), big, tasks(34, cpu(1))), "cpu+1 big+2"},
		{"priority breaks a tie", input(cpus(), newGroup("b", cpu(4), priority(1)), tasks(1, cpu(1))), "b+1"},
		{"priority breaks only ties", input(cpus(), newGroup("big", cpu(16), priority(1)), tasks(1, cpu(1))), "cpu+1"},
		{"no GPU for CPU work", input(gpus(priority(9)), newGroup("tiny", cpu(1)), tasks(4, cpu(1))), "tiny+4"},
		{"no TPU for CPU work", input(slice, big, tasks(4, cpu(1))), "big+1"},
		{"no Neuron for CPU work", input(newGroup("n", res{"CPU": 4, "neuron_cores": 2}), big, tasks(4, cpu(1))), "big+1"},
		{"no GPU for millions of CPU tasks", input(gpus(), cpus(), tasks(9_000_000, cpu(1))), "cpu+1000"},
		{"CPU work fills GPU nodes", input(cpus(), gpus(), tasks(8, cpu(1)), tasks(2, oneGPU)), "gpu+2"},
		{"a CPU gang fills GPU nodes", input(cpus(), gpus(), gang("a", "PACK", tasks(8, cpu(1))), tasks(2, oneGPU)), "gpu+2"},
		{"GPU when nothing else fits", input(newGroup("tiny", cpu(1)), gpus(), tasks(1, cpu(3)), tasks(1, cpu(1))), "gpu+1"},
		{"GPU past the other's Max", input(cpus(atMost(1)), gpus(), tasks(8, cpu(1))), "cpu+1 gpu+1"},
		{"Ray's order when it needs fewer", input(
			newGroup("big", res{"CPU": 8, "GPU": 4}), newGroup("small", res{"CPU": 2, "GPU": 2}),
			tasks(2, res{"CPU": 1, "GPU": 1}), gang("a", "PACK", tasks(1, cpu(6))),
		), "big+1"},
		{"whole replicas", input(slice, tasks(5, res{"TPU": 4})), "tpu+2"},
		{"one first host in each", input(slice, tasks(3, res{"TPU-head": 1})), "tpu+3"},
		{"one host before four", input(newGroup("four", cpu(4), hosts(4)), cpus(), tasks(4, cpu(1))), "cpu+1"},
		{"a gang on one slice", input(
			slice, gang("a", "STRICT_SPREAD", tasks(3, res{"TPU": 4}), tasks(1, res{"TPU": 4, "TPU-head": 1})),
		), "tpu+1"},
	})
}

func TestBackOff(t *testing.T) {
	other, work := newGroup("other", cpu(2)), tasks(4, cpu(1))
	checkPlans(t, []planCase{
		{"work waits", input(cpus(refused), work), "held:cpu"},
		{"work moves", input(cpus(unschedulable, failing), other, work), "cpu-#0 other+2"},
		{"work with nowhere to go keeps stuck replicas", input(cpus(unschedulable, failing, failing), work), "cpu-#1 held:cpu"},
		{"stuck replicas occupy Max", input(cpus(refused, failing, atMost(1)), tasks(8, cpu(1))), "held:cpu full:cpu"},
		{"CPU work moves to GPUs", input(cpus(refused, failing), gpus(), work), "cpu-#0 gpu+1"},
		{"but not while nodes may come", input(cpus(unschedulable, failing), gpus(), tasks(40, cpu(1))), "held:cpu"},
		{"except for what is past Max", input(cpus(unschedulable, failing, atMost(1)), gpus(), tasks(8, cpu(1))), "gpu+1 held:cpu"},
		{"running replicas still serve", input(cpus(refused, expired), work), ""},
		{"Min is added", input(cpus(refused, atLeast(2))), "cpu+2"},
		{"Min keeps a stuck replica", input(cpus(refused, failing, atLeast(1))), ""},
		{"stuck replicas go before idle ones", input(cpus(refused, failing, expired, atLeast(1))), "cpu-#0"},
		{"a gang keeps what it has", input(cpus(refused, expired, failing), gang("a", "PACK", tasks(3, cpu(4)))), "held:cpu"},
		{"a gang gets no part", input(cpus(), gpus(refused), gang("a", "STRICT_SPREAD", tasks(1, oneGPU), tasks(2, cpu(4)))), "held:gpu"},
		{"floor and demand share a stuck replica", input(cpus(refused, failing, failing), work, floor(work)), "cpu-#1 held:cpu"},
	})
}

func TestGangs(t *testing.T) {
	four := tasks(4, cpu(1))
	holds := edit(func(_ *Replica, n *ray.Node) { n.Labels = labels{"_PG_a": ""} })
	a, b := newGroup("a", cpu(4), labelled(labels{"zone": "a"})), newGroup("b", cpu(4), labelled(labels{"zone": "b"}))
	checkPlans(t, []planCase{
		{"PACK is soft", input(cpus(), gang("a", "PACK", tasks(6, cpu(1)))), "cpu+2"},
		{"SPREAD is soft", input(cpus(), gang("a", "SPREAD", four)), "cpu+1"},
		{"STRICT_PACK", input(cpus(busy(cpu(1)), busy(cpu(1))), gang("a", "STRICT_PACK", four)), "cpu+1"},
		{"STRICT_PACK meets every selector", input(
			a, b, gang("a", "STRICT_PACK", tasks(1, cpu(1), is("zone", "a", "b")), tasks(1, cpu(1), is("zone", "b"))),
		), "b+1"},
		{"STRICT_PACK too large", input(cpus(), gang("a", "STRICT_PACK", tasks(5, cpu(1)))), "never:gang"},
		{"STRICT_SPREAD", input(cpus(), head(cpu(4), cpu(4)), gang("a", "STRICT_SPREAD", four)), "cpu+3"},
		{"STRICT_SPREAD avoids its placed bundles", input(
			cpus(busy(cpu(1)), holds), gang("a", "STRICT_SPREAD", tasks(1, cpu(1))), gang("b", "STRICT_SPREAD", tasks(1, cpu(1))),
		), "cpu+1"},
		{"gangs share nodes", input(cpus(), gang("a", "STRICT_SPREAD", four), gang("b", "STRICT_SPREAD", four)), "cpu+4"},
		{"tasks share them too", input(cpus(), gang("a", "STRICT_SPREAD", four), tasks(12, cpu(1))), "cpu+4"},
		{"all or nothing", input(cpus(atMost(2), busy(cpu(4))), gang("a", "PACK", tasks(2, cpu(4)))), "full:cpu"},
		{"one of two", input(cpus(atMost(3)), gang("a", "PACK", tasks(2, cpu(4))), gang("b", "PACK", tasks(2, cpu(4)))), "cpu+2 full:cpu"},
		{"a gang that fails leaves its room", input(
			cpus(atMost(2), busy(cpu(2))), gang("a", "PACK", tasks(8, cpu(1))), tasks(2, cpu(1)),
		), "full:cpu"},
		{"the bundle with fewest places goes first", input(
			cpus(), newGroup("db", res{"CPU": 4, "db": 1}, atMost(1), pending(0)),
			gang("a", "STRICT_SPREAD", tasks(1, cpu(4)), tasks(1, res{"db": 1})),
		), "cpu+1"},
		{"more bundles than Max holds", input(cpus(atMost(2)), gang("a", "PACK", tasks(3, cpu(3)))), "never:gang"},
		{"more CPUs than Max holds", input(cpus(atMost(2)), gang("a", "PACK", tasks(2, cpu(3)), tasks(3, cpu(1)))), "never:gang"},
		{"more nodes than Max", input(cpus(atMost(3)), gang("a", "STRICT_SPREAD", tasks(2, cpu(1)), tasks(2, cpu(2)))), "never:gang"},
		{"the head makes it feasible", input(cpus(atMost(3)), head(cpu(1), nil), gang("a", "STRICT_SPREAD", four)), "full:cpu"},
		{"so does a node larger than its group", input(
			cpus(atMost(1), busy(cpu(4)), offering("CPU", 8, 0)), gang("a", "PACK", tasks(8, cpu(1))),
		), "full:cpu"},
		{"room behind many full nodes", input(
			cpus(append(slices.Repeat([]option{busy(cpu(4))}, 70), busy(cpu(1)))...),
			gang("a", "PACK", tasks(2, cpu(1))), gang("b", "PACK", tasks(1, cpu(1))),
		), ""},
		{"room that a larger gang passed over", input(
			cpus(slices.Repeat([]option{busy(cpu(3))}, 70)...),
			gang("a", "STRICT_SPREAD", tasks(2, cpu(4))), gang("b", "PACK", tasks(70, cpu(1))),
		), "cpu+2"},
		{"larger than one plan", input(cpus(), gang("a", "STRICT_SPREAD", tasks(1500, cpu(1)))), "cpu+1000"},
	})
}

func TestFloor(t *testing.T) {
	eight := floor(tasks(8, cpu(1)))
	checkPlans(t, []planCase{
		{"from zero", input(cpus(), eight), "cpu+2"},
		{"busy nodes and the head count", input(cpus(busy(cpu(4))), head(cpu(4), nil), eight), ""},
		{"a draining node does not", input(cpus(busy(nil), busy(nil), draining), eight), "cpu+1"},
		{"keeps what it needs, and no more", input(cpus(expired, expired, busy(cpu(4))), eight), "cpu-#1"},
		{"is not added to demand", input(cpus(), eight, tasks(12, cpu(1))), "cpu+3"},
		{"nor demand to it", input(cpus(), eight, tasks(4, cpu(1))), "cpu+2"},
		{"GPU nodes for demand serve it", input(cpus(), gpus(), eight, tasks(2, oneGPU)), "gpu+2"},
		{"its large node serves demand", input(cpus(), newGroup("big", cpu(16)), floor(tasks(1, cpu(16))), tasks(1, cpu(1))), "big+1"},
		{"Min serves it", input(cpus(expired), newGroup("b", cpu(8), atLeast(1), expired), floor(tasks(4, cpu(1)))), "cpu-#0"},
		{"oversized", input(cpus(atMost(1)), eight), "cpu+1 full:cpu never:floor"},
		{"partly unknown", input(cpus(), floor(tasks(1, oneGPU), tasks(1, cpu(1)))), "cpu+1 never:floor"},
		{"millions", input(cpus(), floor(tasks(90_000_000, cpu(1)))), "cpu+1000"},
	})
}

func TestBounds(t *testing.T) {
	much := tasks(400, cpu(1))
	checkPlans(t, []planCase{
		{"up to Min", input(cpus(atLeast(3), pending(0))), "cpu+2"},
		{"Min serves demand", input(cpus(atLeast(2)), tasks(9, cpu(1))), "cpu+3"},
		{"a huge Min", input(cpus(atLeast(math.MaxInt32))), "cpu+1000"},
		{"Max wins over Min", input(cpus(atLeast(3), atMost(2))), "cpu+2"},
		{"not below Min", input(cpus(atLeast(2), expired, expired, expired)), "cpu-#2"},
		{"up to Max", input(cpus(atMost(3), busy(cpu(4))), much), "cpu+2 full:cpu"},
		{"above Max, those that do not run first", input(cpus(atMost(2), busy(cpu(1)), idle(0), pending(0))), "cpu-#2"},
		{"then idle ones", input(cpus(atMost(1), idle(0), busy(nil), failing), much), "cpu-#0 cpu-#2 full:cpu"},
		{"then the least busy", input(cpus(atMost(2), busy(cpu(3)), busy(cpu(1)), busy(cpu(2)))), "cpu-#1!"},
		{"but one that drains before all", input(cpus(atMost(1), busy(cpu(3)), draining, idle(0))), "cpu-#0!"},
		{"Max removes one that is joining", input(cpus(atMost(0), pending(0), joining)), "cpu-#0!"},
		{"Conservative starts 5", input(cpus(pending(0)), much, conservative), "cpu+4"},
		{"or as many as run", input(cpus(slices.Repeat([]option{busy(cpu(4))}, 7)...), much, conservative), "cpu+7"},
		{"in all groups, GPUs first", input(cpus(), gpus(), much, tasks(3, oneGPU), conservative), "cpu+2 gpu+3"},
		{"counts Pods", input(cpus(hosts(2)), much, conservative), "cpu+2"},
		{"lets one large replica start", input(cpus(hosts(8)), much, conservative), "cpu+1"},
		{"does not slow Min", input(cpus(atLeast(9)), much, conservative), "cpu+9"},
		{"does not wait for stuck Pods", input(gpus(refused, failing), cpus(), much, conservative), "gpu-#0 cpu+5"},
	})
}

func TestIdleReplicas(t *testing.T) {
	checkPlans(t, []planCase{
		{"at the timeout", input(cpus(idle(time.Minute-1), idle(time.Minute))), "cpu-#1"},
		{"a node that holds objects is not idle", input(cpus(busy(nil))), ""},
		{"every host must be idle", input(cpus(hosts(2), busy(nil), expired)), "cpu-#1"},
		{"work keeps as few as it can", input(cpus(expired, expired, expired), tasks(5, cpu(1))), "cpu-#2"},
		{"work goes to busy nodes first", input(cpus(expired, busy(cpu(1))), tasks(3, cpu(1))), "cpu-#0"},
		{"then to those that stay anyway", input(cpus(expired, idle(0)), tasks(3, cpu(1))), "cpu-#0"},
		{"and to idle before starting ones", input(cpus(pending(time.Hour), expired), tasks(1, cpu(1))), "cpu-#0"},
		{"even if those suit it better", input(cpus(pending(0)), newGroup("big", cpu(16), expired), tasks(1, cpu(1))), ""},
		{"work that does not fit keeps none", input(cpus(expired), gpus(), tasks(1, oneGPU)), "cpu-#0 gpu+1"},
		{"starting and not needed", input(cpus(pending(time.Second), pending(time.Hour))), "cpu-#1"},
		{"starting and needed", input(cpus(pending(time.Hour)), tasks(1, cpu(1))), ""},
		{"starting with a busy host", input(
			cpus(hosts(2), busy(cpu(1)), edit(func(r *Replica, _ *ray.Node) { r.State, r.Age = Starting, time.Hour })),
		), ""},
		{"joining", input(cpus(pending(time.Hour), joining, failing, joining)), ""},
		{"lost, even below Min", input(cpus(atLeast(1), atMost(1), idle(0), lost)), "cpu-#0"},
		{"lost and replaced", input(cpus(atLeast(1), idle(0), lost)), "cpu+1 cpu-#0"},
		{"lost but busy", input(cpus(busy(cpu(1)), lost)), ""},
	})
}
