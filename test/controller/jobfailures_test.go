package controller

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestJobRetriesOnANewCluster(t *testing.T) {
	s := newScene(t)
	j := s.runningJob(set("/spec/backoffLimit", 1))
	first := j.cluster()
	j.raySays(rayv1.JobFailed)
	first.waitGone()
	j.waitRunning()
	status := j.status()
	s.equal("failures and the last exit code", []int32{*status.Failed, *status.LastFailure.ExitCode}, []int32{1, 7})
	if status.JobID == status.LastFailure.JobID || status.RayClusterName == first.name {
		t.Errorf("the retry reuses a name: %+v", status)
	}
	j.raySays(rayv1.JobFailed)
	j.waitFailed(rayv1.ReasonAppFailed, "the entrypoint failed")
	s.equal("failures", *j.status().Failed, int32(2))
	j.wantSubmissions(2)
}

func TestJobKeepsItsEvidenceBeforeTeardown(t *testing.T) {
	s := newScene(t)
	log := strings.Repeat("a line of the log\n", 100_000) + "the secret end\n"
	for name, keeps := range map[string]string{"kept": "true", "private": "false"} {
		j := s.runningJob(set("/metadata/name", name), set("/spec/shutdownAfterJobFinishes", true), annotate(rayv1.AnnotationLogTail, keeps))
		c := j.cluster()
		s.api.forget()
		j.dashboard.SetJob(j.status().JobID, ray.Job{Status: "FAILED", Message: "failed", ExitCode: new(int32(3)), Log: log})
		c.waitGone()
		writes := s.api.requests(isWrite, notEvent, func(r request) bool { return deletes("rayclusters")(r) || mentions("lastFailure")(r) })
		s.equal("the first of them", writes[0].resource, "rayjobs")
		failure := j.status().LastFailure
		s.equal("exit code", *failure.ExitCode, int32(3))
		s.equal("the log is in some write", len(s.api.requests(mentions("secret end"))) > 0, keeps == "true")
		if tail := failure.LogTail; len(tail) > 4096 || strings.HasSuffix(tail, "the secret end\n") != (keeps == "true") {
			t.Errorf("%s: a tail of %d bytes", name, len(tail))
		}
	}
}

func TestJobDeadlines(t *testing.T) {
	s := newScene(t)
	running := s.runningJob(set("/spec/backoffLimit", 3))
	running.edit(set("/spec/activeDeadlineSeconds", 1))
	running.waitFailed(rayv1.ReasonDeadline)

	s.kubelet.hold("pool", waiting("ErrImagePull", "no such image"))
	stuck := s.createJob(set("/metadata/name", "stuck"))
	stuck.waitNotReady(rayv1.ReasonImagePullFailed, "no such image")
	stuck.edit(set("/spec/preRunningDeadlineSeconds", 1))
	stuck.waitFailed(rayv1.ReasonPreRunningDeadline, "no such image")
	stuck.wantSubmissions(0)
}

func TestJobFailsOnASilentDashboard(t *testing.T) {
	s := newScene(t)
	j := s.runningJob()
	j.dashboard.Garble()
	j.waitNotReady(rayv1.ReasonDashboardUnreachable)
	j.dashboard.Fail(http.StatusBadGateway)
	s.config.Jobs.StatusTimeout = time.Second
	s.restartOperator()
	j.waitFailed(rayv1.ReasonStatusTimeout, "502")
}

func TestJobSurvivesAnOperatorThatWasAway(t *testing.T) {
	s := newScene(t)
	j := s.runningJob(set("/spec/activeDeadlineSeconds", 1800))
	s.stopOperator()
	start := time.Now().Add(-time.Hour)
	stamp := start.UTC().Format(time.RFC3339)
	patch := `{"status":{"startTime":"` + stamp + `","jobStatusCheckFailureStartTime":"` + stamp + `"}}`
	s.must(s.client.Status().Patch(t.Context(), j.get(), client.RawPatch(types.MergePatchType, []byte(patch))))
	j.dashboard.SetJob(j.status().JobID, ray.Job{Status: "SUCCEEDED", Start: start, End: start.Add(time.Minute)})
	s.startOperator()
	j.waitReady()
}

func TestJobRefusesAnIDInUse(t *testing.T) {
	s := newScene(t)
	j, start := s.createSharedJob(set("/spec/jobId", "nightly"))
	j.dashboard.SetJob("nightly", ray.Job{Status: "SUCCEEDED"})
	start()
	j.waitFailed(rayv1.ReasonSubmissionFailed, "nightly", "spec.jobId")
}
