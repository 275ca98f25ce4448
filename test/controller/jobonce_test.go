package controller

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// writesForAJob leaves out what the RayCluster controller writes.
func writesForAJob(r request) bool {
	return isWrite(r) && (r.resource == "rayjobs" || creates("rayclusters")(r) || creates("jobs")(r))
}

// Each operator dies with its first write: that is stored, and nothing after it.
func TestJobIsSubmittedOnceWhereverTheOperatorDies(t *testing.T) {
	t.Parallel()
	for _, mode := range []rayv1.SubmissionMode{rayv1.HTTPMode, rayv1.K8sJobMode} {
		t.Run(string(mode), func(t *testing.T) {
			s := newIdleScene(t)
			var dead, immortal atomic.Bool
			s.api.inject(1<<30, writesForAJob, func(send func() (*http.Response, error)) (*http.Response, error) {
				switch {
				case immortal.Load():
					return send()
				case dead.Load():
					return dropRequest(send)
				default:
					defer dead.Store(true)
					return dropReply(send)
				}
			})
			j := s.createJob(inMode(mode), remove(jobGroups))
			submitted := func() bool {
				status := j.status()
				return status.JobStatus != "" || (mode == rayv1.K8sJobMode && status.JobDeploymentStatus == rayv1.JobDeploymentRunning)
			}
			for lives := 0; !submitted(); lives++ {
				if lives > 30 {
					t.Fatalf("the job makes no progress: %s", j.row())
				}
				dead.Store(false)
				s.startOperator()
				s.eventually(func() error { return differ("the operator has died", dead.Load(), true) })
				s.stopOperator()
			}
			immortal.Store(true)
			s.startOperator()
			if mode == rayv1.HTTPMode {
				j.waitPolls()
				j.wantSubmissions(1)
			} else {
				s.equal("submitters created", len(s.api.requests(creates("jobs"), succeeded)), 1)
			}
			j.succeed()
			s.equal("clusters created", len(s.api.requests(creates("rayclusters"), succeeded)), 1)
		})
	}
}

// In each case the dashboard goes on saying RUNNING.
func TestJobNeverGoesToASuccessor(t *testing.T) {
	t.Parallel()
	restartedRay := func(pod *corev1.Pod) corev1.PodStatus {
		status := ready(pod)
		status.ContainerStatuses[0].RestartCount = 1
		return status
	}
	for name, tc := range map[string]struct {
		strike func(*scene, rayJob)
		cause  string
	}{
		"cluster deleted": {func(_ *scene, j rayJob) { j.cluster().delete() }, "RayCluster"},
		"Ray restarted":   {func(s *scene, j rayJob) { s.kubelet.report(new(j.cluster().head()), restartedRay) }, "Ray restarted"},
		"head deleted while the operator is away": {func(s *scene, j rayJob) {
			s.stopOperator()
			s.deletePod(j.cluster().head())
			s.startOperator()
		}, "head Pod"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			j := s.runningJob(remove(jobGroups))
			tc.strike(s, j)
			j.waitFailed(rayv1.ReasonAppFailed, tc.cause)
			j.wantSubmissions(1)
		})
	}
}

// Status does not show yet that Ray had the job, so only the recorded session can tell.
func TestJobIsNotSubmittedAgainAfterAnUnrecordedRun(t *testing.T) {
	s := newScene(t)
	var revived atomic.Bool
	s.api.inject(1<<30, func(r request) bool { return isWrite(r) && mentions(`"jobStatus"`)(r) && !revived.Load() }, dropRequest)
	j := s.createJob()
	s.eventually(func() error { return differ("submissions", len(j.dashboard.Submissions()), 1) })
	s.stopOperator()
	j.dashboard.SetSession("next")
	revived.Store(true)
	s.startOperator()
	j.waitFailed(rayv1.ReasonAppFailed, "Ray restarted")
	j.wantSubmissions(1)
}

// finish has the job succeed in Ray once status shows it running, and fails until it is Complete.
func (j rayJob) finish() error {
	status := j.status()
	if status.JobDeploymentStatus == rayv1.JobDeploymentComplete {
		return nil
	}
	if status.JobStatus == rayv1.JobRunning {
		j.raySays(rayv1.JobSucceeded)
	}
	return errors.New("not Complete: " + j.row())
}

func (j rayJob) ranOnce() {
	j.s.Helper()
	j.wantSubmissions(1)
	j.s.equal("clusters created", len(j.s.api.requests(creates("rayclusters"), succeeded)), 1)
	j.s.equal("successes and failures", []int32{*j.status().Succeeded, *j.status().Failed}, []int32{1, 0})
}

func TestJobIsSubmittedOnceWithLaggingWatches(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"rayjobs", "rayclusters", "pods"} {
		t.Run(resource, func(t *testing.T) {
			s := newScene(t)
			j := s.createJob(remove(jobGroups))
			// The watch delivers only in bursts, so each stage is first met with a stale cache.
			s.eventually(func() error {
				defer s.api.pauseWatch(resource)()
				time.Sleep(400 * time.Millisecond)
				return j.finish()
			})
			j.ranOnce()
		})
	}
}

func TestJobIsSubmittedOnceWhenEveryReplyIsLost(t *testing.T) {
	s := newScene(t)
	s.api.inject(1<<30, writesForAJob, dropReply)
	j := s.createJob()
	s.eventually(j.finish)
	j.ranOnce()
}
