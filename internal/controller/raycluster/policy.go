package raycluster

import (
	"context"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// keepNetworkPolicies lets no Pod start before its isolation is stored.
func (p *pass) keepNetworkPolicies(ctx context.Context, seen observed) (podsMayStart bool) {
	podsMayStart = true
	wanted := map[string]bool{}
	for _, policy := range desired.NetworkPolicies(seen.asStarted(p.cluster), p.options) {
		wanted[policy.Name] = true
		podsMayStart = p.keep(ctx, policy) != nil && podsMayStart
	}
	p.prune(ctx, &networkingv1.NetworkPolicyList{}, func(policy client.Object) bool {
		// The Pods of a group that has left the spec stay isolated until they have gone.
		return wanted[policy.GetName()] || (len(wanted) > 0 && len(seen.groups[policy.GetLabels()[rayv1.LabelGroup]]) > 0)
	})
	return podsMayStart
}
