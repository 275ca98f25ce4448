package controller

import (
	"testing"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// nextAttempt waits until what the attempt made is gone, and another has a cluster's name.
func (j rayJob) nextAttempt(old rayv1.RayJobStatus) rayv1.RayJobStatus {
	j.s.Helper()
	j.s.object("ray.io/v1", "RayCluster", old.RayClusterName).waitCollected()
	return j.waitStatus("another attempt", func(status rayv1.RayJobStatus) bool {
		if submitter, err := j.submitter().find(); err == nil && submitter.GetDeletionTimestamp() != nil {
			j.submitter().waitCollected()
		}
		return status.RayClusterName != "" && status.RayClusterName != old.RayClusterName
	})
}

func TestJobIsRetriedUpToItsBackoffLimit(t *testing.T) {
	type retries struct {
		mode     rayv1.SubmissionMode
		succeeds bool
	}
	together(newScene(t), map[string]retries{
		"HTTPMode fails": {rayv1.HTTPMode, false}, "K8sJobMode succeeds": {rayv1.K8sJobMode, true}, "SidecarMode succeeds": {rayv1.SidecarMode, true},
	}, func(s *scene, tc retries) {
		j := s.runningJob(inMode(tc.mode), set("/spec/backoffLimit", 2))
		ids := map[string]bool{j.status().JobID: true}
		for failed := range int32(2) {
			old, c := j.status(), j.cluster()
			c.edit(set("/metadata/finalizers", []string{finalizer}))
			j.crash()
			j.shows(rayv1.JobDeploymentRetrying, rayv1.ReasonRetrying)
			j.endAnySubmitter(tc.mode)
			s.equal("clusters while the old one is there", j.clustersCreated(), int(failed)+1)
			c.edit(remove("/metadata/finalizers/0"))
			next := j.nextAttempt(old)
			s.equal("failed", *next.Failed, failed+1)
			s.equal("the id in lastFailure", next.LastFailure.JobID, old.JobID)
			ids[next.JobID] = true
			j.start()
			s.eventually(func() error {
				return differ("the cluster behind the job's Service", s.serviceSpec(j.name + "-head-svc").Selector[rayv1.LabelCluster], next.RayClusterName)
			})
		}
		if tc.succeeds {
			s.equal("counters", counters(j.succeed()), "1 succeeded, 2 failed")
		} else {
			j.crash()
			s.equal("counters", counters(j.waitFailed(rayv1.ReasonAppFailed)), "0 succeeded, 3 failed")
			s.equal("submissions", len(j.ray.submitted()), 3)
		}
		s.equal("ids and clusters", []int{len(ids), j.clustersCreated()}, []int{3, 3})
	})
}

func TestJobDeadlines(t *testing.T) {
	s := newScene(t)
	s.kubelet.hold("pool", unscheduled("Unschedulable", "3 Insufficient cpu."))
	active, preRunning, retry := set("/spec/activeDeadlineSeconds", 1), set("/spec/preRunningDeadlineSeconds", 1), set("/spec/backoffLimit", 1)
	together(s, map[string]func(*scene){
		"active, while starting": func(s *scene) {
			s.createJob(withWorker, active).waitFailed(rayv1.ReasonDeadline, "activeDeadlineSeconds")
		},
		"active, while running, is not retried": func(s *scene) {
			j := s.runningJob(retry)
			j.edit(active)
			s.equal("counters", counters(j.waitFailed(rayv1.ReasonDeadline)), "0 succeeded, 1 failed")
		},
		"active, with a hung dashboard": func(s *scene) {
			j := s.runningJob()
			j.ray.hang()
			j.edit(active)
			j.waitFailed(rayv1.ReasonDeadline)
		},
		"pre-running names the cause": func(s *scene) {
			j := s.createJob(withWorker)
			j.waitNotReady(rayv1.ReasonUnschedulable)
			j.edit(preRunning)
			j.waitFailed(rayv1.ReasonPreRunningDeadline, "preRunningDeadlineSeconds", "Insufficient cpu")
		},
		"pre-running is retried": func(s *scene) {
			j := s.createJob(withWorker, retry)
			j.waitNotReady(rayv1.ReasonUnschedulable)
			first := j.status()
			j.edit(preRunning)
			j.nextAttempt(first)
			s.equal("counters", counters(j.waitFailed(rayv1.ReasonPreRunningDeadline)), "0 succeeded, 2 failed")
		},
		"pre-running, while waiting": func(s *scene) {
			j := s.createJob(inMode(rayv1.InteractiveMode))
			j.shows(rayv1.JobDeploymentWaiting, rayv1.ReasonAwaitingSubmission, "jobId")
			j.edit(preRunning)
			j.waitFailed(rayv1.ReasonPreRunningDeadline)
		},
		"pre-running spares a running job": func(s *scene) {
			j := s.runningJob()
			j.edit(preRunning)
			j.ray.waitPolls()
			j.succeed()
		},
	}, func(s *scene, test func(*scene)) { test(s) })
}

func TestJobFailsWhenItsDashboardStaysSilent(t *testing.T) {
	s := newIdleScene(t)
	s.config.Jobs.StatusTimeout = 2 * time.Second
	s.startOperator()
	j := s.runningJob(set("/spec/backoffLimit", 1))
	j.ray.refuse()
	s.equal("counters", counters(j.waitFailed(rayv1.ReasonStatusTimeout)), "0 succeeded, 1 failed")
}

func TestJobSurvivesTheOperatorsAbsence(t *testing.T) {
	s := newScene(t)
	silent, ended := s.runningJob(), s.runningJob()
	silent.ray.refuse()
	silent.shows(rayv1.JobDeploymentRunning, rayv1.ReasonDashboardUnreachable)
	since := silent.waitStatus("the start of the silence", func(status rayv1.RayJobStatus) bool { return status.JobStatusCheckFailureStartTime != nil })
	s.stopOperator()

	status := ended.status()
	ended.ray.report(status.JobID, rayv1.JobSucceeded)
	deadline := int(time.Since(status.StartTime.Time).Seconds()) + 2
	ended.edit(set("/spec/activeDeadlineSeconds", deadline))
	outlast(status.StartTime, deadline)
	// By the stored time, the dashboard has now been silent for far longer than the timeout.
	silent.patchStatus(`{"jobStatusCheckFailureStartTime": "` + since.JobStatusCheckFailureStartTime.Add(-time.Hour).Format(time.RFC3339) + `"}`)
	s.startOperator()

	ended.waitComplete(rayv1.ReasonJobSucceeded)
	silent.ray.waitPolls()
	silent.ray.heal()
	silent.shows(rayv1.JobDeploymentRunning, rayv1.ReasonJobRunning)
	s.equal("the silence is forgotten", silent.succeed().JobStatusCheckFailureStartTime == nil, true)
}

var (
	suspendJob = set("/spec/suspend", true)
	resumeJob  = set("/spec/suspend", false)
)

func TestJobCreatedSuspendedStartsAsKueueAdmitsIt(t *testing.T) {
	s := newScene(t)
	j := s.createJob(withShutdown, suspendJob)
	j.shows(rayv1.JobDeploymentSuspended, rayv1.ReasonSuspended)
	flavor := map[string]string{"flavor": "spot"}
	j.edit(set(jobHeadPod+"/nodeSelector", flavor))
	j.shows(rayv1.JobDeploymentSuspended, rayv1.ReasonSuspended)
	s.equal("clusters", j.clustersCreated(), 0)
	j.edit(resumeJob)
	j.start()
	s.equal("nodeSelector", j.cluster().head().Spec.NodeSelector, flavor)
	j.succeed()
	j.ranOnce()
}

func TestJobIsSuspendedAndResumed(t *testing.T) {
	together(newScene(t), everyMode, func(s *scene, mode rayv1.SubmissionMode) {
		j := s.createJob(inMode(mode), withShutdown)
		if mode == rayv1.InteractiveMode {
			j.waitStage(rayv1.JobDeploymentWaiting)
		} else {
			j.start()
		}
		old, c := j.status(), j.cluster()
		c.edit(set("/metadata/finalizers", []string{finalizer}))
		j.edit(suspendJob)
		// Kueue gives the quota to another job at Suspended, so that must wait for the cluster.
		j.shows(rayv1.JobDeploymentSuspending, "")
		c.edit(remove("/metadata/finalizers/0"))
		c.waitCollected()
		j.submitter().waitCollected()
		j.shows(rayv1.JobDeploymentSuspended, rayv1.ReasonSuspended)
		status := j.status()
		s.equal("what is left of the attempt", status.JobID+status.RayClusterName+status.DashboardURL+string(status.JobStatus), "")

		j.edit(resumeJob)
		if next := j.nextAttempt(old); next.JobID == old.JobID && mode != rayv1.InteractiveMode {
			s.Errorf("the id %s is used again", old.JobID)
		}
		j.start()
		s.equal("counters", counters(j.succeed()), "1 succeeded, 0 failed")
	})
}
