package rayjob

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// An attempt fails in two steps. The verdict and its evidence are stored first, in status.reason.
// The state changes once nothing of the attempt runs any more, since scripts and Kueue read it so.

const (
	// lossNotice is how long a kubelet is given to report a worker whose end has failed the job.
	lossNotice = 3 * time.Second
	// nodeNotice is the same for a lost node, which the control plane notices later than Ray does.
	nodeNotice = time.Minute
	// lossRelevance is how long before a failure the loss of a Pod is worth a mention.
	lossRelevance = 10 * time.Minute
)

// fail gives the verdict on an attempt, and keeps its evidence.
func (m *machine) fail(reason, message string) {
	s, secrets := m.status, redact.Of(m.job, m.cluster)
	s.Reason, s.Message = reason, cmp.Or(secrets.Text(message), "Ray gives no reason")
	s.LastFailure = &rayv1.JobFailure{JobID: s.JobID, Reason: reason, Message: s.Message}
	if m.word != nil && m.word.job != nil && m.attempt != nil && !m.otherSession() {
		s.LastFailure.ExitCode = m.word.job.ExitCode
		s.LastFailure.LogTail = ray.LastLines(secrets.Text(m.word.tail), tailBytes)
	}
	m.windDown()
}

// windDown ends an attempt that has its verdict. Every wait in it is bounded.
func (m *machine) windDown() {
	s, since := m.status, m.verdictTime()
	underWay := s.JobDeploymentStatus == rayv1.JobDeploymentRunning
	if underWay && m.stillToStop(since) && !m.reached(since.Add(stopPatience)) {
		m.because(rayv1.ReasonStopping, s.Message+": stopping the job in Ray", "")
		return
	}
	if s.JobStatus != "" && !ended(s.JobStatus) {
		s.JobStatus = rayv1.JobFailed
	}
	m.noteLoss()
	if underWay && (m.awaitSubmitter(since) || m.awaitLoss()) {
		return
	}
	m.conditions().Show(rayv1.ConditionFailureTarget, true, nil)
	s.Failed = new(ptr.Deref(s.Failed, 0) + 1)
	if m.retries(*s.Failed) {
		s.JobDeploymentStatus = rayv1.JobDeploymentRetrying
		m.awaitTeardown()
		return
	}
	s.JobDeploymentStatus, s.EndTime = rayv1.JobDeploymentFailed, stamp(m.now)
}

// verdictTime returns since when the attempt has been failing, and records it if that is now.
func (m *machine) verdictTime() time.Time {
	reason := m.status.Reason
	if !diagnose.ValidReason(reason) {
		reason = rayv1.ReasonAppFailed
	}
	m.conditions().Set(rayv1.ConditionFailureTarget, true, reason, failureSummary(m.status))
	return meta.FindStatusCondition(m.status.Conditions, rayv1.ConditionFailureTarget).LastTransitionTime.Time
}

// retries reports whether another attempt follows so many failures, the present verdict's included.
// A job on a shared cluster has one attempt, whatever a later edit of backoffLimit says.
func (m *machine) retries(failures int32) bool {
	final := m.status.Reason == rayv1.ReasonDeadline || m.status.Reason == rayv1.ReasonStatusTimeout || sharedCluster(m.job) != ""
	return !final && failures <= ptr.Deref(m.job.Spec.BackoffLimit, 0)
}

// stillToStop reports whether a job that has passed its deadline may yet run in Ray.
func (m *machine) stillToStop(since time.Time) bool {
	switch w := m.word; {
	case m.status.Reason != rayv1.ReasonDeadline || ended(m.status.JobStatus) || m.attempt == nil || m.lost() != "":
		return false
	case w == nil || w.silence != "":
		return true
	case w.job == nil:
		// Ray does not have the job, but a submitter may be about to bring it.
		m.removeSubmitter = m.submitter.job != nil && !m.submitter.ended
		return m.mode() == rayv1.K8sJobMode && !w.knew && !m.submitter.ended && !m.reached(since.Add(submitterExit))
	default:
		// Ray holds the request to stop a job that waits for resources, and the job stays PENDING.
		return !w.stopped || m.status.JobStatus != rayv1.JobPending
	}
}

// givenUp reports whether jobStatus is FAILED by the operator's word, not Ray's.
func givenUp(status *rayv1.RayJobStatus) bool {
	return status.JobStatus == rayv1.JobFailed && status.RayJobInfo.EndTime == nil
}

func endedInRay(status *rayv1.RayJobStatus) bool { return ended(status.JobStatus) && !givenUp(status) }

// overdueInRay reports whether a job has passed its deadline, and Ray has yet to say that it has ended.
func overdueInRay(status *rayv1.RayJobStatus) bool {
	if status.JobDeploymentStatus == rayv1.JobDeploymentRunning {
		return status.Reason == rayv1.ReasonDeadline && !endedInRay(status)
	}
	return status.Reason == rayv1.ReasonDeadline && givenUp(status)
}

// awaitLoss gives a worker's kubelet a moment: Ray may fail the job before the Pod shows why.
func (m *machine) awaitLoss() bool {
	s := m.status
	if s.Reason != rayv1.ReasonAppFailed || !endedInRay(s) || s.LastFailure == nil || s.LastFailure.PodLoss != "" ||
		m.cluster == nil || m.cluster.Status.DesiredWorkerReplicas == 0 || m.reached(s.RayJobInfo.EndTime.Add(lossNotice)) {
		return false
	}
	m.because(rayv1.ReasonEnding, "the job has failed in Ray; looking for a lost worker", "")
	return true
}

// noteLoss adds to a failure the Pod that its cluster lost around that time. Ray's own message gives
// only the driver's exit code.
func (m *machine) noteLoss() {
	s := m.status
	if m.cluster == nil || s.Reason != rayv1.ReasonAppFailed || s.LastFailure == nil || s.LastFailure.PodLoss != "" || s.StartTime == nil {
		return
	}
	loss := meta.FindStatusCondition(m.cluster.Status.Conditions, rayv1.ConditionLastPodLoss)
	if loss == nil || (m.head != nil && (m.lost() != "" || diagnose.Unreachable(m.head))) {
		return // If the head is what was lost, the verdict says so.
	}
	at, end, notice := loss.LastTransitionTime.Time, cmp.Or(s.RayJobInfo.EndTime, s.EndTime, stamp(m.now)).Time, lossNotice
	if loss.Reason == rayv1.ReasonNodeUnreachable {
		notice = nodeNotice
	}
	if at.Before(cmp.Or(s.RayJobInfo.StartTime, s.StartTime).Time) || at.Before(end.Add(-lossRelevance)) || at.After(end.Add(notice)) {
		return
	}
	s.LastFailure.PodLoss = loss.Message
	s.Message += "\n" + lossLead + loss.Message
}

const lossLead = "Its cluster lost a Pod around that time: "

// failureSummary is the failure on one short line, with no full stop: `kubectl get` shows it.
func failureSummary(status *rayv1.RayJobStatus) string {
	failure := status.LastFailure
	if failure == nil || failure.Reason != status.Reason {
		return diagnose.Summary(status.Message)
	}
	summary := diagnose.Summary(failure.Message)
	if failure.PodLoss != "" {
		return summary + ". " + lossLead + diagnose.Quote(failure.PodLoss)
	}
	if exception := diagnose.Exception(failure.LogTail); exception != "" && !strings.Contains(summary, exception) {
		summary += ": " + exception
	}
	return summary
}
