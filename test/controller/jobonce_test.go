package controller

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// writesForAJob leaves out what the RayCluster controller writes.
func writesForAJob(r request) bool {
	return isWrite(r) && (r.resource == "rayjobs" || creates("rayclusters")(r) || creates("jobs")(r))
}

// The operator dies with each of its first writes in turn: the write is stored, and nothing after it.
func TestJobIsSubmittedOnceWhereverTheOperatorDies(t *testing.T) {
	for _, mode := range []rayv1.SubmissionMode{rayv1.HTTPMode, rayv1.K8sJobMode} {
		for last := range int32(7) {
			t.Run(fmt.Sprint(mode, "/", last), func(t *testing.T) {
				s := newScene(t)
				var writes atomic.Int32
				var revived atomic.Bool
				s.api.inject(1<<30, writesForAJob, func(send func() (*http.Response, error)) (*http.Response, error) {
					switch n := writes.Add(1) - 1; {
					case n < last || revived.Load():
						return send()
					case n == last:
						return dropReply(send)
					default:
						return dropRequest(send)
					}
				})
				j := s.createJob(inMode(mode))
				s.eventually(func() error { return differ("the write was reached", writes.Load() > last, true) })
				s.stopOperator()
				revived.Store(true)
				s.startOperator()
				j.waitState(rayv1.JobDeploymentRunning)
				if mode == rayv1.HTTPMode {
					j.waitRunning()
					s.restartOperator()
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
}

func TestJobNeverGoesToASuccessor(t *testing.T) {
	for name, tc := range map[string]struct {
		strike func(*scene, rayJob)
		cause  string
	}{
		// In the first three, the dashboard goes on saying RUNNING.
		"head deleted":    {func(s *scene, j rayJob) { s.deletePod(j.cluster().head()) }, "head Pod"},
		"cluster deleted": {func(_ *scene, j rayJob) { j.cluster().delete() }, "RayCluster"},
		"Ray restarted": {func(s *scene, j rayJob) {
			s.kubelet.report(new(j.cluster().head()), func(pod *corev1.Pod) corev1.PodStatus {
				status := ready(pod)
				status.ContainerStatuses[0].RestartCount = 1
				return status
			})
		}, "Ray restarted"},
		"new session, no Pod event": {func(_ *scene, j rayJob) { j.dashboard.SetSession("next") }, "Ray restarted"},
		"job forgotten":             {func(_ *scene, j rayJob) { j.dashboard.Forget(j.status().JobID) }, "no longer knows"},
	} {
		for _, away := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/away=", away), func(t *testing.T) {
				s := newScene(t)
				j := s.runningJob()
				if away {
					s.stopOperator()
				}
				tc.strike(s, j)
				if away {
					s.startOperator()
				}
				j.waitFailed(rayv1.ReasonAppFailed, tc.cause)
				j.wantSubmissions(1)
			})
		}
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

func TestJobFoundUnderWayIsOnlyFollowed(t *testing.T) {
	s := newScene(t)
	known, unknown := s.runningJob(), s.runningJob(set("/metadata/name", "unknown"))
	s.stopOperator()
	for _, j := range []rayJob{known, unknown} {
		j.edit(remove(annotation(rayv1.AnnotationAttempt)))
	}
	unknown.dashboard.SetSession("next")
	s.startOperator()
	known.waitPolls()
	known.succeed()
	unknown.waitFailed(rayv1.ReasonAppFailed, "no longer knows")
	known.wantSubmissions(1)
	unknown.wantSubmissions(1)
}
