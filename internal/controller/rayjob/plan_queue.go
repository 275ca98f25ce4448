package rayjob

import (
	"fmt"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// mustQueue reports whether a job that is about to begin has to wait. One that waits already goes on doing so while
// its cluster is missing, so that a cluster can be replaced without starting the deadlines of its whole queue.
func (p *planner) mustQueue() bool {
	return p.standing.Place > 0 || (p.standing.clusterMissing && p.status.JobDeploymentStatus == rayv1.JobDeploymentQueued)
}

// leavesFront reports whether a job that has not taken its slot yet has lost it, or can no longer use it.
func (p *planner) leavesFront() bool {
	return p.standing.limited && p.status.DashboardURL == "" && (p.standing.Place > 0 || p.invalid())
}

// enqueue writes a place only when the job joins, so a queue that moves costs no write for those that still wait.
func (p *planner) enqueue() {
	s := p.status
	s.JobDeploymentStatus, s.StartTime = rayv1.JobDeploymentQueued, nil
	s.RayClusterStatus = rayv1.RayClusterStatus{}
	switch {
	case p.standing.clusterMissing:
		p.clusterNotFound(sharedCluster(p.job))
	case diagnose.ReadyReason(s.Conditions) != rayv1.ReasonQueued || s.ObservedGeneration != p.job.Generation:
		const waiting = "waiting for a slot of RayCluster %s, whose queue it joined at place %d"
		p.setCause(rayv1.ReasonQueued, fmt.Sprintf(waiting, sharedCluster(p.job), p.standing.Place))
		p.cause.Fix = fmt.Sprintf("For its place now: raykeeper get job -n %s %s", p.job.Namespace, p.job.Name)
	}
}
