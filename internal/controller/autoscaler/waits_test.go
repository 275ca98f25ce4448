package autoscaler

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

func (h Health) line() string { return fmt.Sprintf("%s %s: %s", h.Status, h.Reason, h) }

func wantHealth(t *testing.T, got Health, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(got.line(), phrase) {
			t.Errorf("want %q in %q", phrase, got.line())
		}
	}
}

var (
	oneCPU   = worldJob{Request: needs(ray.Resources{"CPU": 1})}
	stubborn = worldJob{Request: oneCPU.Request, stubborn: true}
)

func TestEachWaitHasItsShapeCauseAndFix(t *testing.T) {
	for name, tt := range map[string]struct {
		fate  podFate
		most  int32
		count int
		job   worldJob
		after time.Duration
		want  []string
	}{
		"all runs": {joins, 2, 4, oneCPU, time.Minute, []string{"True Autoscaling"}},
		"split GPUs": {joins, 2, 3, worldJob{Request: needs(ray.Resources{"GPU": 0.6})}, time.Minute,
			[]string{"False DemandStuck", "0.6 GPU", "sum over its GPUs", "such as 0.5"}},
		"room that Ray does not use": {joins, 2, 1, stubborn, time.Minute, []string{"False DemandStuck", "1 CPU", "scheduling strategy"}},
		"at the maximum":             {joins, 2, 5, oneCPU, time.Minute, []string{"True AtMaxReplicas", "1 CPU", "group g", "Raise it"}},
		"a maximum of 0": {joins, 0, 1, oneCPU, tick,
			[]string{"False DemandInfeasible", "group g would fit", "maxReplicas is 0"}},
		"a gang beyond the maximum": {joins, 2, 1, worldJob{Request: oneCPU.Request, bundles: 5}, tick,
			[]string{"False DemandInfeasible", "5 bundles of 1 CPU", "too few nodes"}},
		"a busy head": {joins, 2, 2, worldJob{Request: needs(ray.Resources{"db": 1})}, time.Minute,
			[]string{"True DemandQueued", `"db"`, "only certain nodes"}},
		"a slow start": {neverReachesRay, 2, 1, oneCPU, time.Minute,
			[]string{"True DemandQueued", "1 CPU", "Ray lists no node", "logs pod-1 -c ray"}},
		"a gated Pod": {isGated, 2, 1, oneCPU, time.Minute, []string{"True DemandQueued", "scheduling gates"}},
		"a Pod that never runs": {pullsForEver, 2, 1, oneCPU, neverJoins + time.Minute,
			[]string{"False DemandStuck", "1 CPU", "Pod pod-1"}},
		"an unschedulable Pod":   {isUnschedulable, 2, 1, oneCPU, time.Minute, []string{"False GroupBackedOff", "1 CPU", "no node fits"}},
		"a Pod that is not made": {isRefused, 2, 1, oneCPU, time.Minute, []string{"False GroupBackedOff", "1 CPU", "quota"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.addGroup("g", 2, 2, tt.most, tt.fate)
			w.submit(tt.count, tt.job)
			w.run(tt.after)
			wantHealth(t, w.health, tt.want...)

			// The same wait gives the same words, through every back-off.
			before := len(w.verdicts)
			w.run(3 * time.Minute)
			if len(w.verdicts) != before {
				t.Errorf("the condition went on to %v", w.verdicts[before:])
			}
		})
	}
}

func TestSplitGPUsGetNoWorkerAndClear(t *testing.T) {
	w := newWorld()
	w.addGroup("g", 2, 2, 2, joins)
	w.submit(3, worldJob{Request: needs(ray.Resources{"GPU": 0.6})})
	w.run(10 * time.Minute)
	if w.pods != 1 {
		t.Errorf("%d workers were added", w.pods)
	}
	w.jobs = w.jobs[:2]
	w.run(2 * tick)
	wantHealth(t, w.health, "True Autoscaling")
}

func TestSplitGPUsShowBesideBusyOnes(t *testing.T) {
	w := newWorld()
	w.addGroup("g", 0, 2, 1, joins)
	w.submit(3, worldJob{Request: needs(ray.Resources{"GPU": 0.6})})
	w.run(2 * joinAfter)
	w.addNode("other", "", ray.Resources{"GPU": 1}, nil)
	w.submit(1, worldJob{Request: needs(ray.Resources{"GPU": 1}), lasts: 3 * time.Second})
	w.run(50 * time.Second)
	wantHealth(t, w.health, "False DemandStuck", "0.6 GPU", "sum over its GPUs")
}

func TestWorkThatIsUnlistedForOneRoundStillWaits(t *testing.T) {
	w := newWorld()
	w.addGroup("g", 2, 0, 2, joins)
	w.submit(1, worldJob{Request: oneCPU.Request, bundles: 1, stubborn: true})
	for i := range 18 {
		if i == 6 {
			wantHealth(t, w.health, "False DemandStuck")
			w.verdicts = nil
		}
		w.run(9 * tick)
		jobs := w.jobs
		w.jobs = nil
		w.run(tick)
		w.jobs = jobs
	}
	if len(w.verdicts) > 0 {
		t.Errorf("the condition went on to %v", w.verdicts)
	}
}

func TestARestartedOperatorKeepsTheVerdictUntilItKnowsBetter(t *testing.T) {
	w := newWorld()
	w.addGroup("g", 2, 0, 2, joins)
	w.submit(1, stubborn)
	w.run(time.Minute)
	before := w.health
	w.view.Cluster.Status.Conditions = []metav1.Condition{
		{Type: rayv1.ConditionAutoscalerReady, Status: before.Status, Reason: before.Reason},
	}
	w.native, w.verdicts = native{}, nil
	w.run(time.Minute)
	if len(w.verdicts) != 2 || w.verdicts[0] != (Health{}) || w.verdicts[1] != before {
		t.Errorf("want no verdict and then the old one, got %v", w.verdicts)
	}
}

func TestAMessageOfManyWaitsFitsACondition(t *testing.T) {
	w := newWorld()
	w.addGroup("g", 2, 0, 2, joins)
	for i := range 500 {
		w.submit(1, worldJob{Request: needs(ray.Resources{fmt.Sprint(i, strings.Repeat("é", 500)): 1})})
	}
	w.run(tick)
	wantHealth(t, w.health, "more causes", "Add a worker group")
	if len(w.health.String()) > diagnose.MaxMessage {
		t.Errorf("the message has %d bytes", len(w.health.String()))
	}
}
