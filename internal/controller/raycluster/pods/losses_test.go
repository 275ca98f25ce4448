package pods

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

func TestLastLossOutlivesItsPod(t *testing.T) {
	evictedAt := func(name, clock string) *corev1.Pod {
		return worker(name, 0, leaving, `status: {conditions: [{type: DisruptionTarget, status: "True", `+
			`reason: EvictionByEvictionAPI, lastTransitionTime: "2026-01-01T`+clock+`:00Z"}]}`)
	}
	unreachable := worker("far", 0, `status:
  conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T11:40:00Z"}]
  containerStatuses: [{name: ray, ready: true, state: {running: {}}}]`)
	stored := `status: {conditions: [{type: LastPodLoss, reason: Stored, lastTransitionTime: "2026-01-01T11:45:00Z"}]}`
	for name, tc := range map[string]struct {
		overlay string
		pods    []*corev1.Pod
		want    string
	}{
		"an orderly deletion":   {"", list(worker("a", 0, leaving)), ""},
		"an eviction":           {"", list(evictedAt("a", "11:30")), `Evicted: worker group "g": Pod a`},
		"a lost node":           {"", list(unreachable), "NodeUnreachable: Pod far"},
		"the later of two":      {"", list(evictedAt("late", "11:50"), evictedAt("early", "11:30")), "Evicted: Pod late"},
		"older than the stored": {stored, list(evictedAt("a", "11:30")), "Stored"},
		"an earlier cluster's":  {"metadata: {uid: next}", list(evictedAt("a", "11:30")), ""},
	} {
		keeper := Keeper{Tracker: &Tracker{}}
		for _, pod := range tc.pods {
			keeper.Tracker.Record(pod, false)
		}
		c := clustertest.Cluster(tc.overlay)
		keeper.Observe(c, nil).ShowLoss(diagnose.Conditions{List: &c.Status.Conditions})
		var got *diagnose.Finding
		if shown := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionLastPodLoss); shown != nil {
			got = &diagnose.Finding{Reason: shown.Reason, Message: shown.Message}
		}
		clustertest.Expect(t, name, got, tc.want)
	}
}
