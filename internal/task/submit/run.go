package submit

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/submit/upload"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

const callTimeout = 30 * time.Second

// Runner takes a plan from a new RayJob to the job's end.
type Runner struct {
	Client client.Client
	Pods   portforward.Pods
	Route  ray.Route
	// Token is for a cluster whose own cannot be read.
	Token string
	// Timeout bounds the wait for the cluster, unless it is 0. Patience bounds a time in which
	// every call to Ray fails, and Interval is the pause between two tries.
	Timeout, Patience, Interval time.Duration

	// Log gets the job's output, Say what has happened, and Waiting the present reason to wait, or "".
	Log          io.Writer
	Say, Waiting func(string)
}

// Run returns nil if the job succeeded or, when it is not followed, if Ray has it. A RayJob whose
// job never reached Ray is deleted, since it would hold its cluster for ever.
func (r *Runner) Run(ctx context.Context, plan *Plan) error {
	job := plan.Job
	if ctx.Err() != nil {
		return wait.ErrInterrupted
	}
	// An interrupted request would leave it unknown whether there is something to delete.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	if err := r.Client.Create(creating, job); apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("RayJob %s already exists; choose another name, or delete it: %s", job.Name, deleteCommand(job))
	} else if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.EOF) || apierrors.IsTimeout(err) {
		return fmt.Errorf("creating the RayJob: %w. It may exist all the same: kubectl -n %s get rayjobs", err, job.Namespace)
	} else if err != nil {
		return fmt.Errorf("creating the RayJob: %w", err)
	}
	r.Say(fmt.Sprintf("Created RayJob %s. Until the job is submitted, Ctrl-C deletes it.", job.Name))
	if spec := &job.Spec; len(spec.ClusterSelector) == 0 && spec.DeletionStrategy == nil && !spec.ShutdownAfterJobFinishes {
		// This is also said at the end, which a user who closes the terminal never sees.
		r.Say("Its cluster will outlive the job; --ttl-seconds-after-finished would end it.")
	}
	jobs, err := r.dial(ctx, job)
	if err == nil {
		defer jobs.Close()
		err = r.submit(ctx, jobs, plan)
	}
	if err != nil {
		if ctx.Err() != nil {
			err = wait.ErrInterrupted
		}
		r.deleteJob(ctx, job)
		return fmt.Errorf("the job was not submitted: %w", err)
	}
	ended := false
	if plan.Follow {
		r.Say(fmt.Sprintf("Submitted job %s. From now on, Ctrl-C leaves it running.", job.Spec.JobID))
		ended, err = r.follow(ctx, jobs, job)
	} else {
		r.Say(fmt.Sprintf("Submitted job %s.", job.Spec.JobID))
	}
	r.Say(leftBehind(job, ended))
	return err
}

func (r *Runner) submit(ctx context.Context, jobs *ray.Jobs, plan *Plan) error {
	id := plan.Job.Spec.JobID
	var known *ray.Job
	if err := r.retry(ctx, "reaching Ray", callTimeout, func(ctx context.Context) (err error) {
		known, err = jobs.Get(ctx, id)
		return err
	}); err != nil {
		return err
	} else if known != nil {
		return fmt.Errorf("the cluster already has a job %q; choose another --submission-id, or leave it out", id)
	}
	for _, p := range plan.Packages {
		doing := fmt.Sprintf("uploading %s (%s)", p.Source, upload.Size(int64(len(p.Data))))
		if err := r.retry(ctx, doing, time.Hour, func(ctx context.Context) error {
			if held, err := jobs.HasPackage(ctx, p.Name); err != nil || held && p.Hashed() {
				return err
			}
			return jobs.PutPackage(ctx, p.Name, p.Data)
		}); err != nil {
			return err
		}
	}
	// Ray takes an id once, so a second try cannot run the job twice.
	return r.retry(ctx, "submitting", 2*callTimeout, func(ctx context.Context) error { return jobs.Submit(ctx, plan.Body) })
}

// retry repeats a call until it works, cannot work, or has failed for too long.
func (r *Runner) retry(ctx context.Context, doing string, timeout time.Duration, call func(context.Context) error) error {
	r.Waiting(doing)
	for start := time.Now(); ; {
		limited, cancel := context.WithTimeout(ctx, timeout)
		err := call(limited)
		cancel()
		_, rejected := errors.AsType[*ray.Rejected](err)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		switch {
		case err == nil:
			return nil
		case ray.Refused(err):
			return fmt.Errorf("%s: %w. Check the cluster's token, or --headers", doing, err)
		case rejected, untrusted, apierrors.IsForbidden(err), time.Since(start) >= r.Patience, !wait.Pause(ctx, r.Interval):
			return fmt.Errorf("%s: %w", doing, err)
		}
		r.Waiting(fmt.Sprintf("%s, again after: %v", doing, err))
	}
}

func (r *Runner) awaitHead(ctx context.Context, job *rayv1.RayJob) (*portforward.Head, error) {
	if r.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.Timeout)
		defer cancel()
	}
	for last := "the API server did not answer"; ; {
		var head *portforward.Head
		err := r.refresh(ctx, job)
		stage, why := job.Status.JobDeploymentStatus, waitReason(job)
		switch {
		case err != nil:
		case rayspec.JobOver(stage):
			return nil, fmt.Errorf("RayJob %s is %s: %s", job.Name, stage, job.Status.Message)
		case stage == rayv1.JobDeploymentWaiting, stage == rayv1.JobDeploymentRunning:
			head, why, err = portforward.FindHead(ctx, r.Client, job)
		}
		switch {
		case head != nil:
			return head, nil
		case errors.Is(err, errDeleted), apierrors.IsForbidden(err):
			return nil, err
		case err == nil:
			last = why
			r.Waiting(why)
		case ctx.Err() == nil:
			r.Waiting(err.Error())
		}
		if !wait.Pause(ctx, r.Interval) {
			return nil, fmt.Errorf("the cluster was not ready within %s (--timeout): %s", r.Timeout, last)
		}
	}
}

// deleteJob deletes the RayJob that this run made, and no later one of its name.
func (r *Runner) deleteJob(ctx context.Context, job *rayv1.RayJob) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	background := client.PropagationPolicy(metav1.DeletePropagationBackground)
	switch err := r.Client.Delete(ctx, job, client.Preconditions{UID: &job.UID}, background); {
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
	case err != nil:
		r.Say(fmt.Sprintf("RayJob %s remains, with any cluster that it made: %v. Delete it: %s", job.Name, err, deleteCommand(job)))
	case job.Spec.RayClusterSpec != nil && len(job.Spec.ClusterSelector) == 0:
		r.Say(fmt.Sprintf("Deleted RayJob %s and its cluster.", job.Name))
	default:
		r.Say(fmt.Sprintf("Deleted RayJob %s.", job.Name))
	}
}

// waitReason returns what the RayJob waits for, as its status gives it.
func waitReason(job *rayv1.RayJob) string {
	if ready := meta.FindStatusCondition(job.Status.Conditions, rayv1.ConditionReady); ready != nil {
		return ready.Reason + ": " + ready.Message
	}
	if stage := job.Status.JobDeploymentStatus; stage != "" {
		return "the RayJob is " + string(stage)
	}
	return "no operator has seen the RayJob yet; if this lasts, run raykeeper doctor"
}
