package submit

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// edit changes the stored RayJob, as the operator or another user would.
func (tr *trial) edit(t *testing.T, change func(*rayv1.RayJob)) {
	t.Helper()
	var job rayv1.RayJob
	must(t, tr.runner.Client.Get(context.Background(), client.ObjectKeyFromObject(tr.plan.Job), &job))
	change(&job)
	must(t, tr.runner.Client.Update(context.Background(), &job))
}

func TestOnlyTheQueueIsFreeOfTheTimeout(t *testing.T) {
	for stage, wantHead := range map[rayv1.JobDeploymentStatus]bool{
		rayv1.JobDeploymentQueued: true, rayv1.JobDeploymentInitializing: false,
	} {
		tr := newTrial(t)
		tr.plan.Job.Status.JobDeploymentStatus = stage
		must(t, tr.runner.Client.Create(t.Context(), tr.plan.Job))
		tr.runner.Timeout, tr.runner.Interval = 5*time.Minute, time.Minute
		looks := 0
		tr.runner.Waiting = func(string) {
			looks++
			if looks == 60 {
				tr.edit(t, func(job *rayv1.RayJob) { job.Status.JobDeploymentStatus = rayv1.JobDeploymentWaiting })
			}
		}
		synctest.Test(t, func(t *testing.T) {
			head, err := tr.runner.awaitHead(t.Context(), tr.plan.Job)
			if (head != nil) != wantHead || !wantHead && !strings.Contains(err.Error(), "not ready within 5m0s") {
				t.Errorf("%s: got %v, %v", stage, head, err)
			}
		})
	}
}

func TestAStopDuringTheSubmissionLeavesNothingRunning(t *testing.T) {
	for during, want := range map[string]string{"reaching Ray": "", "submitting": "STOPPED"} {
		tr := newTrial(t)
		tr.plan.Follow = false
		tr.runner.Waiting = func(doing string) {
			if doing == during {
				tr.edit(t, func(job *rayv1.RayJob) { job.Annotations[rayv1.AnnotationStop] = "true" })
			}
		}
		err := tr.runner.Run(t.Context(), tr.plan)
		if tr.status != want || (err != nil) != (want == "") {
			t.Errorf("stopped while %s: the job is %q in Ray, and the error is %v", during, tr.status, err)
		}
	}
}

func TestTheRecordedEntrypointIsRedactedAndBounded(t *testing.T) {
	plan := newTrial(t).plan
	plan.record("train --password hunter2hunter2 " + strings.Repeat("é", maxRecorded))
	got := plan.Job.Annotations[rayv1.AnnotationEntrypoint]
	if len(got) > maxRecorded || !strings.HasPrefix(got, "train --password [removed] é") || !strings.HasSuffix(got, "é...") {
		t.Errorf("got %q", got)
	}
}
