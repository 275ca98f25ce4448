package rayjob

import (
	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// stop ends a RayJob that somebody has stopped, once nothing of it can run.
func (p *planner) stop() {
	s := p.status
	s.JobStatus, s.Reason, s.Message = rayv1.JobStopped, "", "The job was stopped by the annotation "+rayv1.AnnotationStop+"."
	p.complete()
}

// stopping is for a Running job that somebody has stopped. The follower tells Ray, and a job whose driver runs then
// ends like any other. This ends one that is pending, or has not reached Ray.
func (p *planner) stopping() {
	p.setCause(rayv1.ReasonStopping, "stopping the job in Ray")
	if p.mayRunInRay() {
		return
	}
	p.removeSubmitter = p.submitter.job != nil && !p.submitter.ended
	if !p.removeSubmitter {
		p.stop()
	}
}

// mayRunInRay reads the answer of a follower that is stopping the job, and reports whether to wait for another.
func (p *planner) mayRunInRay() bool {
	switch status := p.reply.jobStatus(); {
	case p.reply.job != nil:
		// Ray holds the request to stop a job that waits for resources, and the job stays PENDING.
		return !terminal(status) && (!p.reply.stopSent || status != rayv1.JobPending)
	case p.reply.everKnown || p.status.JobStatus != "":
		return false
	default:
		// A submission may be on its way.
		p.removeSubmitter = p.submitter.job != nil && !p.submitter.ended
		return !p.reached(p.reply.since.Add(submitterExitTimeout))
	}
}

// leavesJobBehind reports whether an attempt that is being torn down may have a job in a cluster that stays.
func (o *observation) leavesJobBehind() bool {
	status := &o.job.Status
	tearingDown := status.JobDeploymentStatus == rayv1.JobDeploymentSuspending || status.JobDeploymentStatus == rayv1.JobDeploymentRetrying
	return tearingDown && o.attempt != nil && !o.ownedCluster && !endedInRay(status)
}

// awaitJobLeftBehind reports whether a teardown has to wait for Ray to stop the job.
func (p *planner) awaitJobLeftBehind() bool {
	if !p.asksRay() || p.otherSession() {
		return false
	}
	suspending := p.status.JobDeploymentStatus == rayv1.JobDeploymentSuspending
	switch {
	case p.reply == nil:
	case p.reply.failing():
		p.awaitDashboard()
		return true
	case suspending && terminal(p.reply.jobStatus()) && p.reply.jobStatus() != rayv1.JobStopped:
		// The job ended by itself first. It keeps that result, and does not run again.
		p.copyReply()
		p.enter(rayv1.JobDeploymentRunning, rayv1.ReasonEnding, "the job has ended in Ray")
		return true
	case !p.mayRunInRay():
		return false
	}
	p.awaitTeardown()
	return true
}
