package rayjob

import (
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	// stopPatience is how long a deletion or a deadline waits for Ray to stop the job.
	stopPatience = 10 * time.Second
	// submitterExit is how long a deleted submitter is given to go. Until then it could still submit.
	submitterExit = 10 * time.Second
)

func (m *machine) complete() {
	if m.status.JobStatus == rayv1.JobSucceeded {
		m.status.Succeeded = new(ptr.Deref(m.status.Succeeded, 0) + 1)
	}
	m.status.JobDeploymentStatus, m.status.EndTime = rayv1.JobDeploymentComplete, stamp(m.now)
}

// suspendWanted leaves out a job on a shared cluster. Validation refuses that, and no teardown would stop it.
func (f *facts) suspendWanted() bool { return f.job.Spec.Suspend && sharedCluster(f.job) == "" }

func (m *machine) suspend() {
	m.status.JobDeploymentStatus = rayv1.JobDeploymentSuspending
	m.awaitTeardown()
}

func (m *machine) awaitTeardown() {
	if m.status.JobDeploymentStatus == rayv1.JobDeploymentSuspending {
		m.because(rayv1.ReasonSuspending, "the job is being suspended: waiting for its cluster and submitter to go", "")
		return
	}
	m.because(rayv1.ReasonRetrying, fmt.Sprintf("attempt %d failed, and the next starts once its cluster and submitter are gone: %s",
		ptr.Deref(m.status.Failed, 0), failureSummary(m.status)), "")
}

// clearing removes what an attempt made, and then forgets it. Only the counts and the last failure stay.
func (m *machine) clearing() {
	m.removeCluster, m.removeSubmitter = m.ownedCluster, m.submitter.job != nil
	if m.removeCluster || m.removeSubmitter || m.oldHead != nil {
		m.awaitTeardown()
		m.explainOldHead()
		return
	}
	old := m.status
	m.status = &rayv1.RayJobStatus{
		Conditions: old.Conditions, StartTime: old.StartTime, Succeeded: old.Succeeded, Failed: old.Failed, LastFailure: old.LastFailure,
	}
	m.attempt = nil
	m.begin()
}

// explainOldHead says what the user must do about a head that does not go, as on a lost node.
func (m *machine) explainOldHead() {
	if m.oldHead != nil && m.reached(diagnose.OverdueAt(m.oldHead)) {
		m.cause = diagnose.Lingering(m.oldHead)
		m.cause.Message = "the next attempt would write to the same Redis or volume as the last one's head: " + m.cause.Message
	}
}

// deleting stops the job in Ray, if that can be done, before the RayJob goes.
func (m *machine) deleting() {
	m.because(rayv1.ReasonStopping, "the RayJob is being deleted: stopping its job in Ray", "")
	m.removeSubmitter = m.submitter.job != nil
	switch w := m.word; {
	case !m.asksRay() || m.otherSession():
		m.letItGo = true
	case w == nil:
	case w.silence != "":
		m.letItGo = m.reached(w.silentSince.Add(stopPatience))
	case m.attempt == nil:
		m.takeHead(true) // Only a job that is tied to its head is stopped.
	case w.job == nil && !w.knew && m.status.JobStatus == "" && m.mode() == rayv1.K8sJobMode:
		m.letItGo = m.reached(m.job.DeletionTimestamp.Add(submitterExit))
	default:
		m.letItGo = true
	}
}
