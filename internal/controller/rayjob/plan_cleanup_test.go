package rayjob

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// endedAs gives the job a result that is ten seconds old.
func endedAs(state rayv1.JobDeploymentStatus, status rayv1.JobStatus) edit {
	endTime := func(o *observation) { o.job.Status.EndTime = stamp(now.Add(-10 * time.Second)) }
	return all(unasked, done, inState(state), stored(status), endTime)
}

func TestDeletionRules(t *testing.T) {
	const (
		shutdown = `{shutdownAfterJobFinishes: true, ttlSecondsAfterFinished: 1}`
		pair     = `{deletionStrategy: {onSuccess: {policy: DeleteWorkers}, onFailure: {policy: DeleteSelf}}}`
		reversed = `{deletionStrategy: {onSuccess: {policy: DeleteSelf}, onFailure: {policy: DeleteCluster}}}`
		none     = `{deletionStrategy: {onSuccess: {policy: DeleteNone}, onFailure: {policy: DeleteSelf}}}`
		rules    = `{deletionStrategy: {deletionRules: [
			{policy: DeleteWorkers, condition: {jobStatus: SUCCEEDED}},
			{policy: DeleteCluster, condition: {jobStatus: SUCCEEDED, ttlSeconds: 2}},
			{policy: DeleteSelf, condition: {jobStatus: SUCCEEDED, ttlSeconds: 3610}},
			{policy: DeleteWorkers, condition: {jobDeploymentStatus: Failed}}]}}`
	)
	succeeded := endedAs(rayv1.JobDeploymentComplete, rayv1.JobSucceeded)
	stopped := endedAs(rayv1.JobDeploymentComplete, rayv1.JobStopped)
	failed := endedAs(rayv1.JobDeploymentFailed, rayv1.JobFailed)
	service := func(o *observation) { o.service = &corev1.Service{} }
	for name, c := range map[string]struct {
		spec  string
		given edit
		want  string
		wait  time.Duration
	}{
		"no rule":          {`{}`, all(succeeded, service), "", 0},
		"shutdown":         {shutdown, all(failed, service), "removeCluster +removeService", 0},
		"shutdown, shared": {shutdown, all(failed, shared), "", 0},
		"a TTL to wait on": {`{shutdownAfterJobFinishes: true, ttlSecondsAfterFinished: 3610}`, succeeded, "", time.Hour},
		"onSuccess":        {pair, succeeded, "suspendWorkers", 0},
		"onFailure":        {pair, failed, "removeSelf", 0},
		"neither":          {pair, stopped, "suspendWorkers", 0},
		"DeleteNone":       {none, succeeded, "", 0},
		"rules, succeeded": {rules, succeeded, "removeCluster", time.Hour},
		"rules, failed":    {rules, failed, "suspendWorkers", 0},

		"the job itself":          {reversed, all(succeeded, service), "removeSelf", 0},
		"the job itself, shared":  {reversed, all(succeeded, shared), "removeSelf", 0},
		"stopped":                 {reversed, stopped, "removeCluster", 0},
		"failed":                  {reversed, failed, "removeCluster", 0},
		"never submitted":         {reversed, all(failed, stored("")), "removeCluster", 0},
		"succeeded too late":      {reversed, all(failed, stored(rayv1.JobSucceeded)), "removeCluster", 0},
		"KubeRay would delete it": {reversed, all(failed, settled), "removeCluster", 0},
		"KubeRay would spare it":  {reversed, all(failed, settled, stored(rayv1.JobRunning)), "deferred", 0},
		"KubeRay's, shared":       {reversed, all(succeeded, shared, inherited), "deferred", 0},
	} {
		t.Run(name, func(t *testing.T) {
			seen := observed(c.given)
			if err := yaml.Unmarshal([]byte(strings.ReplaceAll(c.spec, "\t", " ")), &seen.job.Spec); err != nil {
				t.Fatal(err)
			}
			plan := planOf(seen)
			_, got, _ := strings.Cut(summarize(plan), "+")
			if wait := max(plan.due.Sub(now), 0); got != c.want || wait != c.wait {
				t.Errorf("got %q and a wait of %s, want %q and %s", got, wait, c.want, c.wait)
			}
		})
	}
}

func TestOperatorThatDeletesFinishedJobs(t *testing.T) {
	seen := observed(endedAs(rayv1.JobDeploymentComplete, rayv1.JobSucceeded))
	seen.job.Spec.ShutdownAfterJobFinishes = true
	if got := summarize(makePlan(seen, Settings{DeleteJobs: true}, desired.Options{}, now)); got != "Complete SUCCEEDED +removeSelf" {
		t.Errorf("got %q", got)
	}
}

func TestOnFailureAppliesToEveryFailure(t *testing.T) {
	for name, failure := range map[string]edit{
		"its head is lost":        headGone,
		"its deadline passes":     failing(rayv1.ReasonDeadline, time.Minute),
		"its dashboard is silent": silent(time.Hour),
	} {
		seen := observed(failure, noSubmitter)
		seen.job.Spec.DeletionStrategy = &rayv1.DeletionStrategy{OnFailure: &rayv1.DeletionAction{Policy: rayv1.DeleteCluster}}
		seen.job.Status = *planOf(seen).status
		if plan := planOf(seen); !plan.removeCluster || plan.status.JobStatus != rayv1.JobFailed {
			t.Errorf("%s: got %q", name, summarize(plan))
		}
	}
}

func TestSubmitterOfAFinishedJob(t *testing.T) {
	runs := func(o *observation) { o.submitter.ended = false }
	lost := func(o *observation) { o.job.Status.Reason = rayv1.ReasonAppFailed }
	checkPlans(t, all(endedAs(rayv1.JobDeploymentFailed, rayv1.JobFailed), hasJob), map[string]planCase{
		"it has ended":                 {all(), "Failed FAILED +retire", ""},
		"it follows a lost job":        {runs, "Failed FAILED +dismiss", ""},
		"it could still submit":        {all(runs, stored("")), "Failed +removeSubmitter", ""},
		"KubeRay's could submit again": {all(runs, adopted, lost), "Failed FAILED AppFailed +removeSubmitter", ""},
		"KubeRay left it so":           {all(runs, stored(""), settled), "Failed", ""},
	})
}
