// Package netpolicy keeps the NetworkPolicies that isolate a cluster.
package netpolicy

import (
	"context"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// Feature lets no Pod start before its isolation is stored.
type Feature struct{}

// Reconcile implements feature.Feature.
func (Feature) Reconcile(ctx context.Context, pass *feature.Pass, c feature.Cluster) (result feature.Result) {
	plan := makePlan(c)
	for _, policy := range plan.policies {
		if pass.Keep(ctx, policy) == nil {
			result.HoldsPods = true
		}
	}
	pass.Prune(ctx, &networkingv1.NetworkPolicyList{}, plan.spares)
	return result
}

type plan struct {
	policies []*networkingv1.NetworkPolicy
	pods     raypod.Groups
}

func makePlan(c feature.Cluster) plan {
	return plan{policies: desired.NetworkPolicies(c.AsStarted(), c.Options), pods: c.Pods}
}

// spares reports whether a stored policy stays. The Pods of a group that has left the spec stay
// isolated until they have gone.
func (p plan) spares(stored client.Object) bool {
	wanted := slices.ContainsFunc(p.policies, func(policy *networkingv1.NetworkPolicy) bool { return policy.Name == stored.GetName() })
	return wanted || (len(p.policies) > 0 && len(p.pods[stored.GetLabels()[rayv1.LabelGroup]]) > 0)
}
