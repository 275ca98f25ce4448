package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"math/rand/v2"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const queueExample = "../../examples/raycluster-queue.yaml"

// applyQueued applies jobs in one go, as a directory of manifests would, and returns them in their order.
func (c cluster) applyQueued(prefix string, count int, entrypoint func(name string) string) (jobs []job) {
	c.s.Helper()
	var manifests []string
	for i := range count {
		name := fmt.Sprint(prefix, "-", count-i) // Their names have another order than their ages.
		spec := rayv1.RayJobSpec{SubmissionMode: rayv1.HTTPMode, ClusterSelector: c.selector(), Entrypoint: entrypoint(name)}
		jobs, manifests = append(jobs, job{c.s, name}), append(manifests, c.s.manifest("RayJob", metav1.ObjectMeta{Name: name}, spec))
	}
	c.s.feed(strings.Join(manifests, "\n"), "apply", "-f", "-")
	return jobs
}

// mostAtOnce goes by Ray's own times.
func mostAtOnce(records []rayRecord) (most int) {
	for _, one := range records {
		running := 0
		for _, other := range records {
			if other.StartMillis <= one.StartMillis && one.StartMillis < other.EndMillis {
				running++
			}
		}
		most = max(most, running)
	}
	return most
}

// It runs alone, since it kills the operator that all other tests share.
func TestQueueOutlivesTheOperator(t *testing.T) {
	s := fullAlone(t)
	s.needLab()
	s.startCounter()
	pool := s.applyCluster(queueExample, onRay(oldRay)...)
	jobs := pool.applyQueued("job", 20, func(name string) string { return counted(name) + " && sleep 2" })
	jobs[19].waitNotReady(rayv1.ReasonQueued, "pool")
	for _, reached := range []int{2, 7, 13} {
		jobs[reached].waitFor("jsonpath={.status.jobId}")
		s.replaceOperator()
	}
	var records []rayRecord
	for _, j := range jobs {
		j.waitSucceeded()
		j.ranOnce()
		records = append(records, j.inRay())
	}
	s.equal("the most jobs that ran at once", mostAtOnce(records), 2)
	// Two jobs that get their slots together may reach Ray in either order.
	for i := 2; i < len(records); i++ {
		before := slices.DeleteFunc(slices.Clone(records[:i]), func(r rayRecord) bool { return r.StartMillis > records[i].StartMillis })
		s.equal(jobs[i].name+" has kept its place", len(before) >= i-1, true)
	}
}

func TestWarmPoolSleepsAndWakes(t *testing.T) {
	s := full(t)
	pool := s.applyCluster(queueExample)
	pool.waitReady()
	pool.annotate(rayv1.AnnotationIdleTimeout + "=10s")
	s.waitGone("pods", "-l", rayv1.LabelCluster+"="+pool.name)
	for range 3 {
		s.kubectl("create", "-f", "../../examples/rayjob-queued.yaml")
	}
	s.wait("condition=Complete", "rayjobs", "--all")
	s.equal("the results", s.kubectl("get", "rayjobs", "-o", "jsonpath={.items[*].status.jobStatus}"), "SUCCEEDED SUCCEEDED SUCCEEDED")
	s.waitGone("pods", "-l", rayv1.LabelCluster+"="+pool.name)
}

func (c cluster) suspendAndRetry() {
	for _, mode := range []rayv1.SubmissionMode{rayv1.HTTPMode, rayv1.K8sJobMode} {
		name := "paused-" + strings.ToLower(string(mode))
		j := c.applyJob(name, rayv1.RayJobSpec{
			SubmissionMode: mode, JobID: name, Entrypoint: held(name) + " && false", BackoffLimit: new(int32(1)),
		})
		j.waitRunning(1)
		c.s.kubectl("patch", "rayjob", name, "--type=merge", "-p", `{"spec": {"suspend": true}}`)
		j.waitFor("jsonpath={.status.jobDeploymentStatus}=Suspended")
		var first rayRecord
		c.askDashboard(&first, "/api/jobs/"+name)
		c.s.equal("the first attempt in Ray", first.Status, rayv1.JobStopped)

		c.s.kubectl("patch", "rayjob", name, "--type=merge", "-p", `{"spec": {"suspend": false}}`)
		j.waitRunning(2)
		j.release()
		c.s.equal("failed attempts", *j.waitFailed(rayv1.ReasonAppFailed).Failed, int32(2))
		c.s.equal("runs", j.runs(), 3)
	}
}

// BenchmarkQueue measures how soon a warm Ray 2.39 cluster with one slot has an HTTPMode job: from before
// `kubectl apply` starts, and from the end of the job ahead of it. The node must share this machine's clock.
func BenchmarkQueue(b *testing.B) {
	s := newSerialScene(b)
	s.needLab()
	pool := s.applyCluster(queueExample, onRay(oldRay)...)
	pool.annotate(rayv1.AnnotationMaxJobs + "=1")
	pool.waitReady()
	delays := delays{}
	// A random length keeps a job's end out of step with the operator's polling.
	sleep := func(string) string { return fmt.Sprintf("sleep %.3f", 1+rand.Float64()) }
	for round := 0; b.Loop(); round++ {
		applied := time.Now()
		jobs := pool.applyQueued(fmt.Sprint("round", round), 2, sleep)
		jobs[1].waitSucceeded()
		first, second := jobs[0].inRay(), jobs[1].inRay()
		delays.note("apply-to-submitted", applied, time.UnixMilli(first.StartMillis))
		delays.note("end-to-next-submitted", time.UnixMilli(first.EndMillis), time.UnixMilli(second.StartMillis))
	}
	delays.report(b)
}
