package faults

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// The cluster "pool" has a queue, whose limit stays the same throughout a seed. Its jobs are named after it.
var poolCluster = subject{"RayCluster", "pool", "/spec"}

const poolJobs = 6

func poolJob(i int) subject { return subject{kind: "RayJob", name: fmt.Sprint("pool-", i)} }

func (w *world) poolLimit() int { return 1 + int(w.seed%2) }

func onPool(job *rayv1.RayJob) bool {
	return job.Spec.ClusterSelector[rayv1.LabelCluster] == poolCluster.name
}

// createPool comes after some of its jobs, as it may in a directory of manifests.
func (p *player) createPool() {
	for i := range poolJobs / 2 {
		p.submitToPool(poolJob(i))
	}
	p.say("create the pool, with %d slots", p.poolLimit())
	const manifest = `{apiVersion: ray.io/v1, kind: RayCluster, spec: {%s},
    metadata: {name: pool, annotations: {raykeeper.io/max-jobs: "%d"}}}`
	must(p.t, p.user.Create(p.t.Context(), parse(p.t, fmt.Sprintf(manifest, clusterSpec(1, ""), p.poolLimit()))))
}

// submitToPool replaces a job that has ended.
func (p *player) submitToPool(s subject) {
	const manifest = `{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: %s, annotations: {raykeeper.io/priority: "%d"}},
    spec: {submissionMode: %s, backoffLimit: %d, entrypoint: work, clusterSelector: {ray.io/cluster: pool}}}`
	job := parse(p.t, fmt.Sprintf(manifest, s.name, p.dice.IntN(2), pick(p.dice, "HTTPMode", "HTTPMode", "K8sJobMode"), p.dice.IntN(2)))
	p.say("submit %s to the pool", s.name)
	var last rayv1.RayJob
	if p.user.Get(p.t.Context(), client.ObjectKey{Name: s.name}, &last) == nil && finished(&last) {
		p.tolerate(p.remove(&last))
		p.pause(2)
	}
	p.tolerate(p.user.Create(p.t.Context(), job))
}

// actOnPool does one thing that moves the queue.
func (p *player) actOnPool() {
	switch s, n := poolJob(p.dice.IntN(poolJobs)), p.dice.IntN(16); {
	case n < 6:
		p.submitToPool(s)
	case n < 11:
		status := pick(p.dice, rayv1.JobSucceeded, rayv1.JobFailed)
		p.say("the jobs that run on the pool have %s", status)
		p.withHead(poolCluster, func(h *head, _ *corev1.Pod, _ types.UID) {
			for _, job := range all[*rayv1.RayJob](p.world) {
				p.ledger.harmed[job.UID] = p.ledger.harmed[job.UID] || (onPool(job) && status == rayv1.JobFailed)
			}
			p.endJobs(h, status)
		})
	case n < 13:
		p.edit(s, "/spec/suspend", p.dice.IntN(3) > 0)
	case n < 14:
		p.edit(s, "/metadata/annotations/raykeeper.io~1priority", `"2"`)
	case n < 15:
		p.edit(s, "/metadata/annotations/raykeeper.io~1stop", `"true"`)
	default:
		p.say("delete %s", s.name)
		p.tolerate(p.delete(s))
	}
}

// checkSlots runs after each change of a job on the pool. Like the next two, it needs the lock.
func (w *world) checkSlots(old client.Object, job *rayv1.RayJob) {
	was, _ := old.(*rayv1.RayJob)
	if was != nil && was.Status.JobDeploymentStatus == rayv1.JobDeploymentQueued && job.Status.StartTime != nil {
		tally.add("jobs that left a queue")
	}
	if job.Status.JobStatus == rayv1.JobSucceeded && !w.ledger.happened["submissions"+job.Status.JobID] {
		w.violate("RayJob %s has succeeded without running", job.Name)
	}
	if admitted := w.admitted(); len(admitted) > w.poolLimit() {
		w.violate("%q hold the pool's %d slots", admitted, w.poolLimit())
	}
}

func (w *world) admitted() (names []string) {
	for _, job := range all[*rayv1.RayJob](w) {
		if onPool(job) && !finished(job) && job.Status.DashboardURL != "" {
			names = append(names, job.Name)
		}
	}
	return names
}

// checkJobsInRay runs when the pool's head takes a job. A RayJob that is deleted while the head is silent leaves its
// job there, so those do not count.
func (w *world) checkJobsInRay(h *head) {
	var running []string
	for id, ended := range h.jobs {
		owner, _ := w.find(w.ledger.submitters[id]).(*rayv1.RayJob)
		if !ended && !slices.Contains(h.Stops(), id) && owner != nil && owner.DeletionTimestamp == nil {
			running = append(running, id)
		}
	}
	if len(running) > w.poolLimit() {
		w.violate("%q run in the pool's %d slots", running, w.poolLimit())
	}
}

// poolJobLacks is jobLacks for a job on the pool.
func (w *world) poolJobLacks(job *rayv1.RayJob) string {
	switch state := job.Status.JobDeploymentStatus; {
	case finished(job):
		return ""
	case job.Annotations[rayv1.AnnotationStop] != "":
		return "has not stopped"
	case job.Spec.Suspend && state != rayv1.JobDeploymentSuspended:
		return "is not suspended"
	case job.Spec.Suspend:
		return ""
	case state == rayv1.JobDeploymentQueued && len(w.admitted()) < w.poolLimit():
		return "waits beside a free slot"
	case state != rayv1.JobDeploymentQueued && (state != rayv1.JobDeploymentRunning || job.Status.JobStatus != rayv1.JobRunning):
		return "neither waits nor runs"
	}
	return ""
}

// poolIsDrained fails while a job that is not suspended has yet to end. It needs the lock.
func (w *world) poolIsDrained() error {
	for _, job := range all[*rayv1.RayJob](w) {
		if onPool(job) && !finished(job) && !job.Spec.Suspend {
			return fmt.Errorf("RayJob %s has not ended: %s", job.Name, summary(job))
		}
	}
	return nil
}
