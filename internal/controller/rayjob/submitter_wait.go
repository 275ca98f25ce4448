package rayjob

import (
	"time"

	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// dismissPatience is how long a submitter is given to end once its attempt has been given up.
const dismissPatience = 30 * time.Second

// awaitSubmitter reports whether the end of an attempt has to wait for its submitter. A submitter
// whose job has ended in Ray copies the rest of the log. One that has lost its job is told to end,
// which keeps the log that it has.
func (m *machine) awaitSubmitter(since time.Time) bool {
	s, stranded := m.submitter, !endedInRay(m.status) || m.lost() != ""
	var until time.Time
	switch {
	case !s.exists || s.ended || s.unreachable:
		return false
	case !stranded, s.custom && endedInRay(m.status):
		until = m.status.RayJobInfo.EndTime.Add(m.SubmitterGrace)
	case m.mustRemoveSubmitter(), m.status.Reason != "" && m.retries(ptr.Deref(m.status.Failed, 0)+1):
		return false
	default:
		resultIsStored := m.job.Status.Reason != "" || ended(m.job.Status.JobStatus)
		m.dismissSubmitter, until = resultIsStored && !s.custom, since.Add(dismissPatience)
		if s.idle {
			return false
		}
	}
	if m.reached(until) {
		return false
	}
	what := "the job has ended in Ray"
	if m.status.Reason != "" {
		what = "the attempt has failed (" + failureSummary(m.status) + ")"
	}
	m.because(rayv1.ReasonEnding, what+"; waiting for the submitter to end", "")
	return true
}

// mustRemoveSubmitter reports whether the submitter of an attempt that is over could still submit.
// KubeRay's is tied to no head, and would give a lost job to the next.
func (m *machine) mustRemoveSubmitter() bool {
	lost := m.attempt != nil && m.attempt.Adopted && m.status.Reason == rayv1.ReasonAppFailed && !endedInRay(m.status)
	return m.submitter.job != nil && !m.submitter.ended && (m.status.JobStatus == "" || lost) && !m.settledByKubeRay()
}
