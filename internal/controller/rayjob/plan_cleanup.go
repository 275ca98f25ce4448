package rayjob

import (
	"slices"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/children"
)

// policies are in the order of how much they delete.
var policies = []rayv1.DeletionPolicy{rayv1.DeleteNone, rayv1.DeleteWorkers, rayv1.DeleteCluster, rayv1.DeleteSelf}

// cleanUp plans for a job that has finished.
func (p *planner) cleanUp() {
	p.copyReply()
	p.notePodLoss()
	p.cleanUpSubmitter()

	due := p.duePolicies()
	p.removeSelf = slices.Contains(due, rayv1.DeleteSelf)
	if p.removeSelf && p.inherited != nil && sharedCluster(p.job) != "" {
		p.postpone("deleting the RayJob")
		p.removeSelf = false
	}
	if p.removeSelf {
		return // Its children go with it.
	}
	p.removeCluster = p.ownedCluster && slices.Contains(due, rayv1.DeleteCluster)
	clusterStays := p.ownedCluster && !p.removeCluster
	p.suspendWorkers = clusterStays && p.cluster != nil && slices.Contains(due, rayv1.DeleteWorkers)
	if p.service != nil {
		// The Service holds an address, or a load balancer, and selects nothing once the cluster is gone.
		p.removeService = !clusterStays && !p.settledByKubeRay()
		p.keepService = clusterStays && p.cluster != nil && children.Ownerless(p.service)
	}
}

// duePolicies returns the policies of the deletion rules whose time has come.
func (p *planner) duePolicies() (due []rayv1.DeletionPolicy) {
	if p.status.EndTime == nil {
		return nil
	}
	spared := p.settledByKubeRay() && sparedByKubeRay(&p.job.Spec, p.status)
	for _, rule := range deletionRules(&p.job.Spec, p.status, p.settings) {
		switch {
		case !p.reached(dueAt(p.status, rule)):
		case spared && rule.Policy != rayv1.DeleteNone:
			p.postpone("applying deletionStrategy")
		default:
			due = append(due, rule.Policy)
		}
	}
	return due
}

// sparedByKubeRay reports whether KubeRay would apply neither onSuccess nor onFailure: it goes by jobStatus alone.
func sparedByKubeRay(spec *rayv1.RayJobSpec, status *rayv1.RayJobStatus) bool {
	return spec.DeletionStrategy != nil && len(spec.DeletionStrategy.DeletionRules) == 0 &&
		status.JobStatus != rayv1.JobSucceeded && status.JobStatus != rayv1.JobFailed
}

func dueAt(status *rayv1.RayJobStatus, rule rayv1.DeletionRule) time.Time {
	return status.EndTime.Add(time.Duration(rule.Condition.TTLSeconds) * time.Second)
}

// deleteAt returns when a finished job is to delete itself, or the zero time.
func deleteAt(job *rayv1.RayJob, settings Settings) (due time.Time) {
	for _, rule := range deletionRules(&job.Spec, &job.Status, settings) {
		if rule.Policy == rayv1.DeleteSelf && job.Status.EndTime != nil {
			due = reconcile.Earliest(due, dueAt(&job.Status, rule))
		}
	}
	return due
}

// deletionRules returns the rules that match the result, with the two older forms of the spec
// written as rules.
func deletionRules(spec *rayv1.RayJobSpec, status *rayv1.RayJobStatus, settings Settings) (rules []rayv1.DeletionRule) {
	afterTTL := func(policy rayv1.DeletionPolicy) []rayv1.DeletionRule {
		when := rayv1.DeletionCondition{TTLSeconds: spec.TTLSecondsAfterFinished}
		return []rayv1.DeletionRule{{Policy: policy, Condition: when}}
	}
	switch strategy := spec.DeletionStrategy; {
	case strategy != nil && len(strategy.DeletionRules) > 0:
		for _, rule := range strategy.DeletionRules {
			when := rule.Condition
			if (when.JobStatus != "" && when.JobStatus == status.JobStatus) || when.JobDeploymentStatus == status.JobDeploymentStatus {
				rules = append(rules, rule)
			}
		}
		return rules
	case strategy != nil:
		return afterTTL(policyFor(strategy, status))
	case !spec.ShutdownAfterJobFinishes:
		return nil
	case settings.DeleteJobs:
		return afterTTL(rayv1.DeleteSelf)
	default:
		return afterTTL(rayv1.DeleteCluster)
	}
}

// policyFor chooses between onSuccess and onFailure. A job that somebody stopped is neither, and
// frees what both would free.
func policyFor(strategy *rayv1.DeletionStrategy, status *rayv1.RayJobStatus) rayv1.DeletionPolicy {
	rank := func(action *rayv1.DeletionAction) int {
		if action == nil {
			return 0
		}
		return max(0, slices.Index(policies, action.Policy))
	}
	switch onSuccess, onFailure := rank(strategy.OnSuccess), rank(strategy.OnFailure); {
	case status.JobDeploymentStatus == rayv1.JobDeploymentFailed:
		return policies[onFailure]
	case status.JobStatus == rayv1.JobSucceeded:
		return policies[onSuccess]
	default:
		return policies[min(onSuccess, onFailure)]
	}
}
