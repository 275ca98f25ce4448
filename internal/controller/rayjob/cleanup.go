package rayjob

import (
	"slices"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
)

// policies are in the order of how much they delete.
var policies = []rayv1.DeletionPolicy{rayv1.DeleteNone, rayv1.DeleteWorkers, rayv1.DeleteCluster, rayv1.DeleteSelf}

// cleanUp applies the deletion rules of a job that has finished.
func (m *machine) cleanUp() {
	m.takeWord()
	m.noteLoss()
	s := m.submitter
	m.removeSubmitter = m.mustRemoveSubmitter()
	m.dismissSubmitter = s.exists && !s.ended && !s.custom && !m.removeSubmitter && (givenUp(m.status) || m.lost() != "") && m.inherited == nil
	m.retireSubmitter = s.job != nil && s.ended
	m.applyRules()
	if m.removeSelf && m.inherited != nil && sharedCluster(m.job) != "" {
		m.postpone("deleting the RayJob")
		m.removeSelf = false
	}
	m.removeCluster = m.removeCluster && !m.removeSelf
	m.suspendWorkers = m.suspendWorkers && !m.removeSelf && !m.removeCluster
	// The Service holds an address, or a load balancer, and selects nothing once the cluster is gone.
	clusterStays := m.ownedCluster && !m.removeCluster
	m.removeService = m.service != nil && !clusterStays && !m.removeSelf && !m.settledByKubeRay()
	m.keepService = m.service != nil && clusterStays && m.cluster != nil && children.Ownerless(m.service)
}

func (m *machine) applyRules() {
	if m.status.EndTime == nil {
		return
	}
	for _, rule := range deletionRules(&m.job.Spec, m.status, m.Settings) {
		if !m.reached(dueAt(m.status, rule)) {
			continue
		}
		if m.settledByKubeRay() && rule.Policy != rayv1.DeleteNone && sparedByKubeRay(&m.job.Spec, m.status) {
			m.postpone("applying deletionStrategy")
			continue
		}
		switch rule.Policy {
		case rayv1.DeleteSelf:
			m.removeSelf = true
		case rayv1.DeleteCluster:
			m.removeCluster = m.ownedCluster
		case rayv1.DeleteWorkers:
			m.suspendWorkers = m.ownedCluster && m.cluster != nil
		default:
		}
	}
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
			due = children.Earliest(due, dueAt(&job.Status, rule))
		}
	}
	return due
}

// deletionRules returns the rules that match the result, with the two older forms written as rules.
func deletionRules(spec *rayv1.RayJobSpec, status *rayv1.RayJobStatus, settings Settings) (rules []rayv1.DeletionRule) {
	afterTTL := func(policy rayv1.DeletionPolicy) []rayv1.DeletionRule {
		return []rayv1.DeletionRule{{Policy: policy, Condition: rayv1.DeletionCondition{TTLSeconds: spec.TTLSecondsAfterFinished}}}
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
