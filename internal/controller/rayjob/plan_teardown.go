package rayjob

import (
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	// stopTimeout is how long a deletion or a deadline waits for Ray to stop the job.
	stopTimeout = 10 * time.Second
	// submitterExitTimeout is how long a deleted submitter is given to go. Until then it could still submit.
	submitterExitTimeout = 10 * time.Second
)

func (p *planner) suspend() {
	p.status.JobDeploymentStatus = rayv1.JobDeploymentSuspending
	p.awaitTeardown()
}

func (p *planner) awaitTeardown() {
	parts := "cluster and submitter"
	if sharedCluster(p.job) != "" {
		parts = "job in Ray and its submitter"
	}
	if p.status.JobDeploymentStatus == rayv1.JobDeploymentSuspending {
		p.setCause(rayv1.ReasonSuspending, "the job is being suspended: waiting for its "+parts+" to go")
		return
	}
	const retrying = "attempt %d failed, and the next starts once its %s are gone: %s"
	p.setCause(rayv1.ReasonRetrying, fmt.Sprintf(retrying, ptr.Deref(p.status.Failed, 0), parts, failureSummary(p.status)))
}

// tearDown removes what an attempt made, and then forgets it. Only the counts and the last failure stay.
func (p *planner) tearDown() {
	if p.awaitJobLeftBehind() {
		return
	}
	p.removeCluster = p.ownedCluster
	p.removeSubmitter = p.submitter.job != nil
	switch {
	case p.oldHead != nil && p.reached(diagnose.OverdueAt(p.oldHead)):
		// On a lost node the head never goes, unless the user acts.
		p.cause = diagnose.Lingering(p.oldHead).About("the next attempt would write to the same Redis or volume as the last one's head")
	case p.removeCluster || p.removeSubmitter || p.oldHead != nil:
		p.awaitTeardown()
	default:
		old := p.status
		p.status = &rayv1.RayJobStatus{
			Conditions: old.Conditions, StartTime: old.StartTime, Arrival: old.Arrival,
			Succeeded: old.Succeeded, Failed: old.Failed, LastFailure: old.LastFailure,
		}
		if sharedCluster(p.job) != "" {
			p.unbind = true
			p.status.JobID = p.nextSharedID(old)
		}
		p.attempt = nil
		p.begin()
	}
}

// nextSharedID returns the next attempt's id, or "" to have it chosen as usual. Ray takes an id only once, so
// spec.jobId gets a suffix after an attempt that may have used it.
func (p *planner) nextSharedID(old *rayv1.RayJobStatus) string {
	wanted := p.job.Spec.JobID
	if wanted == "" || p.mode() == rayv1.InteractiveMode || (old.DashboardURL == "" && old.JobID == wanted) {
		return ""
	}
	return wanted + "-" + p.jobIDSuffix
}

// deleting stops the job in Ray, if that can be done, before the RayJob goes.
func (p *planner) deleting() {
	p.setCause(rayv1.ReasonStopping, "the RayJob is being deleted: stopping its job in Ray")
	p.removeSubmitter = p.submitter.job != nil
	switch {
	case !p.asksRay() || p.otherSession():
		p.removeFinalizer = true
	case p.reply == nil:
		// The follower stops the job, and then wakes the controller.
	case p.reply.failing():
		p.removeFinalizer = p.reached(p.reply.failingSince.Add(stopTimeout))
	case p.attempt == nil:
		p.bindHead(true) // The follower stops only a job that is bound to its head.
	case !p.reply.everKnown && p.reply.job == nil && p.status.JobStatus == "" && p.mode() == rayv1.K8sJobMode:
		p.removeFinalizer = p.reached(p.job.DeletionTimestamp.Add(submitterExitTimeout))
	default:
		p.removeFinalizer = true
	}
}
