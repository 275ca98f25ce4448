package validate

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// deletionOrder lists the policies that delete something. Each includes those before it.
var deletionOrder = []rayv1.DeletionPolicy{rayv1.DeleteWorkers, rayv1.DeleteCluster, rayv1.DeleteSelf}

func (j jobCheck) deletionErrors() errorList {
	strategy, path := j.DeletionStrategy, j.path.Child("deletionStrategy")
	if strategy == nil {
		return nil
	}
	return slices.Concat(
		j.actionErrors(strategy.OnSuccess, path.Child("onSuccess", "policy")),
		j.actionErrors(strategy.OnFailure, path.Child("onFailure", "policy")),
		j.ruleErrors(strategy.DeletionRules, path.Child("deletionRules")))
}

func (j jobCheck) actionErrors(action *rayv1.DeletionAction, path *field.Path) errorList {
	switch {
	case action == nil:
		return nil
	case action.Policy == "":
		return errorList{field.Required(path, "choose DeleteCluster, DeleteWorkers, DeleteSelf or DeleteNone")}
	case action.Policy == rayv1.DeleteNone && j.ShutdownAfterJobFinishes:
		return errorList{field.Forbidden(path, "DeleteNone contradicts shutdownAfterJobFinishes; remove one of them")}
	}
	return j.policyErrors(action.Policy, path)
}

func (j jobCheck) policyErrors(policy rayv1.DeletionPolicy, path *field.Path) errorList {
	switch {
	case j.shared() && (policy == rayv1.DeleteCluster || policy == rayv1.DeleteWorkers):
		return errorList{field.Forbidden(path,
			"the cluster in clusterSelector is not the job's to change; use DeleteSelf or DeleteNone")}
	case policy == rayv1.DeleteWorkers && j.RayClusterSpec != nil && rayspec.Autoscaled(j.RayClusterSpec):
		return errorList{field.Forbidden(path,
			"DeleteWorkers cannot be combined with autoscaling, which removes idle workers itself; choose another policy")}
	}
	return nil
}

func (j jobCheck) ruleErrors(rules []rayv1.DeletionRule, path *field.Path) (errs errorList) {
	if len(rules) > 0 && j.ShutdownAfterJobFinishes {
		errs.forbid(path, "cannot be combined with shutdownAfterJobFinishes; remove that, and add a DeleteCluster rule")
	}
	// earlier holds the index of each policy's rule, for each condition without its TTL.
	earlier := map[rayv1.DeletionCondition]map[rayv1.DeletionPolicy]int{}
	for i := 0; i < len(rules) && len(errs) < MaxErrors; i++ {
		rule, when := rules[i], rules[i].Condition
		when.TTLSeconds = 0
		errs.add(j.policyErrors(rule.Policy, path.Index(i).Child("policy")))
		if first, twice := earlier[when][rule.Policy]; twice {
			errs.invalidf(path.Index(i).Child("policy"), string(rule.Policy),
				"rule %d has the same policy and condition; keep one", first)
			continue
		}
		for _, policy := range deletionOrder {
			if other, set := earlier[when][policy]; set && (outOfOrder(rule, rules[other]) || outOfOrder(rules[other], rule)) {
				errs.invalidf(path.Index(i).Child("condition", "ttlSeconds"), rule.Condition.TTLSeconds,
					"is out of order with rule %d; for one condition, keep DeleteWorkers <= DeleteCluster <= DeleteSelf", other)
			}
		}
		if earlier[when] == nil {
			earlier[when] = map[rayv1.DeletionPolicy]int{}
		}
		earlier[when][rule.Policy] = i
	}
	return errs
}

// outOfOrder reports whether the wider rule would leave nothing for the narrower one to delete.
func outOfOrder(narrow, wide rayv1.DeletionRule) bool {
	rank := slices.Index(deletionOrder, narrow.Policy)
	return rank >= 0 && rank < slices.Index(deletionOrder, wide.Policy) && narrow.Condition.TTLSeconds > wide.Condition.TTLSeconds
}
