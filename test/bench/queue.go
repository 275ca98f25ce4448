package main

import (
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// queue puts RayJobs in line for a cluster with two slots, and leaves them waiting for a while. It then ends
// the jobs that run, one at a time, and records what each such move costs.
func (r *run) queue() {
	const slots, moves = 2, 50
	r.warmUp()
	heads := make(chan *raytest.Dashboard, 1)
	r.kubelet.onHead.Store(new(func(pod *corev1.Pod, ip string) { heads <- r.playHead(pod, ip) }))
	pool := &unstructured.Unstructured{}
	const manifest = `{"apiVersion":"ray.io/v1","kind":"RayCluster",
		"metadata":{"namespace":%q,"name":"pool","annotations":{%q:"%d"}},"spec":%s}`
	r.must(pool.UnmarshalJSON(fmt.Appendf(nil, manifest, namespace, rayv1.AnnotationMaxJobs, slots, clusterSpec(1, ""))))
	r.create(pool)
	r.waitReady("pool", 1)
	dashboard, jobs := <-heads, r.follow("rayjobs")

	const jobSpec = `{"submissionMode":"HTTPMode","entrypoint":"work","clusterSelector":{"ray.io/cluster":"pool"}}`
	job := func(i int) string { return fmt.Sprint("job-", i) }
	r.timed("queued_s", func() {
		r.parallel(r.queuedJobs+moves, func(i int) {
			r.createRay("RayJob", namespace, job(i), jobSpec)
		})
		for i := range r.queuedJobs + moves {
			r.until("RayJob "+job(i), func() bool { return status(jobs, job(i))["jobDeploymentStatus"] != nil })
		}
	})
	r.idle()

	before := r.usage()
	r.timed("move_s", func() {
		for i := range moves {
			var request struct {
				ID string `json:"submission_id"`
			}
			r.must(json.Unmarshal(dashboard.Submissions()[i], &request))
			dashboard.SetJob(request.ID, ray.Job{Status: string(rayv1.JobSucceeded), Start: time.Now(), End: time.Now()})
			r.until("the next job", func() bool { return len(dashboard.Submissions()) > slots+i })
		}
	})
	after := r.usageAfter(settle)
	r.out["move_s"] /= moves
	r.out["move_writes"], r.out["move_cpu_s"] = (after.writes-before.writes)/moves, (after.cpuSeconds-before.cpuSeconds)/moves
	r.out["surplus_submissions"] = float64(len(dashboard.Submissions()) - slots - moves)
	r.recordAndStop(2)
}
