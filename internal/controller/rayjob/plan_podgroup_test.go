package rayjob

import (
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/gang"
)

func TestPodGroupOfAJob(t *testing.T) {
	for name, c := range map[string]struct {
		scheduler string
		given     edit
		want      podGroupAction
	}{
		"another scheduler":         {"", all(), leavePodGroup},
		"it runs":                   {gang.Volcano, all(), ensurePodGroup},
		"only its submitter counts": {gang.Volcano, shared, ensurePodGroup},
		"an invalid edit":           {gang.Volcano, invalid, leavePodGroup},
		"it is being deleted":       {gang.Volcano, deleted, leavePodGroup},
		"between two attempts":      {gang.Volcano, all(inState(rayv1.JobDeploymentRetrying), noCluster), removePodGroup},
		"it has finished":           {gang.Volcano, all(inState(rayv1.JobDeploymentComplete), noCluster), emptyPodGroup},
	} {
		plan := makePlan(observed(c.given), DefaultSettings(), desired.Options{BatchScheduler: c.scheduler}, now)
		if got := plan.podGroup.action; got != c.want {
			t.Errorf("%s: got the action %d, want %d", name, got, c.want)
		}
	}
}
