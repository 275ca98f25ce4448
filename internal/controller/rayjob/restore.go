package rayjob

import (
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
)

// restore gives a job without a status the one in its record. A job that had ended stays so. One
// that was under way goes on with the same cluster and id, so Ray takes it only if it does not have it.
func (m *machine) restore(r *record) {
	r.Status.Conditions = m.status.Conditions
	m.status = &r.Status
	switch {
	case finished(m.status.JobDeploymentStatus):
		m.conditions().Set(rayv1.ConditionRestored, true, rayv1.ConditionRestored, fmt.Sprintf(
			"this is a copy of a RayJob that had ended, so it has that result. To run it again, create it without the annotation %s.", rayv1.AnnotationRecord))
	case m.suspendWanted() && m.status.RayClusterName != "":
		m.suspend()
	default:
		m.begin()
	}
}

// orphanOf reports whether a child has no owner, and was made for a job of this name.
func orphanOf(job *rayv1.RayJob, child client.Object) bool {
	labels := child.GetLabels()
	return children.Ownerless(child) && labels[rayv1.LabelOriginKind] == kindRayJob && labels[rayv1.LabelOriginName] == job.Name
}

// earlierAttempt returns the attempt that a restored job's cluster had before the backup, or nil.
func (f *facts) earlierAttempt() *attempt {
	a := storedAttempt(f.job)
	if !f.restored || a == nil || a.Job == f.job.UID || a.Cluster != f.job.Status.RayClusterName {
		return nil
	}
	return a
}

// headSurvived reports whether a restored job still has the very head that it had, as when it was
// deleted with --cascade=orphan.
func (f *facts) headSurvived() bool {
	a := f.earlierAttempt()
	return a != nil && f.head != nil && a.HeadUID == f.head.UID
}

// settleSubmitter decides on a submitter that was restored too. Unless it has run all along, it is
// bound to a head that is gone, or would submit a second time.
func (m *machine) settleSubmitter() {
	switch state := m.job.Status.JobDeploymentStatus; {
	case m.submitter.orphan == nil || state == "" || m.job.DeletionTimestamp != nil:
	case m.headSurvived() && !finished(state), jobEnd(m.submitter.orphan) != nil && finished(state):
		m.adoptSubmitter = true
	case state != rayv1.JobDeploymentInitializing || m.head != nil:
		m.removeOrphan = true
	}
}

// staleSidecar reports whether the head is a restored Pod whose sidecar was told to submit to the head before it.
func (f *facts) staleSidecar() bool {
	return f.restored && f.attempt == nil && f.mode() == rayv1.SidecarMode && f.head != nil &&
		f.head.Annotations[rayv1.AnnotationSubmit] != "" && !f.headSurvived()
}

// diedBeforeRestore reports whether Ray knows the job only from Redis: its driver went with the earlier head.
func (f *facts) diedBeforeRestore() bool {
	a := f.earlierAttempt()
	return a != nil && !f.headSurvived() && a.Session == f.word.session && f.word.job != nil && !ended(rayv1.JobStatus(f.word.job.Status))
}
