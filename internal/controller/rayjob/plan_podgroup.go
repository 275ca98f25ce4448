package rayjob

import (
	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// podGroupPlan is for the job's own PodGroup, which Volcano needs to admit the cluster and the submitter together.
type podGroupPlan struct {
	action podGroupAction
	want   desired.Partial
}

type podGroupAction int

const (
	leavePodGroup podGroupAction = iota
	// ensurePodGroup creates or updates it. No member is created until that has succeeded.
	ensurePodGroup
	// emptyPodGroup updates a finished job's, if it exists, to ask for nothing.
	emptyPodGroup
	// removePodGroup makes the next attempt take its turn in the queue with a new one.
	removePodGroup
)

func (p *planner) planPodGroup(options desired.Options) podGroupPlan {
	if gang.Scheduler(options) != gang.Volcano || p.job.DeletionTimestamp != nil || p.removeSelf {
		return podGroupPlan{}
	}
	members := p.gangMembers(options)
	hasMembers := members.Cluster != nil || members.Submitter
	want, _ := gang.JobGroup(p.job, members, options)
	switch {
	case hasMembers && p.invalid():
		return podGroupPlan{} // It stays as the last valid spec had it.
	case hasMembers:
		return podGroupPlan{ensurePodGroup, want}
	case rayspec.JobFinished(p.job.Status.JobDeploymentStatus):
		return podGroupPlan{emptyPodGroup, want}
	default:
		return podGroupPlan{removePodGroup, want}
	}
}

func (p *planner) gangMembers(options desired.Options) (members gang.Parts) {
	if p.createCluster {
		members.Cluster = p.newCluster(options)
	} else if p.ownedCluster && p.cluster != nil {
		members.Cluster = p.cluster
		members.Outside = p.head != nil && gang.Outside(p.head, options)
	}
	state := p.job.Status.JobDeploymentStatus
	underWay := state == rayv1.JobDeploymentInitializing || state == rayv1.JobDeploymentRunning
	members.Submitter = underWay && p.mode() == rayv1.K8sJobMode && (members.Cluster != nil || p.attempt != nil)
	return members
}
