package controller

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// netEnd is one end of a connection: a Pod, or without a namespace an address outside the cluster.
type netEnd struct {
	namespace string
	labels    labels.Set
	address   netip.Addr
}

func netEndOf(pod corev1.Pod) netEnd { return netEnd{namespace: pod.Namespace, labels: pod.Labels} }

// storedPolicies decides on connections as a network plugin would, and sends no packet. It knows
// no named ports, and of a namespace's labels only its name.
type storedPolicies struct {
	s        *scene
	policies []networkingv1.NetworkPolicy
}

func (s *scene) storedPolicies() storedPolicies {
	s.Helper()
	var list networkingv1.NetworkPolicyList
	s.must(s.client.List(s.Context(), &list))
	return storedPolicies{s, list.Items}
}

func (n storedPolicies) allows(from, to netEnd, protocol corev1.Protocol, port int32) bool {
	opens := func(ports []networkingv1.NetworkPolicyPort) bool {
		return len(ports) == 0 || slices.ContainsFunc(ports, func(p networkingv1.NetworkPolicyPort) bool {
			return *p.Protocol == protocol && (p.Port == nil || (p.Port.IntVal <= port && port <= ptr.Deref(p.EndPort, p.Port.IntVal)))
		})
	}
	letsOut := func(r networkingv1.NetworkPolicyEgressRule) bool { return opens(r.Ports) && n.among(to, r.To) }
	letsIn := func(r networkingv1.NetworkPolicyIngressRule) bool { return opens(r.Ports) && n.among(from, r.From) }
	egress := func(spec networkingv1.NetworkPolicySpec) bool { return slices.ContainsFunc(spec.Egress, letsOut) }
	ingress := func(spec networkingv1.NetworkPolicySpec) bool { return slices.ContainsFunc(spec.Ingress, letsIn) }
	return n.passes(from, networkingv1.PolicyTypeEgress, egress) && n.passes(to, networkingv1.PolicyTypeIngress, ingress)
}

// passes reports whether no policy isolates the Pod in this direction, or one that does has a rule that fits.
func (n storedPolicies) passes(pod netEnd, direction networkingv1.PolicyType, fits func(networkingv1.NetworkPolicySpec) bool) bool {
	isolated := false
	for _, p := range n.policies {
		if p.Namespace == pod.namespace && slices.Contains(p.Spec.PolicyTypes, direction) && n.selects(&p.Spec.PodSelector, pod.labels) {
			isolated = true
			if fits(p.Spec) {
				return true
			}
		}
	}
	return !isolated
}

func (n storedPolicies) among(end netEnd, peers []networkingv1.NetworkPolicyPeer) bool {
	holds := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(end.address) }
	return len(peers) == 0 || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
		if peer.IPBlock != nil {
			return holds(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, holds)
		}
		inNamespace := end.namespace == n.s.namespace
		if peer.NamespaceSelector != nil {
			inNamespace = end.namespace != "" && n.selects(peer.NamespaceSelector, labels.Set{corev1.LabelMetadataName: end.namespace})
		}
		return inNamespace && (peer.PodSelector == nil || n.selects(peer.PodSelector, end.labels))
	})
}

func (n storedPolicies) selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	n.s.must(err)
	return parsed.Matches(set)
}

// wantTCP checks a connection against the policies.
func (n storedPolicies) wantTCP(what string, from, to netEnd, port int32, want bool) {
	n.s.Helper()
	n.s.equal(what+" is allowed", n.allows(from, to, corev1.ProtocolTCP, port), want)
}
