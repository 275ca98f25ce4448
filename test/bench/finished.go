package main

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// finished measures what the runs of a RayCronJob without a history limit cost. They are stored
// as at their end, with their submitters and Services, and a first operator tidies them.
func (r *run) finished() {
	r.operator += " --enable-metrics" // As in the chart, and it adds series for each job.
	empty, _ := r.peaks("empty")
	cron := &rayv1.RayCronJob{ObjectMeta: named("minutely")}
	spec := `{"schedule":"* * * * *","suspend":true,
"jobTemplate":{"entrypoint":"python work.py","shutdownAfterJobFinishes":true,"rayClusterSpec":` + clusterSpec(1, "") + "}}"
	r.must(json.Unmarshal([]byte(spec), &cron.Spec))
	r.create(cron)
	r.parallel(r.finishedJobs, func(i int) { r.storeRun(cron, i) })

	r.startOperator("tidying")
	r.out["tidying_peak_mib"] = r.quiet().peakMiB
	r.stopOperator()

	peak, scraped := r.peaks("full")
	r.out["peak_mib"], r.out["scraped_peak_mib"] = peak, scraped
	r.out["job_kib"], r.out["scraped_job_kib"] = (peak-empty)*1024/float64(r.finishedJobs), (scraped-empty)*1024/float64(r.finishedJobs)
}

// peaks starts an operator, and returns its peak memory before and after ten scrapes of its metrics.
func (r *run) peaks(name string) (quiet, scraped float64) {
	r.startOperator(name)
	defer r.stopOperator()
	quiet = r.quiet().peakMiB
	r.idle()
	for range 10 {
		r.scrape()
	}
	return quiet, r.usage().peakMiB
}

// quiet waits until the operator has stopped making requests, and returns what it has spent.
func (r *run) quiet() usage {
	for before := r.usage(); ; {
		after := r.usageAfter(settle)
		if after.requests() == before.requests() {
			return after
		}
		before = after
	}
}

func (r *run) scrape() {
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, "http://127.0.0.1:8080/metrics", nil)
	r.must(err)
	reply, err := http.DefaultClient.Do(request)
	r.must(err)
	defer reply.Body.Close()
	_, err = io.Copy(io.Discard, reply.Body)
	r.must(err)
}

// storeRun stores the run of so many minutes ago. One in ten has failed, with a full tail of its log.
func (r *run) storeRun(cron *rayv1.RayCronJob, ago int) {
	tick := cron.CreationTimestamp.Add(-time.Duration(ago+1) * time.Minute).Truncate(time.Minute)
	job := desired.ScheduledJob(cron, tick)
	job.Finalizers = []string{rayv1.FinalizerJob}
	r.create(job)
	at := &metav1.Time{Time: tick}
	job.Status = rayv1.RayJobStatus{
		ObservedGeneration: job.Generation, JobDeploymentStatus: rayv1.JobDeploymentComplete, JobStatus: rayv1.JobSucceeded,
		JobID: job.Name + "-abcde", RayClusterName: job.Name + "-fghij", Message: "Job finished successfully.",
		StartTime: at, EndTime: at, RayJobInfo: rayv1.RayJobInfo{StartTime: at, EndTime: at},
	}
	if ago%10 == 0 {
		job.Status.JobDeploymentStatus, job.Status.JobStatus = rayv1.JobDeploymentFailed, rayv1.JobFailed
		job.Status.Reason = rayv1.ReasonAppFailed
		job.Status.LastFailure = &rayv1.JobFailure{Reason: rayv1.ReasonAppFailed, LogTail: strings.Repeat("a line of the log\n", 227)}
	}
	cluster := desired.JobCluster(job, job.Status.RayClusterName, desired.Options{})
	submitter := desired.SubmitterJob(job, cluster, "session", desired.Options{})
	r.create(desired.JobHeadService(job, cluster, desired.Options{}), submitter)
	submitter.Status = batchv1.JobStatus{StartTime: at, CompletionTime: at, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	r.must(r.admin.Status().Update(r.ctx, job))
	r.must(r.admin.Status().Update(r.ctx, submitter))
}
