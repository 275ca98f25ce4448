package rayjob

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

var now = time.Unix(1e9, 0)

// runningJob started an hour ago, and Ray says that it runs.
func runningJob() observation {

	head := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "head", UID: "head"}}
	head.Spec.Containers = []corev1.Container{{Name: "ray"}}
	head.Status = corev1.PodStatus{PodIP: "127.0.0.1", ContainerStatuses: []corev1.ContainerStatus{{Name: "ray"}}}
	return observation{
		cluster: &rayv1.RayCluster{}, ownedCluster: true, head: head,
		job: &rayv1.RayJob{Status: rayv1.RayJobStatus{
			JobDeploymentStatus: rayv1.JobDeploymentRunning, JobID: "id", RayClusterName: "c", StartTime: stamp(now.Add(-time.Hour)),
		}},
		attempt:   &attempt{Mode: rayv1.K8sJobMode, Head: "head", HeadUID: "head", Session: "one"},
		submitter: submitter{launched: true},
		reply:     &reply{answered: true, session: "one", everKnown: true, job: &ray.Job{Status: "RUNNING"}},
	}
}

type edit func(*observation)

func says(status string, ago time.Duration) edit {
	return func(f *observation) { f.reply.job = &ray.Job{Status: status, End: now.Add(-ago)} }
}

func silent(span time.Duration) edit {
	return func(f *observation) { f.reply.firstError, f.reply.failingSince = "refused", now.Add(-span) }
}

// failing gives the job a verdict of some time ago.
func failing(reason string, ago time.Duration) edit {
	return func(f *observation) {
		f.job.Status.Reason, f.job.Status.JobStatus = reason, rayv1.JobRunning
		f.job.Status.Conditions = []metav1.Condition{
			{Type: rayv1.ConditionFailureTarget, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(now.Add(-ago))},
		}
	}
}

func unasked(f *observation)   { f.reply = nil }
func unknown(f *observation)   { f.reply.job, f.reply.everKnown = nil, false }
func crashed(f *observation)   { f.submitter.ended, f.submitter.failed = true, true }
func done(f *observation)      { f.submitter.ended = true }
func custom(f *observation)    { f.submitter.custom = true }
func deadline(f *observation)  { f.job.Spec.ActiveDeadlineSeconds = new(int32(1800)) }
func suspended(f *observation) { f.job.Spec.Suspend = true }
func retries(f *observation)   { f.job.Spec.BackoffLimit = new(int32(1)) }
func headGone(f *observation)  { f.head, f.job.Status.JobStatus = nil, rayv1.JobRunning }

func nodeLost(f *observation) {
	f.head.Status.Phase, f.head.Status.ContainerStatuses[0].Ready = corev1.PodRunning, true
	f.head.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
}

func stepAfter(edits ...edit) plan {
	f := runningJob()
	for _, edit := range edits {
		edit(&f)
	}
	return makePlan(f, DefaultSettings(), desired.Options{}, now)
}

func TestRunningJob(t *testing.T) {
	const overdue = rayv1.ReasonSubmitterOverdue
	late, lost := rayv1.ReasonDeadline, rayv1.ReasonAppFailed
	for name, tc := range map[string]struct {
		edits []edit
		// want is the state, jobStatus and the reason, and then whether the submitter is dismissed.
		want string
	}{
		"healthy":                    {nil, "Running RUNNING"},
		"the submitter fails":        {[]edit{crashed}, "Running RUNNING"},
		"it fails before submitting": {[]edit{crashed, unknown}, "Failed SubmissionFailed"},
		"it fails, Ray not asked":    {[]edit{crashed, unasked}, "Running"},
		"the spec turns invalid":     {[]edit{func(f *observation) { f.verdict.Refusal = &diagnose.Finding{} }}, "Running RUNNING"},
		"stopped":                    {[]edit{says("STOPPED", 0), done}, "Complete STOPPED"},
		"failed":                     {[]edit{says("FAILED", 0), crashed}, "Failed FAILED AppFailed"},
		"failed, with a retry":       {[]edit{says("FAILED", 0), crashed, retries}, "Retrying FAILED AppFailed"},
		"suspended":                  {[]edit{suspended}, "Suspending RUNNING"},
		"suspended after its end":    {[]edit{suspended, says("SUCCEEDED", 0), done}, "Complete SUCCEEDED"},

		"the log is being copied":      {[]edit{says("SUCCEEDED", time.Minute)}, "Running SUCCEEDED"},
		"that of a failure too":        {[]edit{says("FAILED", time.Minute)}, "Running FAILED AppFailed"},
		"for too long":                 {[]edit{says("SUCCEEDED", 6*time.Minute)}, "Complete SUCCEEDED " + overdue},
		"that of a failure, too long":  {[]edit{says("FAILED", 6*time.Minute)}, "Failed FAILED AppFailed"},
		"the submitter's node is lost": {[]edit{says("SUCCEEDED", 0), func(f *observation) { f.submitter.unreachable = true }}, "Complete SUCCEEDED"},

		"forgotten":                     {[]edit{crashed, func(f *observation) { f.reply.job = nil }}, "Failed AppFailed"},
		"head gone":                     {[]edit{headGone, unasked}, "Running FAILED AppFailed"},
		"head gone, and that stored":    {[]edit{headGone, unasked, failing(lost, 0)}, "Running FAILED AppFailed dismissed"},
		"head gone, with a retry":       {[]edit{headGone, unasked, retries}, "Retrying FAILED AppFailed"},
		"head gone, the user's own":     {[]edit{headGone, unasked, failing(lost, 0), custom}, "Running FAILED AppFailed"},
		"the dismissed one has ended":   {[]edit{headGone, unasked, failing(lost, 0), crashed}, "Failed FAILED AppFailed"},
		"the dismissed one stays":       {[]edit{headGone, unasked, failing(lost, time.Minute)}, "Failed FAILED AppFailed dismissed"},
		"head gone after the end":       {[]edit{headGone, unasked, done}, "Complete SUCCEEDED"},
		"head restarted":                {[]edit{crashed, func(f *observation) { f.head.Status.ContainerStatuses[0].RestartCount++ }}, "Failed FAILED AppFailed"},
		"another session's success":     {[]edit{crashed, says("SUCCEEDED", 0), func(f *observation) { f.reply.session = "two" }}, "Failed AppFailed"},
		"briefly silent":                {[]edit{silent(time.Minute)}, "Running RUNNING"},
		"long silent":                   {[]edit{silent(time.Hour), retries, crashed}, "Failed FAILED JobStatusCheckTimeoutExceeded"},
		"briefly silent on a lost node": {[]edit{silent(time.Minute), nodeLost, retries}, "Running RUNNING"},
		"long silent on a lost node":    {[]edit{silent(time.Hour), nodeLost, retries}, "Retrying FAILED AppFailed"},
		"a lost node that answers":      {[]edit{nodeLost}, "Running RUNNING"},

		"late":                     {[]edit{deadline, retries}, "Running RUNNING DeadlineExceeded"},
		"late, Ray not asked":      {[]edit{deadline, unasked}, "Running"},
		"late, and stopped":        {[]edit{failing(late, 0), says("STOPPED", 0), done, retries}, "Failed STOPPED DeadlineExceeded"},
		"late, and not stopping":   {[]edit{failing(late, time.Minute), crashed}, "Failed FAILED DeadlineExceeded"},
		"late, and still pending":  {[]edit{failing(late, 0), says("PENDING", 0), crashed, func(f *observation) { f.reply.stopSent = true }}, "Failed FAILED DeadlineExceeded"},
		"ended in time, seen late": {[]edit{deadline, says("SUCCEEDED", 45*time.Minute), done}, "Complete SUCCEEDED"},
		"ended late":               {[]edit{deadline, says("SUCCEEDED", time.Minute), done}, "Failed SUCCEEDED DeadlineExceeded"},
	} {
		got := stepAfter(tc.edits...)
		words := []string{string(got.status.JobDeploymentStatus), string(got.status.JobStatus), got.status.Reason}
		if got.dismissSubmitter {
			words = append(words, "dismissed")
		}
		if state := strings.Join(strings.Fields(strings.Join(words, " ")), " "); state != tc.want {
			t.Errorf("%s: got %q, want %q", name, state, tc.want)
		}
		if got.removeCluster || got.removeSubmitter || got.createCluster || got.launchSubmitter {
			t.Errorf("%s: acts before its result is stored: %+v", name, got)
		}
	}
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
		got := stepAfter(says("FAILED", time.Minute), crashed, func(f *observation) {
			at := metav1.NewTime(f.reply.job.End.Add(-tc.before))
			f.cluster.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionLastPodLoss, Reason: tc.reason, Message: "Pod w: gone", LastTransitionTime: at}}
		}).status
		if strings.Contains(got.Message, "Pod w") != tc.named || strings.Contains(failureSummary(got), "Pod w") != tc.named {
			t.Errorf("%s: the message is %q, and its summary %q", name, got.Message, failureSummary(got))
		}
	}
}

func TestOnSuccessAndOnFailure(t *testing.T) {
	strategy := &rayv1.DeletionStrategy{OnSuccess: &rayv1.DeletionAction{Policy: rayv1.DeleteSelf}, OnFailure: &rayv1.DeletionAction{Policy: rayv1.DeleteCluster}}
	for _, tc := range []struct {
		state   rayv1.JobDeploymentStatus
		inRay   rayv1.JobStatus
		kubeRay bool
		want    string
	}{
		{rayv1.JobDeploymentComplete, rayv1.JobSucceeded, false, "the job"},
		{rayv1.JobDeploymentComplete, rayv1.JobStopped, false, "the cluster"},
		{rayv1.JobDeploymentFailed, rayv1.JobFailed, false, "the cluster"},
		{rayv1.JobDeploymentFailed, "", false, "the cluster"},
		{rayv1.JobDeploymentFailed, rayv1.JobSucceeded, false, "the cluster"},
		{rayv1.JobDeploymentFailed, rayv1.JobFailed, true, "the cluster"},
		{rayv1.JobDeploymentFailed, rayv1.JobRunning, true, ""},
	} {
		plan := stepAfter(unasked, done, func(f *observation) {
			f.job.Spec.DeletionStrategy = strategy
			f.job.Status.JobDeploymentStatus, f.job.Status.JobStatus, f.job.Status.EndTime = tc.state, tc.inRay, stamp(now)
			if tc.kubeRay {
				f.inherited = &takeover.Record{Settled: true}
			}
		})
		got := map[[2]bool]string{{true, false}: "the job", {false, true}: "the cluster"}[[2]bool{plan.removeSelf, plan.removeCluster}]
		if got != tc.want {
			t.Errorf("%+v: deletes %q", tc, got)
		}
	}
}
