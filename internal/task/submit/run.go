package submit

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/task/jobs"
	"github.com/raykeeper/raykeeper/internal/task/logs"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/submit/upload"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

const callTimeout = 30 * time.Second

// Runner takes a plan from a new RayJob to the job's end.
type Runner struct {
	Client client.Client
	Ray    portforward.Ray
	// Timeout bounds the wait for the cluster, unless it is 0. Time in the cluster's queue does not count.
	Timeout time.Duration
	logs.Follower
}

// Run returns nil if the job succeeded or, when it is not followed, if Ray has it. A RayJob whose
// job never reached Ray is deleted, since it would hold its cluster for ever.
func (r *Runner) Run(ctx context.Context, plan *Plan) error {
	job := plan.Job
	if err := jobs.Create(ctx, r.Client, job); err != nil {
		return err
	}
	r.Say(fmt.Sprintf("Created RayJob %s. Until the job is submitted, Ctrl-C deletes it.", job.Name))
	if spec := &job.Spec; len(spec.ClusterSelector) == 0 && spec.DeletionStrategy == nil && !spec.ShutdownAfterJobFinishes {
		// This is also said at the end, which a user who closes the terminal never sees.
		r.Say("Its cluster will outlive the job; --ttl-seconds-after-finished would end it.")
	}
	api, err := r.dial(ctx, job)
	if err == nil {
		defer api.Close()
		err = r.submit(ctx, api, plan)
	}
	if err != nil {
		if ctx.Err() != nil {
			err = wait.ErrInterrupted
		}
		// A RayJob that was stopped ends by itself, and whoever stopped it expects to find it.
		if !rayspec.StopRequested(job) {
			r.deleteJob(ctx, job)
		} else if job.Status.RayClusterName != "" {
			r.Say(leftBehind(job, true))
		}
		return fmt.Errorf("the job was not submitted: %w", err)
	}
	ended := false
	if plan.Follow {
		r.Say(fmt.Sprintf("Submitted job %s. From now on, Ctrl-C leaves it running.", job.Spec.JobID))
		ended, err = r.follow(ctx, api, job)
	} else {
		r.Say(fmt.Sprintf("Submitted job %s.", job.Spec.JobID))
	}
	r.Say(leftBehind(job, ended))
	return err
}

// dial waits for the job's head, and returns a client of it. A job does not outlive its head, so it never needs another.
func (r *Runner) dial(ctx context.Context, job *rayv1.RayJob) (*ray.Jobs, error) {
	head, err := r.awaitHead(ctx, job)
	if err != nil {
		return nil, err
	}
	return r.Ray.Jobs(ctx, head)
}

func (r *Runner) submit(ctx context.Context, api *ray.Jobs, plan *Plan) error {
	id := plan.Job.Spec.JobID
	var known *ray.Job
	if err := r.retry(ctx, "reaching Ray", callTimeout, func(ctx context.Context) (err error) {
		known, err = api.Get(ctx, id)
		return err
	}); err != nil {
		return err
	} else if known != nil {
		return fmt.Errorf("the cluster already has a job %q; choose another --submission-id, or leave it out", id)
	}
	for _, p := range plan.Packages {
		if err := r.upload(ctx, api, p); err != nil {
			return err
		}
	}
	if err := r.stillWanted(ctx, plan.Job); isUnwanted(err) {
		return err
	}
	// Ray takes an id once, so a second try cannot run the job twice.
	if err := r.retry(ctx, "submitting", 2*callTimeout, func(ctx context.Context) error { return api.Submit(ctx, plan.Body) }); err != nil {
		return err
	}
	// The operator may have ended the RayJob just before Ray got the job, and then nobody else would stop that.
	if err := r.stillWanted(ctx, plan.Job); isUnwanted(err) {
		return r.retry(ctx, "stopping the job", callTimeout, func(ctx context.Context) error { return api.Stop(ctx, id) })
	}
	return nil
}

// upload sees to it that Ray holds a package. One without data is an earlier job's, and cannot be sent.
func (r *Runner) upload(ctx context.Context, api *ray.Jobs, p upload.Package) error {
	if p.Data == nil {
		return r.retry(ctx, "finding "+p.Source, callTimeout, func(ctx context.Context) error {
			return checkHeld(ctx, api, []upload.Package{p})
		})
	}
	doing := fmt.Sprintf("uploading %s (%s)", p.Source, upload.Size(int64(len(p.Data))))
	return r.retry(ctx, doing, time.Hour, func(ctx context.Context) error {
		if held, err := api.HasPackage(ctx, p.Name); err != nil || held && p.Hashed() {
			return err
		}
		return api.PutPackage(ctx, p.Name, p.Data)
	})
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
		case rejected, untrusted, errors.Is(err, errDropped), apierrors.IsForbidden(err),
			time.Since(start) >= r.Patience, !wait.Pause(ctx, r.Interval):
			return fmt.Errorf("%s: %w", doing, err)
		}
		r.Waiting(fmt.Sprintf("%s, again after: %v", doing, err))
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
		r.Say(fmt.Sprintf("RayJob %s remains, with any cluster that it made: %v. Delete it: %s", job.Name, err, jobs.DeleteCommand(job)))
	case job.Spec.RayClusterSpec != nil && len(job.Spec.ClusterSelector) == 0:
		r.Say(fmt.Sprintf("Deleted RayJob %s and its cluster.", job.Name))
	default:
		r.Say(fmt.Sprintf("Deleted RayJob %s.", job.Name))
	}
}
