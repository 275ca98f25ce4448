package rayjob

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const jobLost = "the job was lost: "

// running goes by what Ray says of the job. The submitter and the Pods count only where Ray says nothing.
func (p *planner) running() {
	p.keepService = p.cluster != nil && sharedCluster(p.job) == ""
	p.copyReply()
	switch {
	case p.status.Reason != "":
		p.finishFailing()
	case terminal(p.status.JobStatus):
		p.finishFromRay()
	case p.headLost():
		p.finishWithoutHead()
	case p.interrupt():
	case p.head == nil || p.head.Status.PodIP == "":
		p.setCause(rayv1.ReasonStarting, "waiting for the head of RayCluster "+p.cluster.Name)
	case p.reply == nil:
		// The follower wakes the job when it has a reply.
	case p.reply.failing():
		p.dashboardFailing()
	case p.attempt == nil:
		p.bindHead(!p.neverSubmitted())
	case p.stopWanted():
		p.stopping()
	case p.reply.job == nil:
		p.unknownToRay()
	case p.status.JobStatus == rayv1.JobPending:
		p.setCause(rayv1.ReasonJobPending, "Ray has the job, and its driver has not started: "+diagnose.Summary(p.status.Message))
		p.cause = withDemand(p.cause, p.job, p.cluster)
	default:
		p.setCause(rayv1.ReasonJobRunning, "the job is running")
		p.cause = withDemand(p.cause, p.job, p.cluster)
	}
}

// copyReply copies what Ray says into the status. A failure that is recorded keeps its message.
func (p *planner) copyReply() {
	if p.reply == nil {
		return
	}
	s, job := p.status, p.reply.job
	if !rayspec.JobFinished(s.JobDeploymentStatus) {
		s.JobStatusCheckFailureStartTime = stamp(p.reply.failingSince)
	}
	if job == nil || p.otherSession() || (failedByOperator(s) && !terminal(p.reply.jobStatus())) {
		return
	}
	if s.Reason == "" {
		s.Message = diagnose.Abridge(p.sharedSecrets().Text(job.Message))
	}
	s.JobStatus = p.reply.jobStatus()
	s.RayJobInfo.StartTime = stamp(job.Start)
	if terminal(s.JobStatus) {
		s.RayJobInfo.EndTime = cmp.Or(stamp(job.End), s.RayJobInfo.EndTime, stamp(p.now))
	}
}

// sharedSecrets removes the secrets of a shared cluster's spec, which Ray may quote. Those of the
// RayJob itself are removed when its status is stored.
func (o *observation) sharedSecrets() *redact.Scrubber {
	if sharedCluster(o.job) == "" {
		return nil
	}
	return redact.Of(o.cluster)
}

// interrupt applies suspension and the deadline, and reports whether one is due. Both wait for one
// more reply, or one failed call, since the job may have ended already.
func (p *planner) interrupt() bool {
	late := p.reached(p.deadline(p.job.Spec.ActiveDeadlineSeconds))
	// On a cluster that stays, the job has to be stopped, and only a bound attempt can do that.
	suspend := p.suspendWanted() && (p.ownedCluster || p.attempt != nil)
	switch {
	case !late && !suspend:
		return false
	case p.reply == nil && p.asksRay():
	case late:
		p.failLate()
	default:
		p.suspend()
	}
	return true
}

func (p *planner) failLate() {
	p.fail(rayv1.ReasonDeadline, fmt.Sprintf("activeDeadlineSeconds (%d) passed", *p.job.Spec.ActiveDeadlineSeconds))
}

// dashboardFailing counts the timeout from this process's own first failed call: while the operator
// was away, the dashboard may have been well.
func (p *planner) dashboardFailing() {
	p.awaitDashboard()
	nodeLost := diagnose.Unreachable(p.head)
	if nodeLost {
		p.cause = diagnose.Pod(p.head).About("head")
	}
	if !p.reached(p.reply.failingSince.Add(p.settings.StatusTimeout)) {
		return
	}
	if nodeLost {
		p.fail(rayv1.ReasonAppFailed, jobLost+p.cause.Message)
	} else {
		p.fail(rayv1.ReasonStatusTimeout, fmt.Sprintf("for %s, %s", p.settings.StatusTimeout, p.cause.Message))
	}
}

func (p *planner) unknownToRay() {
	const (
		forgotten    = "Ray no longer knows the job %q: it was deleted through the Jobs API, or the head lost its state"
		notSubmitted = "the submitter ended, but Ray does not know the job %q; " +
			"a command of your own must submit it as $RAY_JOB_SUBMISSION_ID"
		mayHaveRun = "the attempt was found under way, and Ray does not know its job. " +
			"It may have run on an earlier head, so it is not submitted again"
	)
	switch s, id := p.submitter, p.status.JobID; {
	case p.reply.everKnown || p.status.JobStatus != "":
		p.fail(rayv1.ReasonAppFailed, fmt.Sprintf(forgotten, id))
	case p.reply.rejection != "":
		p.fail(rayv1.ReasonSubmissionFailed, "Ray rejected the job: "+diagnose.Abridge(p.reply.rejection))
	case s.failed:
		p.fail(rayv1.ReasonSubmissionFailed, "the submitter failed before Ray had the job: "+s.exit)
	case s.ended:
		p.fail(rayv1.ReasonAppFailed, fmt.Sprintf(notSubmitted, id))
	case p.mode() == rayv1.InteractiveMode:
		p.setCause(rayv1.ReasonAwaitingSubmission, fmt.Sprintf("Ray does not know the job %q yet", id))
		p.cause.Fix = "Submit it under that id."
	case p.attempt.Adopted && !s.launched && p.mode() != rayv1.SidecarMode:
		p.fail(rayv1.ReasonSubmissionFailed, mayHaveRun)
	case p.invalid():
		p.cause = *p.verdict.Refusal
	case s.delay != nil:
		p.cause = *s.delay
	default:
		p.launchSubmitter = !p.freeToSubmit()
		p.setCause(rayv1.ReasonAwaitingSubmission, awaitingSubmitter)
	}
}

// finishFromRay ends an attempt whose job has ended in Ray.
func (p *planner) finishFromRay() {
	s := p.status
	s.RayJobInfo.EndTime = cmp.Or(s.RayJobInfo.EndTime, stamp(p.now))
	end := s.RayJobInfo.EndTime.Time
	deadline := p.deadline(p.job.Spec.ActiveDeadlineSeconds)
	switch {
	case !deadline.IsZero() && end.After(deadline.Add(time.Second)):
		p.failLate()
	case s.JobStatus == rayv1.JobFailed && p.reply == nil && p.asksRay():
		// The exit code and the log come with the next reply.
	case s.JobStatus == rayv1.JobFailed:
		p.fail(rayv1.ReasonAppFailed, s.Message)
	case p.awaitSubmitter(end):
	default:
		p.complete()
		if p.submitter.active() && !p.now.Before(end.Add(p.settings.SubmitterGrace)) {
			s.Reason = rayv1.ReasonSubmitterOverdue
		}
	}
}

// finishWithoutHead fails the attempt, unless our own submitter saw the job end before the head went.
func (p *planner) finishWithoutHead() {
	ourSubmitter := p.attempt != nil && !p.attempt.Adopted && !p.submitter.custom
	if !ourSubmitter || !p.submitter.ended || p.submitter.failed {
		p.fail(rayv1.ReasonAppFailed, jobLost+p.headLoss())
		return
	}
	p.status.JobStatus = rayv1.JobSucceeded
	p.status.Message = "The submitter saw the job end without failure. Its head has gone since."
	p.complete()
}

func (p *planner) complete() {
	if p.status.JobStatus == rayv1.JobSucceeded {
		p.status.Succeeded = new(ptr.Deref(p.status.Succeeded, 0) + 1)
	}
	p.status.JobDeploymentStatus = rayv1.JobDeploymentComplete
	p.status.EndTime = stamp(p.now)
}
