package permissions

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

type authorizer = authorizationclient.AuthorizationV1Interface

// nowhere is no valid name of a namespace, so the rules that hold there hold in all.
const nowhere = "all.namespaces"

// review returns the needs that the caller lacks. One request per namespace lists its rules. Not
// every authorizer can list them, so what seems to be missing is then asked for by itself.
func review(ctx context.Context, server authorizer, needs []rbac.Need) (missing []rbac.Need, err error) {
	rules, allowed := map[string][]authorizationv1.ResourceRule{}, map[authorizationv1.ResourceAttributes]bool{}
	for _, need := range needs {
		if _, listed := rules[need.Namespace]; !listed {
			rules[need.Namespace], err = listRules(ctx, server, need.Namespace)
			if err != nil {
				return nil, fmt.Errorf("listing the operator's rules: %w", err)
			}
		}
		if slices.ContainsFunc(rules[need.Namespace], func(rule authorizationv1.ResourceRule) bool { return meets(rule, need) }) {
			continue
		}
		attributes := need.Attributes()
		if _, asked := allowed[attributes]; !asked {
			question := &authorizationv1.SelfSubjectAccessReview{}
			question.Spec.ResourceAttributes = &attributes
			answer, err := server.SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
			if err != nil {
				return nil, fmt.Errorf("asking whether the operator may %s %s: %w", need.Verb, need.Resource, err)
			}
			allowed[attributes] = answer.Status.Allowed
		}
		if !allowed[attributes] {
			missing = append(missing, need)
		}
	}
	return missing, nil
}

func listRules(ctx context.Context, server authorizer, namespace string) ([]authorizationv1.ResourceRule, error) {
	question := &authorizationv1.SelfSubjectRulesReview{}
	question.Spec.Namespace = cmp.Or(namespace, nowhere)
	answer, err := server.SelfSubjectRulesReviews().Create(ctx, question, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	return answer.Status.ResourceRules, nil
}

func meets(rule authorizationv1.ResourceRule, need rbac.Need) bool {
	has := func(values []string, value string) bool {
		return slices.Contains(values, value) || slices.Contains(values, rbacv1.ResourceAll)
	}
	return has(rule.Verbs, need.Verb) && has(rule.APIGroups, need.Group) && has(rule.Resources, need.Resource) &&
		(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, need.Name))
}
