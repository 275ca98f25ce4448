package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
func (r *run) finished(ctx context.Context) error {
	r.operator += " --enable-metrics" // As in the chart, and it adds series for each job.
	empty, _, err := r.peaks(ctx, "empty")
	if err != nil {
		return err
	}
	cron := &rayv1.RayCronJob{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "minutely"}}
	spec := `{"schedule":"* * * * *","suspend":true,
"jobTemplate":{"entrypoint":"python work.py","shutdownAfterJobFinishes":true,"rayClusterSpec":` +
		fmt.Sprintf(clusterSpec, "", 1, "") + "}}"
	if err := json.Unmarshal([]byte(spec), &cron.Spec); err != nil {
		return err
	}
	if err := r.admin.Create(ctx, cron); err != nil {
		return err
	}
	if err := parallel(r.finishedJobs, func(i int) error { return r.storeRun(ctx, cron, i) }); err != nil {
		return err
	}

	if err := r.startOperator(ctx, "tidying"); err != nil {
		return err
	}
	tidied, err := r.quiet()
	if err != nil {
		return err
	}
	r.out["tidying_peak_mib"] = tidied.peakMiB
	r.stopOperator()

	peak, scraped, err := r.peaks(ctx, "full")
	r.out["peak_mib"], r.out["scraped_peak_mib"] = peak, scraped
	r.out["job_kib"], r.out["scraped_job_kib"] = (peak-empty)*1024/float64(r.finishedJobs), (scraped-empty)*1024/float64(r.finishedJobs)
	return err
}

// peaks starts an operator, and returns its peak memory before and after ten scrapes of its metrics.
func (r *run) peaks(ctx context.Context, name string) (quiet, scraped float64, err error) {
	if err := r.startOperator(ctx, name); err != nil {
		return 0, 0, err
	}
	defer r.stopOperator()
	before, err := r.quiet()
	err = errors.Join(err, r.idle(ctx))
	for range 10 {
		err = errors.Join(err, scrape(ctx))
	}
	after, failure := r.usage()
	return before.peakMiB, after.peakMiB, errors.Join(err, failure)
}

// quiet waits until the operator has stopped making requests, and returns what it has spent.
func (r *run) quiet() (usage, error) {
	for before := -1.0; ; time.Sleep(settle) {
		u, err := r.usage()
		if err != nil || u.requests() == before {
			return u, err
		}
		before = u.requests()
	}
}

func scrape(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:8080/metrics", nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, err = io.Copy(io.Discard, reply.Body)
	return err
}

// storeRun stores the run of so many minutes ago. One in ten has failed, with a full tail of its log.
func (r *run) storeRun(ctx context.Context, cron *rayv1.RayCronJob, ago int) error {
	tick := cron.CreationTimestamp.Add(-time.Duration(ago+1) * time.Minute).Truncate(time.Minute)
	job := desired.ScheduledJob(cron, tick)
	job.Finalizers = []string{rayv1.FinalizerJob}
	if err := r.admin.Create(ctx, job); err != nil {
		return err
	}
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
	service := desired.JobHeadService(job, cluster, desired.Options{})
	if err := errors.Join(r.admin.Create(ctx, service), r.admin.Create(ctx, submitter)); err != nil {
		return err
	}
	submitter.Status = batchv1.JobStatus{StartTime: at, CompletionTime: at, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	return errors.Join(r.admin.Status().Update(ctx, job), r.admin.Status().Update(ctx, submitter))
}
