package raycronjob

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// pass is one reconcile of one RayCronJob.
type pass struct {
	*reconciler
	object *apiclient.RayCronJob
	memory *children.Memory
	now    time.Time

	// started is the due tick, once it has a job.
	started time.Time
	blocked []diagnose.Finding
	// overtaken means that the object has changed since it was read. A watch event follows.
	overtaken bool
}

// apply returns no error: a failed step becomes a finding, and is tried again with back-off.
func (p *pass) apply(ctx context.Context, plan plan) {
	if !plan.due.IsZero() {
		p.try(ctx, "FailedToCreateRayJob", "cannot create RayJob "+desired.ScheduledJobName(p.object.Name, plan.due),
			func() error { return p.start(ctx, plan) })
	}
	if len(plan.adopt) > 0 {
		p.try(ctx, "FailedToAdoptRayJob", "cannot adopt a RayJob that has no owner", func() error {
			_, err := children.Adopt(ctx, p.client, p.object, plan.adopt...)
			return err
		})
	}
	for _, job := range plan.release {
		p.try(ctx, "FailedToUpdateRayJob", "cannot remove a finalizer from RayJob "+job.Name, func() error { return p.release(ctx, job) })
	}
	for _, job := range plan.remove {
		p.try(ctx, "FailedToDeleteRayJob", "cannot delete the old RayJob "+job.Name, func() error { return p.remove(ctx, job) })
	}
}

func (p *pass) try(ctx context.Context, event, attempt string, do func() error) {
	finding, news := p.memory.Retries.Try(attempt, p.now, func() *diagnose.Finding { return diagnose.Refused(attempt, do()) })
	if finding != nil {
		p.blocked = append(p.blocked, *finding)
	}
	if news && ctx.Err() == nil {
		p.event(ctx, corev1.EventTypeWarning, event, "%s", finding)
	}
}

// start sees to it that the due tick has a job.
func (p *pass) start(ctx context.Context, plan plan) error {
	// The cache may have missed a suspension, an edit, or another leader's record of this tick.
	var live apiclient.RayCronJob
	if err := p.client.Live.Get(ctx, client.ObjectKeyFromObject(p.object), &live); client.IgnoreNotFound(err) != nil {
		return err
	}
	p.overtaken = live.ResourceVersion != p.object.ResourceVersion
	if p.overtaken {
		return nil
	}
	job := &apiclient.RayJob{RayJob: *desired.ScheduledJob(&p.object.RayCronJob, plan.due)}
	takeover.HandDown(p.object, &job.ObjectMeta)
	key := client.ObjectKeyFromObject(job)
	refusal := p.client.Create(ctx, job)
	if refusal != nil {
		if err := p.confirm(ctx, key, refusal); err != nil {
			return err
		}
	}
	p.started = plan.due
	if apierrors.IsAlreadyExists(refusal) {
		return nil
	}
	p.event(ctx, corev1.EventTypeNormal, "CreatedRayJob", "created RayJob %s for %s", key.Name, stamp(plan.due))
	if !plan.skipped.IsZero() {
		p.event(ctx, corev1.EventTypeWarning, "MissedSchedule", "skipped every run from %s until the latest one due, %s", stamp(plan.skipped), stamp(plan.due))
	}
	return nil
}

// confirm returns nil if the job exists in spite of a failed create, as after a lost reply.
func (p *pass) confirm(ctx context.Context, key client.ObjectKey, refusal error) error {
	var job apiclient.RayJob
	if p.client.Live.Get(ctx, key, &job) != nil {
		return refusal
	}
	if !metav1.IsControlledBy(&job, p.object) {
		return &diagnose.Clash{Kind: "RayJob", Name: key.Name, Controller: metav1.GetControllerOfNoCopy(&job)}
	}
	return nil
}

func (r *reconciler) release(ctx context.Context, job *apiclient.RayJob) error {
	if r.client.Behind(job) {
		return nil
	}
	job = &apiclient.RayJob{RayJob: *job.DeepCopy()}
	others := slices.DeleteFunc(job.Finalizers, func(name string) bool { return name == desired.FinalizerTick })
	if err := r.client.PatchFields(ctx, job, apiclient.Change{Path: "/metadata/finalizers", Value: others}); !apiclient.Overtaken(err) {
		return err
	}
	return nil
}

// remove deletes a job only as it was seen: one that failed validation may have been corrected since.
func (p *pass) remove(ctx context.Context, job *apiclient.RayJob) error {
	err := p.client.Delete(ctx, job.DeepCopyObject().(client.Object),
		client.Preconditions{UID: &job.UID, ResourceVersion: &job.ResourceVersion}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if apiclient.Overtaken(err) {
		return nil
	}
	if err == nil {
		p.event(ctx, corev1.EventTypeNormal, "DeletedRayJob", "deleted the finished RayJob %s, which is beyond the history limit", job.Name)
	}
	return err
}

func (p *pass) event(ctx context.Context, kind, reason, format string, args ...any) {
	children.Announce(ctx, p.events, p.object, kind, reason, fmt.Sprintf(format, args...))
}
