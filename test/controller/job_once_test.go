package controller

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// ranOnce checks a job that has succeeded in HTTPMode.
func (j rayJob) ranOnce() {
	j.s.Helper()
	status := j.waitComplete(rayv1.ReasonJobSucceeded)
	j.s.equal("submissions of "+j.name, j.ray.submitted(), []string{status.JobID})
	j.s.equal("clusters of "+j.name, j.clustersCreated(), 1)
	j.s.equal("counters of "+j.name, counters(status), "1 succeeded, 0 failed")
}

// advance moves the job in Ray one step beyond what its status shows, and fails until it is Complete.
func (j rayJob) advance() error {
	status := j.status()
	if status.JobDeploymentStatus == rayv1.JobDeploymentComplete {
		return nil
	}
	if next, ok := map[rayv1.JobStatus]rayv1.JobStatus{rayv1.JobPending: rayv1.JobRunning, rayv1.JobRunning: rayv1.JobSucceeded}[status.JobStatus]; ok {
		j.ray.report(status.JobID, next)
	}
	return errors.New("not Complete: " + j.row())
}

// interrupt runs a job whose nth write meets the fault, and reports whether it made so many.
func (s *scene) interrupt(nth int32, f fault, restart bool) bool {
	s.Helper()
	var writes atomic.Int32
	var dead, over atomic.Bool
	defer over.Store(true)
	name := "job-" + string('a'+nth)
	ours := func(r request) bool {
		return !over.Load() && isWrite(r) && (r.resource == "rayjobs" && mentions(name)(r) ||
			creates("rayclusters")(r) || r.resource == "services" && mentions(name+"-head-svc")(r))
	}
	s.api.inject(1<<30, func(r request) bool { return dead.Load() && isWrite(r) }, dropRequest)
	s.api.inject(1, func(r request) bool { return ours(r) && writes.Add(1) == nth }, func(send func() (*http.Response, error)) (*http.Response, error) {
		defer dead.Store(restart)
		return f(send)
	})
	j := s.createJob(set("/metadata/name", name))
	s.eventually(func() error {
		err := j.advance()
		if dead.Load() {
			s.stopOperator()
			dead.Store(false)
			s.startOperator()
		}
		return err
	})
	if dead.Swap(false) {
		s.restartOperator()
	}
	j.ranOnce()
	return writes.Load() >= nth
}

func TestJobRunsOnceWhicheverWriteIsInterrupted(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		fault   fault
		restart bool
	}{
		"lost reply":           {dropReply, false},
		"restart before write": {dropRequest, true},
		"restart after write":  {dropReply, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			nth := int32(1)
			for s.interrupt(nth, tc.fault, tc.restart) {
				nth++
			}
			if nth < 6 {
				t.Errorf("only %d writes were interrupted", nth-1)
			}
		})
	}
}

func TestJobRunsOnceWithLaggingWatches(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"rayjobs", "rayclusters", "pods"} {
		t.Run(resource, func(t *testing.T) {
			s := newScene(t)
			j := s.createJob()
			// The watch delivers only in bursts, so every stage is first met with a stale cache.
			s.eventually(func() error {
				defer s.api.pauseWatch(resource)()
				time.Sleep(900 * time.Millisecond)
				return j.advance()
			})
			j.ranOnce()
		})
	}
}

func TestJobRunsOnceWhenRaysReplyIsLost(t *testing.T) {
	s := newScene(t)
	d := s.startDashboard()
	d.loseSubmitReply()
	j := s.createJobAt(d)
	s.eventually(j.advance)
	j.ranOnce()
}

func restarted(pod *corev1.Pod) corev1.PodStatus {
	status := ready(pod)
	status.ContainerStatuses[0].RestartCount = 1
	status.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}
	return status
}

type headLoss struct {
	happen func(rayJob)
	phrase string
}

// Unless a loss is the dashboard's own, the dashboard goes on saying RUNNING, as with a GCS in Redis.
var headLosses = map[string]headLoss{
	"Pod replaced":        {func(j rayJob) { j.s.deletePod(j.cluster().head()) }, "head"},
	"Pod evicted":         {func(j rayJob) { j.s.kubelet.report(new(j.cluster().head()), evicted) }, "head"},
	"container restarted": {func(j rayJob) { j.s.kubelet.report(new(j.cluster().head()), restarted) }, "restart"},
	"session changed":     {func(j rayJob) { j.ray.restart() }, "restart"},
	"job forgotten":       {func(j rayJob) { j.ray.forget(j.status().JobID) }, "know"},
	"cluster deleted":     {func(j rayJob) { j.cluster().delete() }, "deleted"},
}

func TestJobFailsWithItsHead(t *testing.T) {
	together(newScene(t), headLosses, func(s *scene, loss headLoss) {
		j := s.runningJob()
		loss.happen(j)
		status := j.waitFailed(rayv1.ReasonAppFailed, loss.phrase)
		s.waitQuiet(time.Second)
		s.equal("submissions", j.ray.submitted(), []string{status.JobID})
		s.equal("clusters", j.clustersCreated(), 1)
	})
}

// Ray has taken the job, but the operator ends before it can store that.
func TestJobIsNotSubmittedToASuccessor(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Pod replaced", "container restarted", "session changed", "cluster deleted"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			d := s.startDashboard()
			down, up := switchedOn()
			s.api.inject(1<<30, func(r request) bool { return down() && isWrite(r) && len(d.submitted()) > 0 }, dropRequest)
			j := s.createJobAt(d, set("/spec/jobId", "mine"))
			d.waitKnown("mine")
			s.stopOperator()
			up()
			headLosses[name].happen(j)
			d.restart()
			s.startOperator()
			j.waitFailed(rayv1.ReasonAppFailed)
			s.equal("submissions", d.submitted(), []string{"mine"})
			s.equal("clusters", j.clustersCreated(), 1)
		})
	}
}

func TestJobOutlivesItsSubmitter(t *testing.T) {
	together(newScene(t), submitterFailures, func(s *scene, tc submitterFailure) {
		j := s.runningJob(inMode(tc.mode))
		tc.happen(j)
		j.ray.waitPolls()
		j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonJobRunning)
		j.succeed()
	})
}

type submitterFailure struct {
	mode   rayv1.SubmissionMode
	happen func(rayJob)
}

var submitterFailures = map[string]submitterFailure{
	"Job":     {rayv1.K8sJobMode, func(j rayJob) { j.endSubmitter(batchv1.JobFailed) }},
	"sidecar": {rayv1.SidecarMode, func(j rayJob) { j.endSidecar(1) }},
}

func TestJobFailsIfItsSubmitterNeverSubmitted(t *testing.T) {
	together(newScene(t), submitterFailures, func(s *scene, tc submitterFailure) {
		j := s.createJob(inMode(tc.mode))
		j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonAwaitingSubmission)
		tc.happen(j)
		j.waitFailed(rayv1.ReasonSubmissionFailed, "submitter")
	})
}

func TestJobThatRayRejectsFails(t *testing.T) {
	s := newScene(t)
	d := s.startDashboard()
	d.reject("working_dir must be a remote URI")
	s.createJobAt(d).waitFailed(rayv1.ReasonSubmissionFailed, "working_dir must be a remote URI")
}

func TestJobNeverTakesAnothersResult(t *testing.T) {
	together(newScene(t), map[string]rayv1.SubmissionMode{"HTTPMode": rayv1.HTTPMode, "K8sJobMode": rayv1.K8sJobMode}, func(s *scene, mode rayv1.SubmissionMode) {
		d := s.startDashboard()
		d.add("taken")
		d.report("taken", rayv1.JobRunning)
		j := s.createJobAt(d, append(onCluster(s.sharedCluster(d).name), inMode(mode), set("/spec/jobId", "taken"))...)
		j.waitFailed(rayv1.ReasonSubmissionFailed, "taken")
		j.delete()
		j.waitGone()
		s.equal("submissions", d.submitted(), []string{})
		s.equal("Jobs", s.api.requests(creates("jobs")).String(), "")
		s.equal("the other job", d.statusOf("taken"), rayv1.JobRunning)
	})
}

// leftRunning makes what KubeRay leaves behind: a Running job with no record of its head.
func (s *scene) leftRunning(mode rayv1.SubmissionMode) rayJob {
	s.Helper()
	j := s.createJob(inMode(mode), set("/metadata/finalizers", []string{rayv1.FinalizerJob}))
	c := s.createCluster(remove(groups), set("/metadata/name", j.name+"-abcde"), set("/metadata/ownerReferences", j.ownerReference()),
		set(head+"/rayStartParams", j.ray.params()))
	j.patchStatus(`{"jobDeploymentStatus": "Running", "jobId": "theirs", "rayClusterName": "` + c.name + `", "startTime": "2025-01-01T00:00:00Z"}`)
	return j
}

func TestJobLeftRunningByKubeRayIsFollowed(t *testing.T) {
	s := newIdleScene(t)
	known, viaJob, unknown := s.leftRunning(rayv1.HTTPMode), s.leftRunning(rayv1.K8sJobMode), s.leftRunning(rayv1.HTTPMode)
	for _, j := range []rayJob{known, viaJob} {
		j.ray.add("theirs")
		j.ray.report("theirs", rayv1.JobRunning)
	}
	s.startOperator()
	for _, j := range []rayJob{known, viaJob} {
		j.shows(rayv1.JobDeploymentRunning, rayv1.ReasonJobRunning)
		j.succeed()
	}
	unknown.waitStage(rayv1.JobDeploymentFailed)
	s.equal("submissions", len(known.ray.submitted())+len(viaJob.ray.submitted())+len(unknown.ray.submitted()), 0)
	s.equal("children created", s.api.requests(creates("rayclusters")).String()+s.api.requests(creates("jobs")).String(), "")
}
