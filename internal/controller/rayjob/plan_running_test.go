package rayjob

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestRunningJob(t *testing.T) {
	succeeded, failed := says("SUCCEEDED", 0), says("FAILED", 0)
	unreachable := func(o *observation) { o.submitter.unreachable = true }
	checkPlans(t, all(), map[string]planCase{
		"healthy":                 {all(), "Running RUNNING", "JobRunning"},
		"pending":                 {says("PENDING", 0), "Running PENDING", "JobPending"},
		"the submitter fails":     {crashed, "Running RUNNING", "JobRunning"},
		"the spec turns invalid":  {invalid, "Running RUNNING", "JobRunning"},
		"stopped":                 {all(says("STOPPED", 0), done), "Complete STOPPED", "JobStopped"},
		"failed":                  {all(failed, crashed), "Failed FAILED AppFailed", "AppFailed"},
		"failed, with a retry":    {all(failed, crashed, retries), "Retrying FAILED AppFailed", "attempt 1 failed"},
		"a retry when shared":     {all(failed, crashed, retries, shared), "Retrying FAILED AppFailed", ""},
		"suspended":               {suspended, "Suspending RUNNING", "Suspending"},
		"suspended after its end": {all(suspended, succeeded, done), "Complete SUCCEEDED", "JobSucceeded"},

		"the log is being copied":      {says("SUCCEEDED", time.Minute), "Running SUCCEEDED", "waiting for the submitter to end"},
		"that of a failure too":        {says("FAILED", time.Minute), "Running FAILED AppFailed", "waiting for the submitter to end"},
		"for too long":                 {says("SUCCEEDED", 6*time.Minute), "Complete SUCCEEDED " + rayv1.ReasonSubmitterOverdue, ""},
		"that of a failure, too long":  {says("FAILED", 6*time.Minute), "Failed FAILED AppFailed", ""},
		"the submitter's node is lost": {all(succeeded, unreachable), "Complete SUCCEEDED", ""},
	})
}

func TestJobThatRayDoesNotKnow(t *testing.T) {
	const notSubmitted = "Failed SubmissionFailed"
	rejected := func(o *observation) { o.reply.rejection = "working_dir must be a remote URI" }
	forgotten := func(o *observation) { o.reply.everKnown = true }
	checkPlans(t, unknown, map[string]planCase{
		"the submitter is at work": {all(), "Running", "AwaitingSubmission"},
		"the submitter is gone":    {noSubmitter, "Running +launch", ""},
		"the submitter has failed": {crashed, notSubmitted, "out of tries"},
		"Ray has not been asked":   {all(crashed, unasked), "Running", ""},
		"the submitter has ended":  {done, "Failed AppFailed", "RAY_JOB_SUBMISSION_ID"},
		"Ray rejects it":           {all(noSubmitter, inMode(rayv1.HTTPMode), rejected), notSubmitted, "must be a remote URI"},
		"the user submits it":      {all(noSubmitter, inMode(rayv1.InteractiveMode)), "Running", `does not know the job "id" yet`},
		"it was found under way":   {all(noSubmitter, adopted), notSubmitted, "not submitted again"},
		"the follower has seen it": {all(crashed, forgotten), "Failed AppFailed", "no longer knows"},
		"the status has seen it":   {all(noSubmitter, stored(rayv1.JobRunning)), "Failed FAILED AppFailed", "no longer knows"},
	})
}

func TestJobThatLosesItsHead(t *testing.T) {
	const lost, ending = "Failed FAILED AppFailed", "Running FAILED AppFailed"
	recorded := failing(rayv1.ReasonAppFailed, 0)
	evicted := func(o *observation) { o.head.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"} }
	checkPlans(t, all(), map[string]planCase{
		"head gone":                   {headGone, ending, "its head Pod head was deleted"},
		"head gone, and that stored":  {all(headGone, recorded), ending + " +dismiss", ""},
		"head gone, with a retry":     {all(headGone, retries), "Retrying FAILED AppFailed", ""},
		"head gone, the user's own":   {all(headGone, recorded, custom), ending, ""},
		"the dismissed one has ended": {all(headGone, recorded, crashed), lost, ""},
		"the dismissed one stays":     {all(headGone, failing(rayv1.ReasonAppFailed, time.Minute)), lost + " +dismiss", ""},
		"head gone after the end":     {all(headGone, done), "Complete SUCCEEDED", ""},
		"head evicted":                {all(noSubmitter, evicted), lost, "its head died"},
		"cluster deleted":             {all(noSubmitter, noCluster), "Failed AppFailed", "its RayCluster work-aaaaa was deleted"},
		"Ray restarted":               {all(crashed, restarted), lost, "Ray restarted"},
		"another session's success":   {all(crashed, says("SUCCEEDED", 0), newSession), "Failed AppFailed", "Ray restarted"},
		"no record of its head":       {unbound, "Running RUNNING +follow", ""},
		"no record, and no job":       {all(unbound, unknown, noSubmitter, inMode(rayv1.HTTPMode)), "Running +follow", ""},
	})
}

func TestJobWhoseDashboardFails(t *testing.T) {
	failedLongAgo := func(o *observation) { o.job.Status.JobStatusCheckFailureStartTime = stamp(now.Add(-time.Hour)) }
	checkPlans(t, retries, map[string]planCase{
		"briefly":                  {silent(time.Minute), "Running RUNNING", "DashboardUnreachable"},
		"for long":                 {all(silent(time.Hour), crashed), "Failed FAILED JobStatusCheckTimeoutExceeded", "502"},
		"before the operator left": {all(failedLongAgo, silent(time.Second)), "Running RUNNING", ""},
		"briefly, on a lost node":  {all(silent(time.Minute), nodeLost), "Running RUNNING", "head: "},
		"for long, on a lost node": {all(silent(time.Hour), nodeLost), "Retrying FAILED AppFailed", "the job was lost"},
		"a lost node that answers": {nodeLost, "Running RUNNING", "JobRunning"},
		"it ended in the meantime": {all(failedLongAgo, late, says("SUCCEEDED", 59*time.Minute), done), "Complete SUCCEEDED", ""},
	})
}

func TestJobPastItsDeadline(t *testing.T) {
	const failed = "Failed FAILED DeadlineExceeded"
	recorded := failing(rayv1.ReasonDeadline, 0)
	stopSent := func(o *observation) { o.reply.stopSent = true }
	checkPlans(t, retries, map[string]planCase{
		"running":                  {late, "Running RUNNING DeadlineExceeded", "stopping the job in Ray"},
		"Ray not asked":            {all(late, unasked), "Running", ""},
		"stopped":                  {all(recorded, says("STOPPED", 0), done), "Failed STOPPED DeadlineExceeded", ""},
		"not stopping":             {all(failing(rayv1.ReasonDeadline, time.Minute), crashed), failed, ""},
		"still pending":            {all(recorded, says("PENDING", 0), crashed, stopSent), failed, ""},
		"ended in time, seen late": {all(late, says("SUCCEEDED", 45*time.Minute), done), "Complete SUCCEEDED", ""},
		"ended late":               {all(late, says("SUCCEEDED", time.Minute), done), "Failed SUCCEEDED DeadlineExceeded", ""},
	})
}

func TestSidecarFailureCountsOnlyWithoutAJob(t *testing.T) {
	sidecarFailed := func(o *observation) {
		exit := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}}
		sidecar := corev1.ContainerStatus{Name: rayv1.SubmitterContainer, State: exit}
		o.head.Status.ContainerStatuses = append(o.head.Status.ContainerStatuses, sidecar)
		o.submitter = sidecarOf(o.head, o.attempt)
	}
	checkPlans(t, all(inMode(rayv1.SidecarMode), sidecarFailed), map[string]planCase{
		"Ray has the job":      {all(), "Running RUNNING", "JobRunning"},
		"the job succeeds":     {says("SUCCEEDED", 0), "Complete SUCCEEDED", ""},
		"Ray does not have it": {unknown, "Failed SubmissionFailed", "the submitter failed before Ray had the job: exit code 1"},
	})
}

func TestFailureNamesOnlyALossThatCouldHaveCausedIt(t *testing.T) {
	for name, tc := range map[string]struct {
		reason string
		before time.Duration
		named  bool
	}{
		"just before":               {rayv1.ReasonOutOfMemory, 5 * time.Second, true},
		"reported just after":       {rayv1.ReasonEvicted, -2 * time.Second, true},
		"long before":               {rayv1.ReasonEvicted, 30 * time.Minute, false},
		"afterwards":                {rayv1.ReasonEvicted, -30 * time.Second, false},
		"a node, which shows later": {rayv1.ReasonNodeUnreachable, -30 * time.Second, true},
	} {
		seen := observed(says("FAILED", time.Minute), crashed)
		at := metav1.NewTime(seen.reply.job.End.Add(-tc.before))
		seen.cluster.Status.Conditions = []metav1.Condition{
			{Type: rayv1.ConditionLastPodLoss, Reason: tc.reason, Message: "Pod w: gone", LastTransitionTime: at},
		}
		got := planOf(seen).status
		if strings.Contains(got.Message, "Pod w") != tc.named || strings.Contains(failureSummary(got), "Pod w") != tc.named {
			t.Errorf("%s: the message is %q, and its summary %q", name, got.Message, failureSummary(got))
		}
	}
}
