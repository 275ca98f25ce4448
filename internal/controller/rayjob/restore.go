package rayjob

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// restore gives a job without a status the one in its record. A job that had ended stays so. One
// that was under way goes on with the same cluster and id, so it is submitted only if Ray lacks it.
func (p *planner) restore() {
	recorded := recordOf(p.job).Status
	recorded.Conditions, recorded.Arrival = p.status.Conditions, p.status.Arrival
	p.status = &recorded
	switch {
	case rayspec.JobFinished(p.status.JobDeploymentStatus):
		const message = "this is a copy of a RayJob that had ended, so it has that result. " +
			"To run it again, create it without the annotation " + rayv1.AnnotationRecord + "."
		p.conditions().Set(rayv1.ConditionRestored, true, rayv1.ConditionRestored, message)
	case p.suspendWanted() && p.status.RayClusterName != "" && sharedCluster(p.job) == "":
		p.suspend()
	default:
		p.begin()
	}
}

// orphanOf reports whether a child has no owner, and was made for a job of this name.
func orphanOf(job *rayv1.RayJob, child client.Object) bool {
	labels := child.GetLabels()
	return children.Ownerless(child) && labels[rayv1.LabelOriginKind] == kindRayJob && labels[rayv1.LabelOriginName] == job.Name
}

// earlierAttempt returns the attempt that a restored job's cluster had before the backup, or nil.
func (o *observation) earlierAttempt() *attempt {
	a := storedAttempt(o.job)
	if !o.restored || a == nil || a.Job == o.job.UID || a.Cluster != o.job.Status.RayClusterName {
		return nil
	}
	return a
}

// headSurvived reports whether a restored job still has the very head that it had, as when it was
// deleted with --cascade=orphan.
func (o *observation) headSurvived() bool {
	a := o.earlierAttempt()
	return a != nil && o.head != nil && a.HeadUID == o.head.UID
}

// planOrphanSubmitter decides on a submitter that was restored too. Unless it has run all along, it is
// bound to a head that is gone, or would submit a second time.
func (p *planner) planOrphanSubmitter() {
	switch state := p.job.Status.JobDeploymentStatus; {
	case p.submitter.orphan == nil || state == "" || p.job.DeletionTimestamp != nil:
	case p.headSurvived() && !rayspec.JobFinished(state), children.JobEnd(p.submitter.orphan) != nil && rayspec.JobFinished(state):
		p.adoptSubmitter = true
	case state != rayv1.JobDeploymentInitializing || p.head != nil:
		p.removeOrphan = true
	}
}

// staleSidecar reports whether the head is a restored Pod whose sidecar was told to submit to the head before it.
func (o *observation) staleSidecar() bool {
	return o.restored && o.attempt == nil && o.mode() == rayv1.SidecarMode && o.head != nil &&
		o.head.Annotations[rayv1.AnnotationSubmit] != "" && !o.headSurvived()
}

// diedBeforeRestore reports whether Ray knows the job only from Redis: its driver went with the earlier head.
func (o *observation) diedBeforeRestore() bool {
	a := o.earlierAttempt()
	unfinished := o.reply.job != nil && !terminal(o.reply.jobStatus())
	return a != nil && !o.headSurvived() && a.Session == o.reply.session && unfinished
}
