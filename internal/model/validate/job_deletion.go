package validate

import (
	"slices"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// deletionOrder lists the policies that delete something. Each includes those before it.
var deletionOrder = []rayv1.DeletionPolicy{rayv1.DeleteWorkers, rayv1.DeleteCluster, rayv1.DeleteSelf}

func (j jobCheck) checkDeletion() {
	strategy, path := j.DeletionStrategy, j.field("deletionStrategy")
	if strategy == nil {
		return
	}
	j.checkAction(strategy.OnSuccess, path.field("onSuccess", "policy"))
	j.checkAction(strategy.OnFailure, path.field("onFailure", "policy"))
	j.checkRules(strategy.DeletionRules, path.field("deletionRules"))
}

func (j jobCheck) checkAction(action *rayv1.DeletionAction, path place) {
	switch {
	case action == nil:
	case action.Policy == "":
		path.require("choose DeleteCluster, DeleteWorkers, DeleteSelf or DeleteNone")
	case action.Policy == rayv1.DeleteNone && j.ShutdownAfterJobFinishes:
		path.forbid("DeleteNone contradicts shutdownAfterJobFinishes; remove one of them")
	default:
		j.checkPolicy(action.Policy, path)
	}
}

func (j jobCheck) checkPolicy(policy rayv1.DeletionPolicy, path place) {
	switch {
	case j.shared() && (policy == rayv1.DeleteCluster || policy == rayv1.DeleteWorkers):
		path.forbid("the cluster in clusterSelector is not the job's to change; use DeleteSelf or DeleteNone")
	case policy == rayv1.DeleteWorkers && j.RayClusterSpec != nil && rayspec.Autoscaled(j.RayClusterSpec):
		path.forbid(
			"DeleteWorkers cannot be combined with autoscaling, which removes idle workers itself; choose another policy")
	}
}

func (j jobCheck) checkRules(rules []rayv1.DeletionRule, path place) {
	if len(rules) > 0 && j.ShutdownAfterJobFinishes {
		path.forbid("cannot be combined with shutdownAfterJobFinishes; remove that, and add a DeleteCluster rule")
	}
	// earlier holds the index of each policy's rule, for each condition without its TTL.
	earlier := map[rayv1.DeletionCondition]map[rayv1.DeletionPolicy]int{}
	for i := 0; i < len(rules) && len(j.errs) < MaxErrors; i++ {
		rule, when := rules[i], rules[i].Condition
		when.TTLSeconds = 0
		j.checkPolicy(rule.Policy, path.index(i).field("policy"))
		if first, twice := earlier[when][rule.Policy]; twice {
			path.index(i).field("policy").invalidf(string(rule.Policy),
				"rule %d has the same policy and condition; keep one", first)
			continue
		}
		for _, policy := range deletionOrder {
			if other, set := earlier[when][policy]; set && (outOfOrder(rule, rules[other]) || outOfOrder(rules[other], rule)) {
				path.index(i).field("condition", "ttlSeconds").invalidf(rule.Condition.TTLSeconds,
					"is out of order with rule %d; for one condition, keep DeleteWorkers <= DeleteCluster <= DeleteSelf", other)
			}
		}
		if earlier[when] == nil {
			earlier[when] = map[rayv1.DeletionPolicy]int{}
		}
		earlier[when][rule.Policy] = i
	}
}

// outOfOrder reports whether the wider rule would leave nothing for the narrower one to delete.
func outOfOrder(narrow, wide rayv1.DeletionRule) bool {
	rank := slices.Index(deletionOrder, narrow.Policy)
	return rank >= 0 && rank < slices.Index(deletionOrder, wide.Policy) && narrow.Condition.TTLSeconds > wide.Condition.TTLSeconds
}
