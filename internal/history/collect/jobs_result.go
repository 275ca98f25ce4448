package collect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// maxSummaryText keeps the list of all records small enough for memory.
const maxSummaryText = 500

func stageOf(job *rayv1.RayJob) stage {
	return stage{*cmp.Or(attemptOf(job), &record.Attempt{}), job.Status.JobDeploymentStatus}
}

// attemptOf returns the job's present attempt, or nil. On a shared cluster, one counts only once it has been submitted.
func attemptOf(job *rayv1.RayJob) *record.Attempt {
	status := &job.Status
	begun := len(job.Spec.ClusterSelector) == 0 || status.JobStatus != "" || status.JobDeploymentStatus == rayv1.JobDeploymentRunning
	if status.RayClusterName == "" || !begun {
		return nil
	}
	return &record.Attempt{Submission: status.JobID, Cluster: status.RayClusterName}
}

// resultOf returns how and when a job has ended. The time is zero while it has not.
func resultOf(job *rayv1.RayJob, gone bool, now time.Time) (record.Result, time.Time) {
	status := &job.Status
	end := now
	if status.EndTime != nil {
		end = status.EndTime.UTC()
	}
	switch {
	case status.JobDeploymentStatus == rayv1.JobDeploymentComplete && status.JobStatus == rayv1.JobSucceeded:
		return record.Succeeded, end
	case status.JobDeploymentStatus == rayv1.JobDeploymentComplete:
		return record.Stopped, end
	case rayspec.JobOver(status.JobDeploymentStatus):
		return record.Failed, end
	case gone:
		return record.Stopped, now
	}
	return record.Running, time.Time{}
}

// noteJob brings a record up to date with the job's status. It is pure.
func noteJob(r *record.Record, job *rayv1.RayJob, gone bool, now time.Time, secrets *redact.Scrubber) {
	status := &job.Status
	brief := func(message string) string {
		line, _, _ := strings.Cut(secrets.Text(message), "\n")
		return diagnose.Clip(line, maxSummaryText)
	}
	if attempt := attemptOf(job); attempt != nil {
		// In InteractiveMode the id comes after the cluster.
		r.Attempts = slices.DeleteFunc(r.Attempts, func(a record.Attempt) bool {
			return a.Cluster == attempt.Cluster && (a.Submission == "" || a.Submission == attempt.Submission)
		})
		r.Attempts = append(r.Attempts, *attempt)
	}
	r.Result, r.End = resultOf(job, gone, now)
	r.Reason, r.Message, r.ExitCode = status.Reason, brief(status.Message), nil
	switch {
	case r.Result == record.Succeeded:
		r.ExitCode = new(int32(0))
	case r.Result == record.Failed && status.LastFailure != nil:
		r.ExitCode = status.LastFailure.ExitCode
	case gone && !rayspec.JobOver(status.JobDeploymentStatus):
		r.Reason, r.Message = rayv1.ReasonDeleted, "the RayJob was deleted before its end"
	case r.Result == record.Running:
		r.Reason, r.Message = "", ""
	}
	// A failure is the last attempt's, unless a later one has begun.
	failed := len(r.Attempts) - 1
	if r.Result != record.Failed && attemptOf(job) != nil && status.JobDeploymentStatus != rayv1.JobDeploymentRetrying {
		failed--
	}
	if failure := status.LastFailure; failure != nil && failed >= 0 && r.Attempts[failed].Submission == failure.JobID {
		r.Attempts[failed].Failure = brief(failure.Message)
	}
}
