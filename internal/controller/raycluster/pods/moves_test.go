package pods

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
)

func TestPlanOfMoves(t *testing.T) {
	two := list(head(), worker("a", 0), worker("b", 1))
	three := append(slices.Clone(two), worker("new", 2))
	for name, tc := range map[string]struct {
		planCase
		moves Moves
	}{
		"a replacement comes first": {planCase{group("replicas: 2"), two, "create [2]"}, moving(1, Outgoing, Outgoing)},
		"no more than is wanted":    {planCase{group("replicas: 2"), two, "create [2]"}, moving(5, Outgoing, Staying)},
		"a drain takes room":        {planCase{group("replicas: 2"), three, ""}, moving(1, Draining, Outgoing)},
		"a drain outranks a name": {
			planCase{group("replicas: 2, scaleStrategy: {workersToDelete: [a]}"), three, ""}, moving(1, Draining, Staying),
		},
		"an empty worker goes":   {planCase{group("replicas: 2"), three, "delete a"}, moving(1, Drained, Outgoing)},
		"a removed group drains": {planCase{"spec: {workerGroupSpecs: []}", two, "delete b"}, moving(0, Draining, TimedOut)},
		"the head goes last":     {planCase{group("replicas: 3"), two, "delete a, delete b, delete head"}, Moves{Restart: RestartAll}},
		"the head goes alone":    {planCase{group("replicas: 3"), two, "delete head"}, Moves{Restart: RestartHead}},
	} {
		checkPlans(t, func(seen *Observed) { seen.Moves = tc.moves }, map[string]planCase{name: tc.planCase})
	}
}

// moving gives the stages of the workers a and b.
func moving(surge int, a, b Stage) Moves {
	return Moves{Leaving: map[string]Stage{"a": a, "b": b}, Surge: map[string]int{"g": surge}}
}

func TestWorkerThatFinishesItsWorkIsReplacedMeanwhile(t *testing.T) {
	// Each of these was deleted with 30 s still to go.
	deleted := func(grace int, overlays ...string) []*corev1.Pod {
		period := fmt.Sprintf("metadata: {deletionGracePeriodSeconds: %d}", grace)
		return list(head(), worker("a", 0, append(overlays, leaving, period)...))
	}
	checkPlans(t, nil, map[string]planCase{
		"just deleted":        {"", deleted(30, clustertest.RayRuns), "wait 5s"},
		"still at work":       {"", deleted(35, clustertest.RayRuns), "create [1]"},
		"Ray has ended there": {"", deleted(35), ""},
	})
}
