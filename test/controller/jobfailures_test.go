package controller

import (
	"net/http"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestJobRetriesOnANewCluster(t *testing.T) {
	s := newScene(t)
	j := s.runningJob(set("/spec/backoffLimit", 1), remove(jobGroups))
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
	j := s.runningJob(set("/spec/shutdownAfterJobFinishes", true), remove(jobGroups))
	c := j.cluster()
	s.api.forget()
	j.raySays(rayv1.JobFailed)
	c.waitGone()
	writes := s.api.requests(isWrite, notEvent, func(r request) bool { return deletes("rayclusters")(r) || mentions("lastFailure")(r) })
	s.equal("the first of them", writes[0].resource, "rayjobs")
	failure := j.status().LastFailure
	s.equal("the exit code and the log", []any{*failure.ExitCode, failure.LogTail}, []any{int32(7), "last words\n"})
}

func TestJobFailsOnASilentDashboard(t *testing.T) {
	s := newIdleScene(t)
	s.config.Jobs.StatusTimeout = time.Second
	s.startOperator()
	j := s.runningJob(remove(jobGroups))
	j.dashboard.Fail(http.StatusBadGateway)
	j.waitFailed(rayv1.ReasonStatusTimeout, "502")
}
