package submit

import (
	"context"
	"errors"
	"fmt"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/task/jobs"
	"github.com/raykeeper/raykeeper/internal/task/logs"
)

// follow streams the log and returns the job's result: Ray's if it has one, and else the operator's.
// ended is false if the job may still be running.
func (r *Runner) follow(ctx context.Context, api *ray.Jobs, job *rayv1.RayJob) (ended bool, result error) {
	state, err := r.Follow(ctx, api, job.Spec.JobID, func(rayAnswers bool) bool {
		ended, result = r.operatorsVerdict(ctx, job, rayAnswers)
		return ended
	})
	switch {
	case err != nil:
		return errors.Is(err, logs.ErrLost), err
	case state != nil:
		return true, r.verdict(ctx, job, state)
	}
	return ended, result
}

func (r *Runner) verdict(ctx context.Context, job *rayv1.RayJob, state *ray.Job) error {
	switch id := job.Spec.JobID; rayv1.JobStatus(state.Status) {
	case rayv1.JobSucceeded:
		return nil
	case rayv1.JobStopped:
		if ended, why := r.operatorsVerdict(ctx, job, false); ended && why != nil {
			return why
		}
		return fmt.Errorf("job %s was stopped", id)
	default:
		return fmt.Errorf("job %s failed: %s", id, state.Message)
	}
}

// operatorsVerdict reads the RayJob. While Ray answers, a success or a failure is left for Ray to report.
func (r *Runner) operatorsVerdict(ctx context.Context, job *rayv1.RayJob, rayAnswers bool) (ended bool, err error) {
	id, status := job.Spec.JobID, &job.Status
	switch err := jobs.Refresh(ctx, r.Client, job); {
	case errors.Is(err, jobs.ErrDeleted):
		return true, fmt.Errorf("job %s: %w", id, err)
	case err != nil, rayAnswers && (status.JobStatus == rayv1.JobSucceeded || status.JobStatus == rayv1.JobFailed):
		return false, nil //nolint:nilerr // A failed read decides nothing, and the caller asks again.
	case status.JobStatus == rayv1.JobSucceeded:
		return true, nil
	case status.JobDeploymentStatus == rayv1.JobDeploymentSuspending, status.JobDeploymentStatus == rayv1.JobDeploymentSuspended:
		return true, fmt.Errorf("job %s ended because the RayJob was suspended. Nothing submits it again, so delete the RayJob: %s",
			id, jobs.DeleteCommand(job))
	case status.JobStatus == rayv1.JobStopped && status.JobDeploymentStatus == rayv1.JobDeploymentComplete:
		return true, fmt.Errorf("job %s was stopped", id)
	case rayspec.JobOver(status.JobDeploymentStatus):
		return true, fmt.Errorf("job %s did not succeed: %s", id, status.Message)
	}
	return false, nil
}

// leftBehind says what goes on after the command has ended.
func leftBehind(job *rayv1.RayJob, ended bool) string {
	spec, cluster := &job.Spec, "RayCluster "+job.Status.RayClusterName
	var fate string
	switch {
	case job.DeletionTimestamp != nil:
		return fmt.Sprintf("RayJob %s is gone, with any cluster that it made.", job.Name)
	case len(spec.ClusterSelector) > 0:
		fate = cluster + " is not the job's own, and stays."
	case spec.DeletionStrategy != nil:
		fate = "spec.deletionStrategy decides what becomes of " + cluster + "."
	case spec.ShutdownAfterJobFinishes:
		fate = fmt.Sprintf("%s is deleted %d s after the job's end.", cluster, spec.TTLSecondsAfterFinished)
	case ended:
		fate = cluster + " keeps running. To delete it: " + jobs.DeleteCommand(job)
	default:
		fate = cluster + " keeps running after it."
	}
	if ended {
		return fate
	}
	return fmt.Sprintf("The job goes on. %s\nTo follow it: raykeeper job logs -f -n %s %s\nTo stop it: raykeeper job stop -n %[2]s %[3]s",
		fate, job.Namespace, job.Name)
}
