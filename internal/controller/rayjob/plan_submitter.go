package rayjob

import (
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// dismissTimeout is how long a submitter is given to end once its attempt has been given up.
const dismissTimeout = 30 * time.Second

// awaitSubmitter reports whether the end of an attempt has to wait for its submitter. A submitter
// whose job has ended in Ray copies the rest of the log. One that has lost its job is told to end,
// which keeps the log that it has.
func (p *planner) awaitSubmitter(since time.Time) bool {
	s := p.submitter
	var until time.Time
	switch {
	case !s.active() || s.unreachable:
		return false
	case endedInRay(p.status) && (s.custom || !p.headLost()):
		until = p.status.RayJobInfo.EndTime.Add(p.settings.SubmitterGrace)
	case p.mustRemoveSubmitter(), p.status.Reason != "" && p.willRetry():
		return false // It is about to be deleted.
	default:
		resultIsStored := p.job.Status.Reason != "" || terminal(p.job.Status.JobStatus)
		p.dismissSubmitter = resultIsStored && !s.custom
		if s.noPods {
			return false
		}
		until = since.Add(dismissTimeout)
	}
	if p.reached(until) {
		return false
	}
	result := "the job has ended in Ray"
	if p.status.Reason != "" {
		result = "the attempt has failed (" + failureSummary(p.status) + ")"
	}
	p.setCause(rayv1.ReasonEnding, result+"; waiting for the submitter to end")
	return true
}

// mustRemoveSubmitter reports whether the submitter of an attempt that is over could still submit.
func (p *planner) mustRemoveSubmitter() bool {
	if p.submitter.job == nil || p.submitter.ended || p.settledByKubeRay() {
		return false
	}
	// KubeRay's submitter is bound to no head, and would give a lost job to the next.
	lost := p.status.Reason == rayv1.ReasonAppFailed && !endedInRay(p.status)
	stopped := p.status.JobStatus == rayv1.JobStopped && endedByOperator(p.status)
	return p.status.JobStatus == "" || stopped || (lost && p.attempt != nil && p.attempt.Adopted)
}

// cleanUpSubmitter plans for the submitter of a job that has finished.
func (p *planner) cleanUpSubmitter() {
	s := p.submitter
	p.removeSubmitter = p.mustRemoveSubmitter()
	p.retireSubmitter = s.job != nil && s.ended
	ours := !s.custom && p.inherited == nil
	p.dismissSubmitter = ours && s.active() && !p.removeSubmitter && (endedByOperator(p.status) || p.headLost())
}
