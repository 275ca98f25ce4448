package controller

import (
	"net/http"
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestJobShowsEachStage(t *testing.T) {
	s := newScene(t)
	s.kubelet.hold("pool", unscheduled("Unschedulable", "3 Insufficient cpu."))
	j := s.createJob()
	j.dashboard.Fail(http.StatusBadGateway)
	j.shows(rayv1.JobDeploymentInitializing, rayv1.ReasonUnschedulable, "Insufficient cpu")
	s.kubelet.release("pool")
	j.shows(rayv1.JobDeploymentInitializing, rayv1.ReasonDashboardUnreachable, "502")
	j.dashboard.Heal()
	j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonJobRunning)
	j.dashboard.SetJob(j.status().JobID, ray.Job{Status: "PENDING", Message: "waiting for a GPU"})
	j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonJobPending, "waiting for a GPU")
	j.raySays(rayv1.JobStopped)
	j.waitReady()
	j.prints("job status=STOPPED", "deployment status=Complete", "reason="+rayv1.ReasonJobStopped, "ray cluster name="+j.cluster().name)
	s.equal("successes", *j.status().Succeeded, int32(0))
}

// An attempt is over only when its cluster is gone: Kueue gives the quota to another job then.
func TestJobClearsOneAttemptBeforeTheNext(t *testing.T) {
	s := newScene(t)
	j := s.createJob(inMode(rayv1.K8sJobMode), set("/spec/shutdownAfterJobFinishes", true), remove(jobGroups))
	j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonAwaitingSubmission)
	old, submitter := j.cluster(), j.submitter().get().GetUID()
	old.edit(set("/metadata/finalizers", []string{finalizer}))
	j.edit(set("/spec/suspend", true))
	j.waitState(rayv1.JobDeploymentSuspending)
	j.submitter().waitGone()
	j.edit(set("/spec/suspend", false))
	j.shows(rayv1.JobDeploymentSuspending, rayv1.ReasonSuspending)
	s.equal("clusters", s.countClusters(), 1)
	old.edit(remove("/metadata/finalizers"))
	j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonAwaitingSubmission)
	s.equal("the submitter or cluster is reused", j.submitter().get().GetUID() == submitter || j.cluster().name == old.name, false)
	s.eventually(func() error {
		return differ("whom work-head-svc selects", s.serviceSpec("work-head-svc").Selector[rayv1.LabelCluster], j.cluster().name)
	})
}

func TestJobThatRunsOrHasEndedCostsNothingAfterARestart(t *testing.T) {
	s := newScene(t)
	running, ended := s.runningJob(remove(jobGroups)), s.runningJob(set("/metadata/name", "ended"), remove(jobGroups))
	ended.succeed()
	s.waitQuiet(time.Second)
	s.stopOperator()
	calls := ended.dashboard.Calls()
	s.api.forget()
	s.startOperator()
	running.waitPolls()
	s.waitQuiet(time.Second)
	s.equal("writes", s.api.requests(isWrite).String(), "")
	s.equal("calls about the job that has ended", ended.dashboard.Calls(), calls)
}
