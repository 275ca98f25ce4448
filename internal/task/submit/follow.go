package submit

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// lastTries is how often the log of a job that has ended is asked for.
const lastTries = 3

var errDeleted = errors.New("the RayJob was deleted")

// follower streams the log of one job.
type follower struct {
	*Runner
	jobs *ray.Jobs
	job  *rayv1.RayJob
	// offset is how much of the log has been written.
	offset int64
	// lastReply is when Ray last answered.
	lastReply time.Time
	// complete says that Ray itself ended the latest stream.
	complete bool
	// tries counts the streams that were opened after the job's end.
	tries  int
	warned bool
}

// follow streams the log and returns the job's result: Ray's if it has one, and else the operator's.
// ended is false if the job may still be running.
func (r *Runner) follow(ctx context.Context, jobs *ray.Jobs, job *rayv1.RayJob) (ended bool, err error) {
	f := &follower{Runner: r, jobs: jobs, job: job, lastReply: time.Now()}
	for {
		asking, cancel := context.WithTimeout(ctx, callTimeout)
		state, err := jobs.Get(asking, job.Spec.JobID)
		cancel()
		again := false
		switch {
		case err != nil:
		case state == nil:
			return true, fmt.Errorf("job %s was lost: Ray no longer knows it, so its head has restarted or the job was deleted",
				job.Spec.JobID)
		case state.Status == string(rayv1.JobPending):
			f.lastReply = time.Now()
			r.Waiting("the job is pending: " + state.Message)
		case state.Status != string(rayv1.JobRunning) && (f.complete || f.tries == lastTries):
			if !f.complete {
				r.Say("The end of the log could not be read.")
			}
			return true, r.verdict(ctx, job, state)
		default:
			again, err = f.stream(ctx, state)
		}
		if again {
			continue
		}
		if ended, result := f.awaitRetry(ctx, state != nil, err); ended || result != nil {
			return ended, result
		}
	}
}

// stream copies the log until the stream ends, and reports whether to ask for the job's state again at once.
func (f *follower) stream(ctx context.Context, state *ray.Job) (again bool, err error) {
	if state.Status != string(rayv1.JobRunning) {
		f.tries++
	}
	f.Waiting("")
	before, wasComplete := f.offset, f.complete
	f.offset, err = f.jobs.FollowLog(ctx, f.job.Spec.JobID, f.offset, f.Log)
	f.lastReply = time.Now()
	// A second stream in a row that Ray ends with nothing new will not get any further.
	stuck := err == nil && wasComplete && f.offset <= before
	f.complete = err == nil && !stuck
	if stuck && !f.warned {
		f.warned = true
		f.Say("Ray ends the log although the job runs, as it may at output that is not UTF-8. The log command saves the whole file.")
	}
	return f.complete, err
}

// awaitRetry pauses before the next try, and then returns false and nil. Anything else is follow's result.
func (f *follower) awaitRetry(ctx context.Context, rayAnswers bool, lastError error) (ended bool, err error) {
	if ctx.Err() != nil {
		return false, wait.ErrInterrupted
	}
	// While Ray says that the job has ended, its log is worth another try.
	if !rayAnswers || f.tries == 0 {
		ended, err = f.operatorsVerdict(ctx, f.job, rayAnswers)
	}
	if ended {
		if lastError != nil && !f.complete {
			f.Say("The cluster went away, so the end of the log may be missing.")
		}
		return true, err
	}
	if lastError != nil {
		if time.Since(f.lastReply) >= f.Patience {
			return false, fmt.Errorf("job %s cannot be followed: Ray has not answered for %s: %w", f.job.Spec.JobID, f.Patience, lastError)
		}
		f.Waiting("reconnecting after: " + lastError.Error())
	}
	if !wait.Pause(ctx, f.Interval) {
		return false, wait.ErrInterrupted
	}
	return false, nil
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
	switch err := r.refresh(ctx, job); {
	case errors.Is(err, errDeleted):
		return true, fmt.Errorf("job %s: %w", id, err)
	case err != nil, rayAnswers && (status.JobStatus == rayv1.JobSucceeded || status.JobStatus == rayv1.JobFailed):
		return false, nil //nolint:nilerr // A failed read decides nothing, and the caller asks again.
	case status.JobStatus == rayv1.JobSucceeded:
		return true, nil
	case status.JobDeploymentStatus == rayv1.JobDeploymentSuspending, status.JobDeploymentStatus == rayv1.JobDeploymentSuspended:
		return true, fmt.Errorf("job %s ended because the RayJob was suspended. Nothing submits it again, so delete the RayJob: %s",
			id, deleteCommand(job))
	case rayspec.JobOver(status.JobDeploymentStatus):
		return true, fmt.Errorf("job %s did not succeed: %s", id, status.Message)
	}
	return false, nil
}

// refresh reads the RayJob's status. It marks one that has gone with a deletion time.
func (r *Runner) refresh(ctx context.Context, job *rayv1.RayJob) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var live rayv1.RayJob
	switch err := r.Client.Get(ctx, client.ObjectKeyFromObject(job), &live); {
	case apierrors.IsNotFound(err), err == nil && (live.UID != job.UID || live.DeletionTimestamp != nil):
		job.DeletionTimestamp = new(job.CreationTimestamp)
		return errDeleted
	case err != nil:
		return err
	}
	job.Status = live.Status
	return nil
}

func deleteCommand(job *rayv1.RayJob) string {
	return fmt.Sprintf("kubectl -n %s delete rayjob %s", job.Namespace, job.Name)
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
		fate = cluster + " keeps running. To delete it: " + deleteCommand(job)
	default:
		fate = cluster + " keeps running after it."
	}
	if ended {
		return fate
	}
	return fmt.Sprintf("The job goes on. %s\nTo see its state: kubectl -n %s get rayjob %s\nTo stop it: %s",
		fate, job.Namespace, job.Name, deleteCommand(job))
}
