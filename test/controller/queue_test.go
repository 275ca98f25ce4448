package controller

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// queue is the cluster "demo" with a queue, and the stand-in for its Ray.
type queue struct {
	cluster
	dashboard *raytest.Dashboard
}

func (s *scene) createQueue(slots string) queue {
	s.Helper()
	dashboard, params := s.listenDashboard()
	return queue{s.createCluster(set(head+"/rayStartParams", params), annotate(rayv1.AnnotationMaxJobs, slots)), dashboard}
}

func (p queue) submit(name string, edits ...edit) rayJob {
	p.s.Helper()
	selects := set("/spec/clusterSelector", map[string]string{rayv1.LabelCluster: "demo"})
	job := p.s.create(jobManifest, append(edits, set("/metadata/name", name), remove("/spec/rayClusterSpec"), selects)...)
	return rayJob{job, p.dashboard}
}

func (j rayJob) waitQueued(phrases ...string) {
	j.s.Helper()
	j.shows(rayv1.JobDeploymentQueued, rayv1.ReasonQueued, phrases...)
}

func TestQueueAdmitsByPriorityAndThenByAge(t *testing.T) {
	s := newIdleScene(t)
	p := s.createQueue("1")
	first, older, newer := p.submit("c"), p.submit("b"), p.submit("a")
	s.startOperator()
	first.waitRunning()
	older.waitQueued("place 1")
	newer.waitQueued("place 2")
	urgent := p.submit("urgent", annotate(rayv1.AnnotationPriority, "1"))
	urgent.waitQueued("place 1")

	s.restartOperator()
	s.waitQuiet(time.Second)
	s.api.forget()
	first.succeed()
	urgent.waitRunning()
	s.waitQuiet(time.Second)
	for _, waiting := range []string{"/rayjobs/a", "/rayjobs/b"} {
		made := s.api.requests(func(r request) bool { return strings.Contains(r.path, waiting) })
		s.equal("requests about a job that still waits", len(made), 0)
	}
	urgent.delete()
	older.waitRunning()
	newer.waitQueued()
	p.edit(annotate(rayv1.AnnotationMaxJobs, "2"))
	newer.waitRunning()
	first.wantSubmissions(4)
}

func TestSlotIsKeptThoughEveryReplyAboutItIsLost(t *testing.T) {
	s := newScene(t)
	p := s.createQueue("0")
	p.waitReady()
	first, second := p.submit("first"), p.submit("second")
	first.waitQueued()
	second.waitQueued()

	second.edit(set("/spec/suspend", true))
	second.waitState(rayv1.JobDeploymentSuspended)
	s.api.inject(1<<30, func(r request) bool { return isWrite(r) && strings.HasSuffix(r.path, "/first/status") }, dropReply)
	p.edit(annotate(rayv1.AnnotationMaxJobs, "1"))
	s.eventually(func() error { return differ("the first job has its slot", first.status().DashboardURL != "", true) })
	second.edit(set("/spec/suspend", false), annotate(rayv1.AnnotationPriority, "9"))
	second.waitQueued()
	first.waitRunning()
	first.wantSubmissions(1)
}

func TestJobsThatComeBeforeTheirClusterQueueToo(t *testing.T) {
	s := newScene(t)
	dashboard, params := s.listenDashboard()
	p := queue{cluster{object{s: s}}, dashboard}
	first, second := p.submit("first"), p.submit("second")
	second.waitNotReady(rayv1.ReasonClusterNotFound)
	c := s.createCluster(set(head+"/rayStartParams", params), annotate(rayv1.AnnotationMaxJobs, "1"))
	first.waitRunning()
	second.waitQueued()

	c.edit(annotate(rayv1.AnnotationMaxJobs, "0"))
	s.waitCaughtUp()
	first.succeed()
	c.delete()
	second.shows(rayv1.JobDeploymentQueued, rayv1.ReasonClusterNotFound)
}

func TestJobOnASharedClusterIsSuspendedRetriedAndStopped(t *testing.T) {
	s := newScene(t)
	p := s.createQueue("1")
	j, next := p.submit("work", set("/spec/jobId", "mine"), set("/spec/backoffLimit", 1)), p.submit("next")
	j.waitRunning()
	j.edit(set("/spec/suspend", true))
	j.waitState(rayv1.JobDeploymentSuspended)
	s.equal("jobs stopped", p.dashboard.Stops(), []string{"mine"})
	next.waitRunning()

	j.edit(set("/spec/suspend", false))
	j.waitQueued()
	next.edit(annotate(rayv1.AnnotationStop, "true"))
	next.waitCondition(rayv1.ConditionComplete, metav1.ConditionTrue, rayv1.ReasonJobStopped)
	j.waitRunning()
	second := j.status().JobID
	j.raySays(rayv1.JobFailed)
	s.eventually(func() error { return differ("submissions", len(p.dashboard.Submissions()), 4) })
	j.waitRunning()
	third := j.status().JobID
	j.succeed()
	s.equal("ids that follow spec.jobId", []bool{strings.HasPrefix(second, "mine-"), strings.HasPrefix(third, "mine-"), second != third},
		[]bool{true, true, true})
	p.waitReady()
}
