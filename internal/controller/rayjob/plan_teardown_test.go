package rayjob

import (
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestOneAttemptIsGoneBeforeTheNext(t *testing.T) {
	for _, state := range []rayv1.JobDeploymentStatus{rayv1.JobDeploymentRetrying, rayv1.JobDeploymentSuspending} {
		name := string(state)
		checkPlans(t, all(inState(state), unasked), map[string]planCase{
			name + ", both are left":         {hasJob, name + " +removeCluster +removeSubmitter", name},
			name + ", the cluster is left":   {all(), name + " +removeCluster", name},
			name + ", the submitter is left": {all(hasJob, noCluster), name + " +removeSubmitter", name},
			name + ", nothing is left":       {noCluster, "Initializing", "waiting for RayCluster work-bbbbb"},
			name + ", and suspended":         {all(noCluster, suspended), "Suspended", ""},
		})
	}
}

func TestJobThatIsBeingDeleted(t *testing.T) {
	const goes = "Running +removeFinalizer"
	deletedLongAgo := func(o *observation) { o.job.DeletionTimestamp = stamp(now.Add(-time.Minute)) }
	checkPlans(t, all(deleted, shared), map[string]planCase{
		"Ray has yet to stop it":         {all(unasked, hasJob), "Running +removeSubmitter", "Stopping"},
		"Ray has stopped it":             {all(), goes, ""},
		"the head hangs":                 {silent(time.Second), "Running", ""},
		"the head hangs for long":        {silent(time.Minute), goes, ""},
		"the head is gone":               {headGone, "Running RUNNING +removeFinalizer", ""},
		"another session":                {newSession, goes, ""},
		"not bound to its head":          {unbound, "Running +follow", ""},
		"the submitter could bring it":   {unknown, "Running", ""},
		"the submitter has had its time": {all(unknown, deletedLongAgo), goes, ""},
	})
}
