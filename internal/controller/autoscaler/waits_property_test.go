package autoscaler

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/ray"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the property tests")
	seeds     = flag.Uint64("seeds", 10, "the number of clusters that each property test tries")
)

func forAllWorlds(t *testing.T, property func(r *rand.Rand, w *world) error) {
	t.Helper()
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := newWorld()
		if err := property(rand.New(rand.NewPCG(seed, 0)), w); err != nil {
			var history strings.Builder
			for _, v := range w.verdicts {
				fmt.Fprintln(&history, v.Status, v.Reason, v.Message)
			}
			t.Fatalf("-seed %d -seeds 1: %v\n%s", seed, err, &history)
		}
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func needs(resources ray.Resources) ray.Request { return ray.Request{Resources: resources} }

func anyJob(r *rand.Rand) worldJob {
	job := worldJob{
		Request: needs(pick(r, ray.Resources{"CPU": 1}, ray.Resources{"CPU": 3}, ray.Resources{"GPU": 0.6},
			ray.Resources{"CPU": 1, "GPU": 1}, ray.Resources{"db": 1}, ray.Resources{"absent": 1})),
		bundles: pick(r, 0, 0, 0, 1, 3), stubborn: r.IntN(5) == 0, lasts: pick(r, 0, 0, 2*time.Second, 45*time.Second),
	}
	if r.IntN(5) == 0 {
		job.Selectors = [][]ray.LabelRule{{{Key: "zone", Values: []string{pick(r, "g0", "g1", "nowhere")}}}}
	}
	return job
}

// At most three kinds of work wait here, since a message counts further ones and does not name them.
func TestWorkThatWaitsAMinuteIsNamed(t *testing.T) {
	const span = 8 * time.Minute
	forAllWorlds(t, func(r *rand.Rand, w *world) error {
		for i := range 1 + r.IntN(3) {
			w.addGroup(fmt.Sprint("g", i), pick(r, 1, 2, 4), pick(r, 0, 1, 2), pick[int32](r, 0, 1, 3, 50),
				pick(r, joins, podFate(r.IntN(int(fates)))))
		}
		var floorSince time.Time
		check := func() error { return w.namesLongWaits(floorSince) }
		for range 3 {
			if w.floor == nil && r.IntN(5) == 0 {
				w.floor, floorSince = []ray.Demand{{Request: needs(ray.Resources{"CPU": 1}), Count: 1 + r.Int64N(12)}}, w.now
			} else {
				w.submit(1+r.IntN(6), anyJob(r))
			}
			if err := w.runChecking(time.Duration(r.IntN(50))*time.Second, check); err != nil {
				return err
			}
		}
		if err := w.runChecking(time.Minute, check); err != nil {
			return err
		}
		before := len(w.verdicts)
		if err := w.runChecking(span, check); err != nil {
			return err
		}
		if changes := len(w.verdicts) - before; changes > int(2*span/verdictPause) {
			return fmt.Errorf("the condition changed %d times in %s", changes, span)
		}
		return nil
	})
}

// namesLongWaits demands that the condition names all work that has waited for a minute.
func (w *world) namesLongWaits(floorSince time.Time) error {
	for _, job := range w.jobs {
		if job.release == nil && w.now.Sub(job.since) >= time.Minute {
			if err := w.names(job.work()); err != nil {
				return err
			}
		}
	}
	if len(w.floor) > 0 && w.cpus() < float64(w.floor[0].Count) && w.now.Sub(floorSince) >= time.Minute {
		return w.names(ray.Unmet{Floor: w.floor})
	}
	return nil
}

func (w *world) names(work ray.Unmet) error {
	if words := planner.Describe(work); !strings.Contains(w.health.Message, words) || w.health.Fix == "" {
		return fmt.Errorf("after a minute the condition lacks %q, or a fix", words)
	}
	return nil
}

func (w *world) cpus() (sum float64) {
	for _, node := range w.nodes {
		sum += node.Total["CPU"]
	}
	return sum
}

func TestWorkThatRayWillNotStartIsAFaultAndSettles(t *testing.T) {
	forAllWorlds(t, func(r *rand.Rand, w *world) error {
		w.addGroup("g0", 4, 2, 50, joins)
		// Other work keeps the CPUs busy, or not.
		w.submit(r.IntN(9), worldJob{Request: needs(ray.Resources{"CPU": 1}), lasts: time.Duration(1+r.IntN(9)) * time.Second})
		w.submit(1+r.IntN(4), worldJob{Request: needs(ray.Resources{"GPU": pick(r, 0.3, 1)}), bundles: r.IntN(3), stubborn: true})
		w.run(2 * time.Minute)
		return w.runChecking(5*time.Minute, func() error {
			if w.health.Status != metav1.ConditionFalse {
				return fmt.Errorf("the condition is %s, %s after the last worker was added", w.health.Status, w.now.Sub(w.lastAdded))
			}
			return nil
		})
	})
}

func TestABusyClusterRaisesNoAlarmAndSettles(t *testing.T) {
	forAllWorlds(t, func(r *rand.Rand, w *world) error {
		w.addGroup("g0", pick(r, 1, 4), pick(r, 1, 2), pick[int32](r, 1, 3, 100), joins)
		resources := pick(r, ray.Resources{"CPU": 1}, ray.Resources{"GPU": 0.5}, ray.Resources{"GPU": 1}, ray.Resources{"db": 1})
		job := worldJob{Request: needs(resources)}
		for range 1 + r.IntN(30) {
			job.lasts = time.Duration(1+r.IntN(pick(r, 2, 20))) * time.Second
			w.submit(1, job)
		}
		sound := func() error {
			if w.health.Status != metav1.ConditionTrue {
				return fmt.Errorf("a false alarm for %v", job.Resources)
			}
			return nil
		}
		if err := w.runChecking(2*time.Minute, sound); err != nil {
			return err
		}
		before := len(w.verdicts)
		if err := w.runChecking(10*time.Minute, sound); err != nil {
			return err
		}
		if changes := len(w.verdicts) - before; changes > 2 {
			return fmt.Errorf("the condition changed %d times under a steady load of %v", changes, job.Resources)
		}
		return nil
	})
}
