package job

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// runningJob started an hour ago, and Ray says that it runs.
func runningJob() facts {
	now := time.Unix(1e9, 0)
	head := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "head", UID: "head"}}
	head.Spec.Containers = []corev1.Container{{Name: "ray"}}
	head.Status = corev1.PodStatus{PodIP: "127.0.0.1", ContainerStatuses: []corev1.ContainerStatus{{Name: "ray"}}}
	return facts{
		Settings: DefaultSettings(), now: now, cluster: &rayv1.RayCluster{}, ownedCluster: true, head: head,
		job: &rayv1.RayJob{Status: rayv1.RayJobStatus{
			JobDeploymentStatus: rayv1.JobDeploymentRunning, JobID: "id", RayClusterName: "c", StartTime: stamp(now.Add(-time.Hour)),
		}},
		attempt:   &attempt{Mode: rayv1.K8sJobMode, Head: "head", HeadUID: "head", Session: "one"},
		submitter: submitter{exists: true},
		word:      &word{heard: true, session: "one", knew: true, job: &ray.Job{Status: "RUNNING"}},
	}
}

func TestRunningJob(t *testing.T) {
	type edit func(*facts)
	var (
		says = func(status string, ago time.Duration) edit {
			return func(f *facts) { f.word.job = &ray.Job{Status: status, End: f.now.Add(-ago)} }
		}
		silent = func(span time.Duration) edit {
			return func(f *facts) { f.word.silence, f.word.silentSince = "refused", f.now.Add(-span) }
		}
		unasked   edit = func(f *facts) { f.word = nil }
		unknown   edit = func(f *facts) { f.word.job, f.word.knew = nil, false }
		crashed   edit = func(f *facts) { f.submitter.ended, f.submitter.failed = true, true }
		deadline  edit = func(f *facts) { f.job.Spec.ActiveDeadlineSeconds = new(int32(1800)) }
		suspended edit = func(f *facts) { f.job.Spec.Suspend = true }
		retries   edit = func(f *facts) { f.job.Spec.BackoffLimit = new(int32(1)) }
		headGone  edit = func(f *facts) { f.head = nil }
	)
	for name, tc := range map[string]struct {
		edits []edit
		want  string
	}{
		"healthy":                    {nil, "Running"},
		"the submitter fails":        {[]edit{crashed}, "Running"},
		"it fails before submitting": {[]edit{crashed, unknown}, "Failed SubmissionFailed"},
		"it fails, Ray not asked":    {[]edit{crashed, unasked}, "Running"},
		"the spec turns invalid":     {[]edit{func(f *facts) { f.invalid = &diagnose.Finding{} }}, "Running"},
		"stopped":                    {[]edit{says("STOPPED", 0)}, "Complete"},
		"failed":                     {[]edit{says("FAILED", 0)}, "Failed AppFailed"},
		"failed, with a retry":       {[]edit{says("FAILED", 0), retries}, "Retrying AppFailed"},
		"forgotten":                  {[]edit{func(f *facts) { f.word.job = nil }}, "Failed AppFailed"},
		"head gone":                  {[]edit{headGone}, "Failed AppFailed"},
		"head gone after the end":    {[]edit{headGone, unasked, func(f *facts) { f.submitter.ended = true }}, "Complete"},
		"head restarted":             {[]edit{func(f *facts) { f.head.Status.ContainerStatuses[0].RestartCount++ }}, "Failed AppFailed"},
		"another session's success":  {[]edit{says("SUCCEEDED", 0), func(f *facts) { f.word.session = "two" }}, "Failed AppFailed"},
		"briefly silent":             {[]edit{silent(time.Minute)}, "Running"},
		"long silent":                {[]edit{silent(time.Hour), retries}, "Failed JobStatusCheckTimeoutExceeded"},
		"late":                       {[]edit{deadline, retries}, "Failed DeadlineExceeded"},
		"late, Ray not asked":        {[]edit{deadline, unasked}, "Running"},
		"ended in time, seen late":   {[]edit{deadline, says("SUCCEEDED", 45*time.Minute)}, "Complete"},
		"ended late":                 {[]edit{deadline, says("SUCCEEDED", time.Minute)}, "Failed DeadlineExceeded"},
		"suspended":                  {[]edit{suspended}, "Suspending"},
		"suspended after its end":    {[]edit{suspended, says("SUCCEEDED", 0)}, "Complete"},
	} {
		f := runningJob()
		for _, edit := range tc.edits {
			edit(&f)
		}
		got := step(f)
		if state := strings.TrimSpace(string(got.status.JobDeploymentStatus) + " " + got.status.Reason); state != tc.want {
			t.Errorf("%s: got %q, want %q", name, state, tc.want)
		}
		if got.removeCluster || got.removeSubmitter || got.createCluster || got.launch {
			t.Errorf("%s: acts before its result is stored: %+v", name, got)
		}
	}
}
