package submit

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/jobs"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/wait"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// CheckCluster refuses a plan whose selected cluster will not run it. A cluster that only sleeps passes, since the
// operator wakes it for the job. It also takes that cluster's secrets out of the recorded entrypoint.
func (p *Plan) CheckCluster(ctx context.Context, reader client.Reader) error {
	var cluster rayv1.RayCluster
	key := client.ObjectKey{Namespace: p.Job.Namespace, Name: p.Job.Spec.ClusterSelector[rayv1.LabelCluster]}
	switch err := reader.Get(ctx, key, &cluster); {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("there is no RayCluster %q in namespace %q: `raykeeper get clusters -A` lists them", key.Name, key.Namespace)
	case err != nil:
		return err
	case cluster.DeletionTimestamp != nil:
		return fmt.Errorf("raycluster/%s is being deleted: choose another cluster", key.Name)
	case ptr.Deref(cluster.Spec.Suspend, false):
		return fmt.Errorf("raycluster/%s has spec.suspend set, so no job wakes it: clear that field, or choose another cluster", key.Name)
	}
	p.record(redact.Of(&cluster).Text(p.Entrypoint))
	return nil
}

// awaitHead waits until the job may be submitted. Time in a cluster's queue does not count against the timeout.
func (r *Runner) awaitHead(ctx context.Context, job *rayv1.RayJob) (*portforward.Head, error) {
	last := "the API server did not answer"
	for left := r.Timeout; r.Timeout == 0 || left > 0; {
		start, limit := time.Now(), callTimeout
		if r.Timeout > 0 {
			limit = min(limit, max(left, time.Second))
		}
		head, why, err := r.findHead(ctx, job, limit)
		switch {
		case head != nil:
			return head, nil
		case isUnwanted(err), apierrors.IsForbidden(err):
			return nil, err
		case err == nil:
			last = why
			r.Waiting(why)
		case ctx.Err() == nil:
			r.Waiting(err.Error())
		}
		if !wait.Pause(ctx, r.Interval) {
			return nil, wait.ErrInterrupted
		}
		if !jobs.Queued(job) {
			left -= time.Since(start)
		}
	}
	return nil, fmt.Errorf("the cluster was not ready within %s (--timeout): %s", r.Timeout, last)
}

func (r *Runner) findHead(ctx context.Context, job *rayv1.RayJob, limit time.Duration) (head *portforward.Head, why string, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := r.stillWanted(ctx, job); err != nil {
		return nil, "", err
	}
	if stage := job.Status.JobDeploymentStatus; stage == rayv1.JobDeploymentWaiting || stage == rayv1.JobDeploymentRunning {
		return portforward.FindHead(ctx, r.Client, job)
	}
	return nil, jobs.Reason(job), nil
}

// unwanted says why a RayJob no longer waits for its job.
type unwanted string

func (u unwanted) Error() string { return string(u) }

func isUnwanted(err error) bool {
	return errors.As(err, new(unwanted)) || errors.Is(err, jobs.ErrDeleted)
}

// stillWanted reads the RayJob. If its job must not be submitted, the error passes isUnwanted.
func (r *Runner) stillWanted(ctx context.Context, job *rayv1.RayJob) error {
	switch err := jobs.Refresh(ctx, r.Client, job); {
	case err != nil:
		return err
	case rayspec.StopRequested(job):
		return unwanted(fmt.Sprintf("RayJob %s was stopped", job.Name))
	case rayspec.JobOver(job.Status.JobDeploymentStatus):
		return unwanted(fmt.Sprintf("RayJob %s is %s: %s", job.Name, job.Status.JobDeploymentStatus, job.Status.Message))
	}
	return nil
}
