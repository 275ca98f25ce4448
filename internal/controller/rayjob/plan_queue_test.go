package rayjob

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func atPlace(place int) edit {
	return func(o *observation) { o.standing.limited, o.standing.Place = true, place }
}

func addressed(o *observation) { o.job.Status.DashboardURL = "head:8265" }

func TestJobInAQueue(t *testing.T) {
	blank := func(o *observation) { o.job.Status = rayv1.RayJobStatus{} }
	missing := func(o *observation) { o.standing.clusterMissing = true }
	queued := func(o *observation) {
		o.job.Status.JobDeploymentStatus = rayv1.JobDeploymentQueued
		o.job.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionReady, Reason: rayv1.ReasonQueued, Message: "at place 9"}}
	}
	checkPlans(t, all(shared, blank, unbound, noCluster, noSubmitter), map[string]planCase{
		"a slot is free":       {atPlace(0), "Initializing", ""},
		"none is":              {atPlace(3), "Queued", "RayCluster work-aaaaa, whose queue it joined at place 3"},
		"the queue moves":      {all(queued, atPlace(2)), "Queued", "at place 9"},
		"no deadline counts":   {all(queued, atPlace(2), late), "Queued", ""},
		"its turn comes":       {all(queued, atPlace(0)), "Initializing", ""},
		"the limit is removed": {queued, "Initializing", ""},
		"the cluster goes":     {all(queued, missing), "Queued", "ClusterNotFound"},
		"there never was one":  {missing, "Initializing", ""},
		"suspended in line":    {all(queued, atPlace(2), suspended), "Suspended", ""},
		"made invalid in line": {all(queued, atPlace(2), invalid), "ValidationFailed ValidationFailed", ""},
		"stopped in line":      {all(queued, atPlace(2), stopped), "Complete STOPPED", "JobStopped"},
	})
}

func TestJobAtTheFrontOfAQueue(t *testing.T) {
	ungranted := func(o *observation) { o.standing.Ungranted = true }
	base := all(shared, inState(rayv1.JobDeploymentInitializing), unbound, noSubmitter, unknown, atPlace(0))
	checkPlans(t, base, map[string]planCase{
		"overtaken":                  {atPlace(1), "Queued", "place 1"},
		"made invalid":               {invalid, "ValidationFailed ValidationFailed", ""},
		"its slot is not stored yet": {all(), "Initializing", ""},
		"it is":                      {addressed, "Initializing +bind", ""},
		"a user's job has no grant":  {all(inMode(rayv1.InteractiveMode), ungranted), "Initializing", ""},
	})
	if address := planOf(observed(base, ungranted, func(o *observation) { o.dashboardURL = "head" })).status.DashboardURL; address != "" {
		t.Errorf("without a grant, the job takes its slot with the address %q", address)
	}
	if start := planOf(observed(base, atPlace(1))).status.StartTime; start != nil {
		t.Errorf("back in line, its deadlines still count from %v", start)
	}
}
