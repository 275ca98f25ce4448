package rayjob

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// An attempt fails in two steps. The failure is recorded first, in status.reason and lastFailure.
// The state changes once nothing of the attempt runs any more, since scripts and Kueue read it so.

const (
	// podLossDelay is how long a kubelet is given to report a worker whose end has failed the job.
	podLossDelay = 3 * time.Second
	// nodeLossDelay is the same for a lost node, which the control plane notices later than Ray does.
	nodeLossDelay = time.Minute
	// podLossWindow is how long before a failure the loss of a Pod is worth a mention.
	podLossWindow = 10 * time.Minute

	podLossPrefix = "Its cluster lost a Pod around that time: "
)

// fail records why the attempt has failed, with its exit code and the end of its log.
func (p *planner) fail(reason, message string) {
	s, secrets := p.status, redact.Of(p.job, p.cluster)
	s.Reason = reason
	s.Message = cmp.Or(secrets.Text(message), "Ray gives no reason")
	s.LastFailure = &rayv1.JobFailure{JobID: s.JobID, Reason: reason, Message: s.Message}
	if p.reply != nil && p.reply.job != nil && p.attempt != nil && !p.otherSession() {
		s.LastFailure.ExitCode = p.reply.job.ExitCode
		s.LastFailure.LogTail = ray.LastLines(secrets.Text(p.reply.tail), tailBytes)
	}
	p.finishFailing()
}

// finishFailing ends an attempt whose failure is recorded. Every wait in it is bounded.
func (p *planner) finishFailing() {
	s := p.status
	since := p.markFailing()
	running := s.JobDeploymentStatus == rayv1.JobDeploymentRunning
	if running && p.awaitStop(since) && !p.reached(since.Add(stopTimeout)) {
		p.setCause(rayv1.ReasonStopping, s.Message+": stopping the job in Ray")
		return
	}
	if s.JobStatus != "" && !terminal(s.JobStatus) {
		s.JobStatus = rayv1.JobFailed
	}
	p.notePodLoss()
	if running && (p.awaitSubmitter(since) || p.awaitPodLoss()) {
		return
	}
	p.conditions().Show(rayv1.ConditionFailureTarget, true, nil)
	retry := p.willRetry()
	s.Failed = new(ptr.Deref(s.Failed, 0) + 1)
	if retry {
		s.JobDeploymentStatus = rayv1.JobDeploymentRetrying
		p.awaitTeardown()
		return
	}
	s.JobDeploymentStatus = rayv1.JobDeploymentFailed
	s.EndTime = stamp(p.now)
}

// markFailing sets the condition FailureTarget, and returns since when it has been set.
func (p *planner) markFailing() time.Time {
	p.conditions().Set(rayv1.ConditionFailureTarget, true, failureReason(p.status), failureSummary(p.status))
	return meta.FindStatusCondition(p.status.Conditions, rayv1.ConditionFailureTarget).LastTransitionTime.Time
}

// willRetry reports whether another attempt follows a failure that status.failed does not count yet.
func (p *planner) willRetry() bool {
	if p.status.Reason == rayv1.ReasonDeadline || p.status.Reason == rayv1.ReasonStatusTimeout || p.stopWanted() {
		return false
	}
	return ptr.Deref(p.status.Failed, 0) < ptr.Deref(p.job.Spec.BackoffLimit, 0)
}

// awaitStop reports whether a job that has passed its deadline may yet run in Ray.
func (p *planner) awaitStop(since time.Time) bool {
	switch {
	case p.status.Reason != rayv1.ReasonDeadline || terminal(p.status.JobStatus) || p.attempt == nil || p.headLost():
		return false
	case p.reply == nil || p.reply.failing():
		return true
	case p.reply.job == nil:
		// Ray does not have the job, but a submitter may be about to bring it.
		p.removeSubmitter = p.submitter.job != nil && !p.submitter.ended
		mayBring := p.mode() == rayv1.K8sJobMode && !p.reply.everKnown && !p.submitter.ended
		return mayBring && !p.reached(since.Add(submitterExitTimeout))
	default:
		// Ray holds the request to stop a job that waits for resources, and the job stays PENDING.
		return !p.reply.stopSent || p.status.JobStatus != rayv1.JobPending
	}
}

// lacksPodLoss reports whether a lost Pod could explain the failure, and none is named yet.
func (p *planner) lacksPodLoss() bool {
	s := p.status
	return p.cluster != nil && s.Reason == rayv1.ReasonAppFailed && s.LastFailure != nil && s.LastFailure.PodLoss == ""
}

// awaitPodLoss reports whether to wait for a worker's kubelet: Ray may fail the job before the Pod shows why.
func (p *planner) awaitPodLoss() bool {
	if !p.lacksPodLoss() || !endedInRay(p.status) || p.cluster.Status.DesiredWorkerReplicas == 0 {
		return false
	}
	if p.reached(p.status.RayJobInfo.EndTime.Add(podLossDelay)) {
		return false
	}
	p.setCause(rayv1.ReasonEnding, "the job has failed in Ray; looking for a lost worker")
	return true
}

// notePodLoss adds to a failure the Pod that its cluster lost around that time. Ray's own message
// gives only the driver's exit code.
func (p *planner) notePodLoss() {
	s := p.status
	if !p.lacksPodLoss() || s.StartTime == nil {
		return
	}
	if p.head != nil && (p.headLost() || diagnose.Unreachable(p.head)) {
		return // The failure names the head already.
	}
	loss := meta.FindStatusCondition(p.cluster.Status.Conditions, rayv1.ConditionLastPodLoss)
	if loss == nil {
		return
	}
	delay := podLossDelay
	if loss.Reason == rayv1.ReasonNodeUnreachable {
		delay = nodeLossDelay
	}
	start := cmp.Or(s.RayJobInfo.StartTime, s.StartTime).Time
	end := cmp.Or(s.RayJobInfo.EndTime, s.EndTime, stamp(p.now)).Time
	if at := loss.LastTransitionTime.Time; at.Before(start) || at.Before(end.Add(-podLossWindow)) || at.After(end.Add(delay)) {
		return
	}
	s.LastFailure.PodLoss = loss.Message
	s.Message += "\n" + podLossPrefix + loss.Message
}
