package planner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/raykeeper/raykeeper/internal/ray"
)

const placementID = "0123456789abcdef0123456789abcdef0123"

func TestWaits(t *testing.T) {
	twoGPUs := func(options ...option) Group { return newGroup("gpu", res{"GPU": 2}, options...) }
	inBundle := tasks(1, res{"CPU_group_" + placementID: 1, "bundle_group_" + placementID: 0.001})
	for name, tt := range map[string]struct {
		in   Input
		want []Cause
	}{
		"no work":                 {input(cpus()), nil},
		"too large":               {input(cpus(), tasks(1, cpu(9))), []Cause{{Kind: NeverFits}}},
		"a new worker":            {input(cpus(), tasks(1, cpu(1))), []Cause{{Kind: NotAdded, Group: "cpu"}}},
		"more than one plan adds": {input(cpus(), tasks(9999, cpu(4))), []Cause{{Kind: NotAdded, Group: "cpu"}}},
		"a starting worker":       {input(cpus(busy(cpu(4)), pending(0)), tasks(1, cpu(1))), []Cause{{NotJoined, "cpu", 1}}},
		"an older, failing Pod":   {input(cpus(atMost(1), failing), tasks(1, cpu(1))), []Cause{{NotJoined, "cpu", 0}}},
		"a backed-off group":      {input(cpus(refused), tasks(1, cpu(1))), []Cause{{Kind: GroupBackedOff, Group: "cpu"}}},
		"a gang for it": {
			input(cpus(refused), gang("a", "PACK", tasks(1, cpu(1)))), []Cause{{Kind: GroupBackedOff, Group: "cpu"}},
		},
		"part of it has room": {
			input(cpus(atMost(1), busy(cpu(3))), tasks(2, cpu(1))), []Cause{{Kind: GroupAtMax, Group: "cpu"}, {Kind: HasRoom}},
		},
		"a gang has room or not": {
			input(cpus(busy(cpu(3))), gang("a", "PACK", tasks(2, cpu(1)))), []Cause{{Kind: NotAdded, Group: "cpu"}},
		},
		"a busy head":            {input(cpus(), head(res{"db": 1}, nil), tasks(1, res{"db": 1})), []Cause{{Kind: NodesBusy}}},
		"a full bundle":          {input(cpus(), head(inBundle.Resources, nil), inBundle), []Cause{{Kind: NodesBusy}}},
		"a bundle that waits":    {input(cpus(), inBundle, gang(placementID, "PACK", tasks(1, cpu(9)))), []Cause{{Kind: NeverFits}}},
		"a floor that is met":    {input(cpus(busy(cpu(4))), floor(tasks(4, cpu(1)))), nil},
		"a floor that is not":    {input(cpus(busy(cpu(4)), pending(0)), floor(tasks(5, cpu(1)))), []Cause{{NotJoined, "cpu", 1}}},
		"0.4 free on each GPU":   {input(twoGPUs(busy(res{"GPU": 1.2})), tasks(1, res{"GPU": 0.6})), []Cause{{Kind: SplitGPUs}}},
		"one GPU must have room": {input(twoGPUs(busy(res{"GPU": 0.6})), tasks(1, res{"GPU": 0.6})), []Cause{{Kind: HasRoom}}},
		"a whole GPU in pieces":  {input(twoGPUs(busy(res{"GPU": 0.9})), tasks(1, oneGPU)), []Cause{{Kind: SplitGPUs}}},
		"no sign of fractions":   {input(twoGPUs(busy(oneGPU)), tasks(1, oneGPU)), []Cause{{Kind: HasRoom}}},
	} {
		var got []Cause
		for _, w := range Plan(tt.in).Waits {
			got = append(got, w.Causes...)
		}
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	if got := Describe(ray.Unmet{Demands: []ray.Demand{inBundle}}); got != "tasks or actors that need 1 CPU" {
		t.Errorf("a task in a bundle is described as %q", got)
	}
}

func TestFindObstacle(t *testing.T) {
	db := newGroup("db", res{"db": 1})
	for name, tt := range map[string]struct {
		in   Input
		want Obstacle
	}{
		"a gang beyond Max":  {input(cpus(atMost(1)), gang("a", "PACK", tasks(5, cpu(1)))), Obstacle{Kind: TooMany}},
		"a floor beyond Max": {input(cpus(atMost(1)), floor(tasks(5, cpu(1)))), Obstacle{Kind: TooMany}},
		"Max is 0":           {input(cpus(), gpus(atMost(0)), tasks(1, oneGPU)), Obstacle{GroupClosed, "gpu"}},
		"even above Max 0":   {input(cpus(atMost(0)), tasks(1, res{"CPU": 1, "GPU": 1})), Obstacle{LacksResource, "GPU"}},
		"a dead node":        {input(cpus(), tasks(1, res{"CPU": 1, "node:10.0.0.1": 0.01})), Obstacle{Kind: NodeGone}},
		"a selector":         {input(cpus(), tasks(1, cpu(1), is("zone", "a"))), Obstacle{Kind: LacksLabels}},
		"no GPU":             {input(cpus(), gang("a", "PACK", tasks(1, cpu(4)), tasks(1, oneGPU))), Obstacle{LacksResource, "GPU"}},
		"packed on one node": {input(cpus(), gang("a", "STRICT_PACK", tasks(5, cpu(1)))), Obstacle{TooLarge, "4 CPUs"}},
		"in two groups":      {input(cpus(), db, tasks(1, res{"CPU": 1, "db": 1})), Obstacle{Kind: LacksCombination}},
	} {
		waits := Plan(tt.in).Waits
		if len(waits) != 1 || waits[0].Causes[0].Kind != NeverFits {
			t.Fatalf("%s: the waits are %+v", name, waits)
		}
		if got := FindObstacle(tt.in, waits[0].Hardest); got != tt.want {
			t.Errorf("%s: got %+v, want %+v", name, got, tt.want)
		}
	}
}

func TestAllWorkHasAWaitWithACause(t *testing.T) {
	forAll(t, func(r *rand.Rand, in *Input) error {
		addAnyReplicas(r, in)
		var named []string
		var count, want int64
		for _, w := range Plan(*in).Waits {
			if len(w.Causes) == 0 {
				return fmt.Errorf("%s has no cause", Describe(w.Work))
			}
			if len(w.Work.Floor) == 0 {
				named, count = append(named, Describe(w.Work)), count+w.Count
			}
		}
		for _, d := range in.Demands {
			want += d.Count
			if words := Describe(ray.Unmet{Demands: []ray.Demand{d}}); !slices.Contains(named, words) {
				return fmt.Errorf("%s are not among: %s", words, strings.Join(named, "; "))
			}
		}
		want += int64(len(in.Gangs))
		if count != want {
			return fmt.Errorf("the waits count %d of %d", count, want)
		}
		return nil
	})
}
