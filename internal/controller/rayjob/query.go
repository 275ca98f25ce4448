package rayjob

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// query is what to ask a head. A change of any field starts a new follower, so a reply is never
// older than the observations that it is weighed against.
type query struct {
	address string
	// headRun tells one run of the head's container from the next.
	headRun string
	jobID   string
	// bound means that the attempt has its head. session is then the one to submit to.
	bound   bool
	session string
	// submitterEnded is here only to start a new follower, which asks Ray afresh.
	submitterEnded bool
	// interrupted means that a suspension or the deadline is about to end the attempt.
	interrupted bool
	// tail asks for the end of the log if the attempt fails, and stop for the job to be stopped.
	tail, stop bool
	// finished means that the RayJob has its result, so a job that Ray does not know will not come.
	finished bool
	// awaited means that the cluster has a queue, so the next job may be waiting for this one's end.
	awaited bool
}

// asksRay reports whether the job has a query for a head that could answer it.
func (o *observation) asksRay() bool {
	if o.cluster == nil || o.head == nil || o.head.Status.PodIP == "" {
		return false
	}
	if o.attempt != nil && o.attempt.headLoss(o.head) != "" {
		return false
	}
	status := &o.job.Status
	switch state := status.JobDeploymentStatus; {
	case o.job.DeletionTimestamp != nil:
		return (o.attempt != nil || state == rayv1.JobDeploymentRunning) && !endedInRay(status)
	case rayspec.JobFinished(state):
		return o.attempt != nil && overdueInRay(status)
	case state == rayv1.JobDeploymentInitializing:
		return o.attempt == nil && o.clusterUsable() && o.standing.Place == 0 && o.mode() != rayv1.InteractiveMode
	default:
		return state == rayv1.JobDeploymentRunning || o.leavesJobBehind()
	}
}

// query may be called only if asksRay is true.
func (o *observation) query(now time.Time) query {
	status := &o.job.Status
	port := strconv.Itoa(int(desired.DashboardListenPort(o.cluster)))
	deadline := o.deadline(o.job.Spec.ActiveDeadlineSeconds)
	keepsTail := !strings.EqualFold(o.job.Annotations[rayv1.AnnotationLogTail], "false")
	q := query{
		address:        net.JoinHostPort(o.head.Status.PodIP, port),
		headRun:        fmt.Sprint(o.head.UID, diagnose.Restarts(o.head)),
		jobID:          status.JobID,
		submitterEnded: o.submitter.ended,
		interrupted:    o.suspendWanted() || (!deadline.IsZero() && !now.Before(deadline)),
		tail:           keepsTail && !o.suspendWanted() && status.Reason == "",
		stop:           o.job.DeletionTimestamp != nil || overdueInRay(status) || o.stopWanted() || o.leavesJobBehind(),
		awaited:        o.standing.limited,
		finished:       rayspec.JobFinished(status.JobDeploymentStatus),
	}
	if o.attempt != nil {
		q.bound, q.session = true, o.attempt.Session
	}
	return q
}

// submitsOverHTTP reports whether the follower is to submit the job, if Ray does not have it.
func (o *observation) submitsOverHTTP(q query) bool {
	if o.attempt == nil || o.attempt.Mode != rayv1.HTTPMode || o.attempt.Adopted {
		return false
	}
	return o.job.Status.JobStatus == "" && !o.invalid() && !q.interrupted && !q.stop
}
