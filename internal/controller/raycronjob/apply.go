package raycronjob

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// apply carries out a plan. started is the due tick, if that has a job now. stale means that the
// RayCronJob or its last job has changed since it was read, so that no job was created.
func apply(ctx context.Context, pass *reconcile.Pass, cronJob *apiclient.RayCronJob, plan plan) (started time.Time, stale bool) {
	if !plan.due.IsZero() {
		failure := "cannot create RayJob " + desired.ScheduledJobName(cronJob.Name, plan.due)
		refusal := pass.Request(ctx, failure, "FailedToCreateRayJob", func() (err error) {
			// The cache may have missed a suspension, an edit, or another leader's record of a tick.
			stale, err = pass.Stale(ctx)
			if stale || err != nil {
				return err
			}
			stale, err = makeRoom(ctx, pass, &cronJob.RayCronJob, plan)
			if stale || err != nil {
				return err
			}
			return createJob(ctx, pass, cronJob, plan)
		})
		if refusal == nil && !stale {
			started = plan.due
		}
	}
	if len(plan.adopt) > 0 {
		pass.Request(ctx, "cannot adopt a RayJob that has no owner", "FailedToAdoptRayJob", func() error {
			_, err := children.Adopt(ctx, pass.Client, cronJob, plan.adopt...)
			return err
		})
	}
	for _, job := range plan.release {
		pass.Request(ctx, "cannot remove a finalizer from RayJob "+job.Name, "FailedToUpdateRayJob", func() error {
			return removeFinalizer(ctx, pass.Client, job)
		})
	}
	for _, job := range plan.remove {
		pass.Request(ctx, "cannot delete the old RayJob "+job.Name, "FailedToDeleteRayJob", func() error {
			return deleteJob(ctx, pass, job)
		})
	}
	return started, stale
}

// createJob returns nil if the due tick has a job afterwards.
func createJob(ctx context.Context, pass *reconcile.Pass, cronJob *apiclient.RayCronJob, plan plan) error {
	job := &apiclient.RayJob{RayJob: *desired.ScheduledJob(&cronJob.RayCronJob, plan.due)}
	takeover.HandDown(cronJob, &job.ObjectMeta)
	key := client.ObjectKeyFromObject(job)
	if err := pass.Client.Create(ctx, job); err != nil {
		// The job may exist all the same, as after a lost reply.
		var found apiclient.RayJob
		switch {
		case pass.Client.Live.Get(ctx, key, &found) != nil:
			return err
		case !metav1.IsControlledBy(&found, cronJob):
			return &diagnose.Clash{Kind: "RayJob", Name: key.Name, Controller: metav1.GetControllerOfNoCopy(&found)}
		case apierrors.IsAlreadyExists(err):
			return nil
		}
	}
	pass.Note(ctx, "CreatedRayJob", "created RayJob %s for %s", key.Name, stamp(plan.due))
	if !plan.skipped.IsZero() {
		pass.Warn(ctx, "MissedSchedule", "skipped every run from %s until the latest one due, %s", stamp(plan.skipped), stamp(plan.due))
	}
	return nil
}

func removeFinalizer(ctx context.Context, c *apiclient.Client, job *apiclient.RayJob) error {
	if c.Behind(job) {
		return nil
	}
	_, err := children.RemoveFinalizer(ctx, c, job, rayv1.FinalizerTick)
	return err
}

// deleteJob deletes a job only as it was seen: one that failed validation may have been corrected since.
func deleteJob(ctx context.Context, pass *reconcile.Pass, job *apiclient.RayJob) error {
	asSeen := client.Preconditions{UID: &job.UID, ResourceVersion: &job.ResourceVersion}
	inBackground := client.PropagationPolicy(metav1.DeletePropagationBackground)
	err := pass.Client.Delete(ctx, job.DeepCopyObject().(client.Object), asSeen, inBackground)
	if err == nil {
		pass.Note(ctx, "DeletedRayJob", "deleted the finished RayJob %s, which is beyond the history limit", job.Name)
	}
	return apiclient.IgnoreOvertaken(err)
}
