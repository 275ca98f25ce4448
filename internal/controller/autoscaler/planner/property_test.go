package planner

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/raykeeper/raykeeper/internal/ray"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the property tests")
	seeds     = flag.Uint64("seeds", 600, "the number of clusters that each property test tries")
)

// forAll checks a property of a random cluster for each seed.
func forAll(t *testing.T, property func(r *rand.Rand, in *Input) error) {
	t.Helper()
	t.Parallel()
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		r := rand.New(rand.NewPCG(seed, 0))
		in := randomCluster(r)
		if err := property(r, &in); err != nil {
			failures++
			if failures <= 3 {
				t.Errorf("-seed %d -seeds 1: %v\n%s", seed, err, sketch(in))
			}
		}
	}
	if failures > 0 {
		t.Errorf("%d of %d clusters failed", failures, *seeds)
	}
}

func sketch(in Input) string {
	text := fmt.Sprintf("head %v, tasks %v, floor %v\n", in.Fixed[0].Total, in.Demands, in.Floor)
	for _, g := range in.Gangs {
		text += fmt.Sprintln("gang", asOne(g))
	}
	for _, g := range in.Groups {
		text += fmt.Sprintf("%s %v %v x%d, %d to %d, backed off %t %t:",
			g.Name, g.Shape, g.Labels, g.Hosts, g.Min, g.Max, g.BackedOff, g.AwaitsNodes)
		for _, replica := range g.Replicas {
			state := []string{"starting", "running", "stuck", "lost"}[replica.State]
			text += fmt.Sprint(" ", state, map[bool]string{true: "*"}[working(replica)], replica.Pods)
		}
		text += "\n"
	}
	return text
}

func working(replica Replica) bool {
	return slices.ContainsFunc(replica.Nodes, func(n ray.Node) bool { return n.Status != ray.NodeIdle })
}

var ordinary = [][]option{{expired}, {idle(0)}, {busy(cpu(1))}, {pending(0)}, {pending(time.Hour)}}

func addAnyReplicas(r *rand.Rand, in *Input) {
	unusual := [][]option{{failing}, {expired, lost}, {busy(nil), lost}, {expired, draining}, {pending(time.Hour), joining}}
	addReplicas(r, in, append(unusual, ordinary...)...)
	for i := range in.Groups {
		pick(r, refused, unschedulable, with(), with(), with())(&in.Groups[i])
	}
	in.Conservative = r.IntN(4) == 0
}

func TestPlanIsPure(t *testing.T) {
	forAll(t, func(r *rand.Rand, in *Input) error {
		addAnyReplicas(r, in)
		before, first := dump(*in), Plan(*in)
		if dump(*in) != before {
			return fmt.Errorf("the input was changed from %s", before)
		}
		slices.Reverse(in.Demands)
		slices.Reverse(in.Floor)
		second := Plan(*in)
		slices.Reverse(second.Infeasible.Floor)
		if diff := cmp.Diff(first, second); diff != "" {
			return fmt.Errorf("the same work in another order got another plan:\n%s", diff)
		}
		return nil
	})
}

func TestPlanKeepsBoundsAndBusyReplicas(t *testing.T) {
	forAll(t, func(r *rand.Rand, in *Input) error {
		addAnyReplicas(r, in)
		d := Plan(*in)
		for _, g := range in.Groups {
			var change Change
			if i := slices.IndexFunc(d.Changes, func(c Change) bool { return c.Group == g.Name }); i >= 0 {
				change = d.Changes[i]
			}
			before, forced, lost := len(g.Replicas), 0, 0
			for _, removal := range change.Remove {
				replica := g.Replicas[removal.Replica]
				if working(replica) || replica.Joining || removal.Preempt {
					forced++
				} else if replica.State == Lost {
					lost++
				}
			}
			after := before + change.Add - len(change.Remove)
			switch {
			case after > g.Max || change.Add > 0 && before+change.Add > g.Max:
				return fmt.Errorf("%q takes %s past Max", summary(d), g.Name)
			case after+lost < g.Min:
				return fmt.Errorf("%q leaves %s below Min", summary(d), g.Name)
			case forced > max(before-g.Max, 0):
				return fmt.Errorf("%q removes a busy replica of %s", summary(d), g.Name)
			case g.BackedOff && change.Add > 0 && after > g.Min:
				return fmt.Errorf("%q adds to %s, which is backed off", summary(d), g.Name)
			case (change.Add > 0) != (change.Why != ""):
				return fmt.Errorf("%q gives %s the reason %q", summary(d), g.Name, change.Why)
			}
		}
		return nil
	})
}

func TestOnlyWhatCanNeverFitIsInfeasible(t *testing.T) {
	forAll(t, func(r *rand.Rand, in *Input) error {
		addAnyReplicas(r, in)
		got, nodes := Plan(*in).Infeasible, largest(*in)
		for _, d := range in.Demands {
			listed := slices.ContainsFunc(got.Demands, func(o ray.Demand) bool { return cmp.Equal(o.Request, d.Request) })
			if fits := len(slots(nodes, d.Request, true)) > 0; fits == listed {
				return fmt.Errorf("%v: fits is %t, and so is infeasible", d, fits)
			}
		}
		for _, g := range in.Gangs {
			listed := slices.ContainsFunc(got.Gangs, func(o ray.Gang) bool { return o.Details == g.Details })
			if d := asOne(g); (len(slots(nodes, d.Request, true)) >= int(d.Count)) == listed {
				return fmt.Errorf("gang %v: fits is %t, and so is infeasible", d, listed)
			}
		}
		return nil
	})
}

func TestDemandThatFitsIsMet(t *testing.T) {
	forAll(t, func(r *rand.Rand, in *Input) error {
		addReplicas(r, in, ordinary...)
		in.Conservative = r.IntN(4) == 0
		for round := 0; ; round++ {
			start(in, "")
			schedule(in)
			wait(in)
			d := Plan(*in)
			if len(d.Changes) == 0 {
				break
			} else if round == 20 {
				return fmt.Errorf("the cluster does not settle: %q", summary(d))
			}
			apply(in, d)
		}
		return checkNothingFits(in)
	})
}

// checkNothingFits demands that what still waits would not fit even with every group grown to Max.
func checkNothingFits(in *Input) error {
	nodes := liveNodes(in)
	grown := slices.Clone(nodes)
	for _, g := range in.Groups {
		for _, node := range slices.Repeat(emptyReplica(&g).Nodes, min(g.Max-len(g.Replicas), 8)) {
			grown = append(grown, &node)
		}
	}
	for _, d := range in.Demands {
		if len(slots(grown, d.Request, false)) > 0 {
			return fmt.Errorf("%v still waits", d)
		}
	}
	for _, g := range in.Gangs {
		if d := asOne(g); len(slots(grown, d.Request, false)) >= int(d.Count) {
			return fmt.Errorf("gang %v still waits", d)
		}
	}
	for _, d := range in.Floor {
		have := len(slots(nodes, d.Request, true))
		if have < int(d.Count) && have < len(slots(grown, d.Request, true)) && len(in.Floor) == 1 {
			return fmt.Errorf("the floor has only %d of %v", have, d)
		}
	}
	return nil
}

func TestNoGPUForWorkThatAnotherGroupCanTake(t *testing.T) {
	forAll(t, func(r *rand.Rand, in *Input) error {
		addAnyReplicas(r, in)
		work := slices.Concat(in.Demands, in.Floor)
		for _, g := range in.Gangs {
			work = append(work, asOne(g))
		}
		d := Plan(*in)
		for _, change := range d.Changes {
			g := groupNamed(in, change.Group)
			if g.Shape["GPU"] == 0 || change.Add == 0 || len(g.Replicas)+change.Add-len(change.Remove) <= g.Min {
				continue
			}
			// A Max of 100 is more than any random cluster needs.
			if !slices.ContainsFunc(work, func(w ray.Demand) bool {
				return suits(w.Request, g.Shape, g.Labels) && !slices.ContainsFunc(in.Groups, func(o Group) bool {
					return o.Shape["GPU"] == 0 && o.Max == 100 && (!o.BackedOff || o.AwaitsNodes) && suits(w.Request, o.Shape, o.Labels)
				})
			}) {
				return fmt.Errorf("%q adds GPUs since %s", summary(d), change.Why)
			}
		}
		return nil
	})
}

func TestPlanningAgainChangesNothing(t *testing.T) {
	forAll(t, func(r *rand.Rand, in *Input) error {
		if r.IntN(3) > 0 {
			addReplicas(r, in, ordinary...)
		}
		wait(in)
		first := Plan(*in)
		apply(in, first)
		for _, step := range []string{"starting", "running"} {
			wait(in)
			d := Plan(*in)
			for _, change := range d.Changes {
				// An older idle replica is kept until the new ones run, and may then be left over. With a
				// floor, whose packing competes with the demand's, it may be left over sooner.
				old := !slices.ContainsFunc(change.Remove, func(r Removal) bool {
					return len(groupNamed(in, change.Group).Replicas[r.Replica].Pods) > 0
				})
				if change.Add > 0 || !old || step == "starting" && len(in.Floor) == 0 {
					return fmt.Errorf("after %q, with the replicas %s: %q", summary(first), step, summary(d))
				}
			}
			start(in, "")
		}
		return nil
	})
}

func TestSteadyDemandDoesNotFlap(t *testing.T) {
	forAll(t, func(r *rand.Rand, in *Input) error {
		in.Conservative = r.IntN(4) == 0
		broken := pick(r, "", "g0")
		awaits := r.IntN(2) == 0
		var history []string
		removed, waves := map[string]bool{}, 0
		for range 30 {
			d := Plan(*in)
			if len(d.Changes) == 0 {
				return nil
			}
			history = append(history, summary(d))
			if slices.ContainsFunc(d.Changes, func(c Change) bool { return c.Add > 0 }) {
				waves++
			}
			for _, change := range d.Changes {
				// When a group breaks or Conservative holds replicas back, a later wave may have room for
				// all the work of an earlier replica, which then goes for good.
				unwanted := len(change.Remove) > 0 && change.Group != broken && waves == 1
				if unwanted || change.Add > 0 && removed[change.Group] {
					return fmt.Errorf("%s flaps, with %q broken: %q", change.Group, broken, history)
				}
				removed[change.Group] = removed[change.Group] || len(change.Remove) > 0
			}
			apply(in, d)
			start(in, broken)
			in.Groups[0].AwaitsNodes = awaits && in.Groups[0].BackedOff
			wait(in)
		}
		return fmt.Errorf("the cluster does not settle: %q", history)
	})
}
