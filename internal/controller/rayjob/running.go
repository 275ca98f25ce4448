package rayjob

import (
	"cmp"
	"fmt"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// running follows Ray's word. Everything else counts only where Ray has none.
func (m *machine) running() {
	m.keepService = m.cluster != nil && sharedCluster(m.job) == ""
	m.takeWord()
	switch {
	case m.status.Reason != "":
		m.windDown()
	case ended(m.status.JobStatus):
		m.conclude()
	case m.lost() != "":
		m.concludeWithoutHead()
	case m.interrupted():
	case m.head == nil || m.head.Status.PodIP == "":
		m.because(rayv1.ReasonStarting, "waiting for the head of RayCluster "+m.cluster.Name, "")
	case m.word == nil:
	case m.word.silence != "":
		m.endureSilence()
	case m.attempt == nil:
		m.takeHead(!m.neverSubmitted())
	case m.word.job == nil:
		m.unknownToRay()
	case m.status.JobStatus == rayv1.JobPending:
		m.because(rayv1.ReasonJobPending, "Ray has the job, and its driver has not started: "+diagnose.Summary(m.status.Message), "")
		m.explainDemand()
	default:
		m.because(rayv1.ReasonJobRunning, "the job is running", "")
		m.explainDemand()
	}
}

// takeWord copies what Ray says into status. A verdict of the operator's keeps its message.
func (m *machine) takeWord() {
	if m.word == nil {
		return
	}
	s, job := m.status, m.word.job
	if !finished(s.JobDeploymentStatus) {
		s.JobStatusCheckFailureStartTime = stamp(m.word.silentSince)
	}
	if job == nil || m.otherSession() || (givenUp(s) && !ended(rayv1.JobStatus(job.Status))) {
		return
	}
	if s.Reason == "" {
		s.Message = diagnose.Abridge(m.sharedSecrets().Text(job.Message))
	}
	s.JobStatus, s.RayJobInfo.StartTime = rayv1.JobStatus(job.Status), stamp(job.Start)
	if ended(s.JobStatus) {
		s.RayJobInfo.EndTime = cmp.Or(stamp(job.End), s.RayJobInfo.EndTime, stamp(m.now))
	}
}

func (f *facts) otherSession() bool {
	return f.attempt != nil && f.word != nil && f.word.heard && f.word.session != f.attempt.Session
}

// lost says how the attempt lost its head, or returns "".
func (f *facts) lost() string {
	switch {
	case f.cluster == nil:
		return fmt.Sprintf("its RayCluster %s was deleted", f.job.Status.RayClusterName)
	case f.attempt == nil && f.headGoneForGood():
		return "its head Pod is gone"
	case f.attempt == nil:
		return ""
	case f.attempt.lostHead(f.head) != "":
		return f.attempt.lostHead(f.head)
	case f.otherSession():
		return fmt.Sprintf("Ray restarted in its head Pod %s", f.attempt.Head)
	}
	return ""
}

// concludeWithoutHead believes our own submitter, which saw the job end while we did not look.
func (m *machine) concludeWithoutHead() {
	if s := m.submitter; s.ended && !s.failed && !s.custom && m.attempt != nil && !m.attempt.Adopted {
		m.status.JobStatus, m.status.Message = rayv1.JobSucceeded, "The submitter saw the job end without failure. Its head has gone since."
		m.complete()
		return
	}
	m.fail(rayv1.ReasonAppFailed, "the job was lost: "+m.lost())
}

// interrupted handles suspension and the deadline. Both wait for one more answer, or one failed
// call, since the job may have ended already.
func (m *machine) interrupted() bool {
	late := m.reached(m.deadline(m.job.Spec.ActiveDeadlineSeconds))
	switch {
	case !late && !m.suspendWanted():
		return false
	case m.word == nil && m.asksRay():
	case late:
		m.failLate()
	default:
		m.suspend()
	}
	return true
}

func (m *machine) failLate() {
	m.fail(rayv1.ReasonDeadline, fmt.Sprintf("activeDeadlineSeconds (%d) passed", *m.job.Spec.ActiveDeadlineSeconds))
}

// endureSilence counts from this process's own first failed call: while the operator was away, the
// dashboard may have been well.
func (m *machine) endureSilence() {
	m.awaitDashboard()
	lostNode := diagnose.Unreachable(m.head)
	if lostNode {
		m.cause = diagnose.Pod(m.head)
		m.cause.Message = "head: " + m.cause.Message
	}
	switch {
	case !m.reached(m.word.silentSince.Add(m.StatusTimeout)):
	case lostNode:
		m.fail(rayv1.ReasonAppFailed, "the job was lost: "+m.cause.Message)
	default:
		m.fail(rayv1.ReasonStatusTimeout, fmt.Sprintf("for %s, %s", m.StatusTimeout, m.cause.Message))
	}
}

func (m *machine) unknownToRay() {
	s, mode := m.submitter, m.mode()
	switch {
	case m.word.knew || m.status.JobStatus != "":
		m.fail(rayv1.ReasonAppFailed, fmt.Sprintf("Ray no longer knows the job %q: it was deleted through the Jobs API, or the head lost its state", m.status.JobID))
	case m.word.rejected != "":
		m.fail(rayv1.ReasonSubmissionFailed, "Ray rejected the job: "+diagnose.Abridge(m.word.rejected))
	case s.failed:
		m.fail(rayv1.ReasonSubmissionFailed, "the submitter failed before Ray had the job: "+s.account)
	case s.ended:
		m.fail(rayv1.ReasonAppFailed, fmt.Sprintf("the submitter ended, but Ray does not know the job %q; a command of your own must submit it as $RAY_JOB_SUBMISSION_ID", m.status.JobID))
	case mode == rayv1.InteractiveMode:
		m.because(rayv1.ReasonAwaitingSubmission, fmt.Sprintf("Ray does not know the job %q yet", m.status.JobID), "Submit it under that id.")
	case m.attempt.Adopted && !s.exists && mode != rayv1.SidecarMode:
		m.fail(rayv1.ReasonSubmissionFailed, "the attempt was found under way, and Ray does not know its job. It may have run on an earlier head, so it is not submitted again")
	case m.invalid != nil:
		m.cause = *m.invalid
	case s.trouble != nil:
		m.cause = *s.trouble
	default:
		m.launch = !m.launched()
		m.because(rayv1.ReasonAwaitingSubmission, "waiting for the submitter", "")
	}
}

// conclude ends an attempt that has ended in Ray.
func (m *machine) conclude() {
	s := m.status
	s.RayJobInfo.EndTime = cmp.Or(s.RayJobInfo.EndTime, stamp(m.now))
	end, deadline := s.RayJobInfo.EndTime.Time, m.deadline(m.job.Spec.ActiveDeadlineSeconds)
	switch {
	case !deadline.IsZero() && end.After(deadline.Add(time.Second)):
		m.failLate()
	case s.JobStatus == rayv1.JobFailed && m.word == nil && m.asksRay():
		// The exit code and the log are on their way.
	case s.JobStatus == rayv1.JobFailed:
		m.fail(rayv1.ReasonAppFailed, s.Message)
	case m.awaitSubmitter(end):
	default:
		m.complete()
		if m.submitter.exists && !m.submitter.ended && !m.now.Before(end.Add(m.SubmitterGrace)) {
			s.Reason = rayv1.ReasonSubmitterOverdue
		}
	}
}
