package rayjob

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func stopped(o *observation) {
	metav1.SetMetaDataAnnotation(&o.job.ObjectMeta, rayv1.AnnotationStop, "true")
}

func stopSent(o *observation) { o.reply.stopSent = true }

func askedAgo(span time.Duration) edit {
	return func(o *observation) { o.reply.since = now.Add(-span) }
}

func TestJobThatIsStopped(t *testing.T) {
	notBegun := all(unbound, unasked, noSubmitter)
	checkPlans(t, stopped, map[string]planCase{
		"before it has a head":        {all(notBegun, inState(rayv1.JobDeploymentInitializing)), "Complete STOPPED", "JobStopped"},
		"while it waits for its user": {all(notBegun, inState(rayv1.JobDeploymentWaiting)), "Complete STOPPED", ""},
		"while it is suspended":       {all(notBegun, inState(rayv1.JobDeploymentSuspended), suspended), "Complete STOPPED", ""},
		"after KubeRay refused it":    {all(notBegun, inState(rayv1.JobDeploymentValidationFailed), settled), "Complete STOPPED", ""},
		"between two attempts":        {all(notBegun, noCluster, inState(rayv1.JobDeploymentRetrying)), "Complete STOPPED", ""},
		"its driver still runs":       {stopSent, "Running RUNNING", "Stopping"},
		"suspend comes too late":      {all(stopSent, suspended), "Running RUNNING", "Stopping"},
		"Ray has stopped it":          {all(says("STOPPED", 0), done), "Complete STOPPED", ""},
		"it succeeded first":          {all(says("SUCCEEDED", 0), done), "Complete SUCCEEDED", ""},
		"it failed first":             {all(says("FAILED", time.Minute), crashed, retries), "Failed FAILED AppFailed", ""},
		"it waits for resources":      {all(says("PENDING", 0), stopSent, hasJob), "Running PENDING +removeSubmitter", ""},
		"and its submitter is gone":   {all(says("PENDING", 0), stopSent), "Complete STOPPED", ""},
		"a submitter could bring it":  {all(unknown, hasJob, askedAgo(0)), "Running +removeSubmitter", "Stopping"},
		"none has":                    {all(unknown, askedAgo(time.Minute)), "Complete STOPPED", ""},
	})
}

func TestAttemptOnASharedClusterEndsInRayBeforeTheNext(t *testing.T) {
	checkPlans(t, all(shared, suspended), map[string]planCase{
		"running":               {all(), "Suspending RUNNING", "its job in Ray"},
		"not bound to its head": {unbound, "Running RUNNING +follow", ""},
	})
	checkPlans(t, all(shared, suspended, inState(rayv1.JobDeploymentSuspending)), map[string]planCase{
		"Ray has yet to answer":      {all(unasked, hasJob), "Suspending", "Suspending"},
		"the head is silent":         {silent(time.Hour), "Suspending", "DashboardUnreachable"},
		"the driver still runs":      {stopSent, "Suspending", ""},
		"it has stopped":             {says("STOPPED", 0), "Suspended", ""},
		"its submitter is left":      {all(says("STOPPED", 0), hasJob), "Suspending +removeSubmitter", ""},
		"it succeeded first":         {says("SUCCEEDED", 0), "Running SUCCEEDED", ""},
		"a submitter could bring it": {all(unknown, hasJob, askedAgo(0)), "Suspending +removeSubmitter", ""},
		"none has":                   {all(unknown, askedAgo(time.Minute)), "Suspended", ""},
		"it went with its head":      {headGone, "Suspended", ""},
	})
}

func TestEachAttemptOnASharedClusterHasItsOwnID(t *testing.T) {
	had := func(id string) edit { return func(o *observation) { o.job.Status.JobID = id } }
	for name, c := range map[string]struct {
		given edit
		want  string
	}{
		"generated":                {addressed, "work-ccccc"},
		"named":                    {all(named, had("mine"), addressed), "mine-ccccc"},
		"named, on its third":      {all(named, had("mine-zzzzz"), addressed), "mine-ccccc"},
		"named, and not yet used":  {all(named, had("mine")), "mine"},
		"named, used and then not": {all(named, had("mine-zzzzz")), "mine-ccccc"},
	} {
		plan := planOf(observed(shared, inState(rayv1.JobDeploymentRetrying), says("FAILED", 0), c.given))
		if plan.status.JobID != c.want || !plan.unbind || plan.removeCluster {
			t.Errorf("%s: got %q, want %q, in the plan %+v", name, plan.status.JobID, c.want, plan)
		}
	}
}
