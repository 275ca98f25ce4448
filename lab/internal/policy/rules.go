// Package policy enforces NetworkPolicies, with a packet filter in each Pod's own network namespace.
package policy

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/raykeeper/raykeeper/lab/internal/network"
)

// member is a Pod with its address.
type member struct {
	*corev1.Pod
	ip netip.Addr
}

// nameServer is the Pod that policies know the cluster's DNS as.
var nameServer = member{
	Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Labels: map[string]string{"k8s-app": "kube-dns"}}},
	ip:  netip.MustParseAddr(network.RouterIP),
}

var anywhere = netip.MustParsePrefix("0.0.0.0/0")

// opening lets connections with some peers through.
type opening struct {
	peers  netip.Prefix
	except []netip.Prefix
	// An empty protocol stands for all protocols and ports.
	protocol            corev1.Protocol
	firstPort, lastPort uint16
}

// wall is one direction of a Pod's traffic. Unless it stands, everything passes.
type wall struct {
	stands   bool
	openings []opening
}

type walls struct{ ingress, egress wall }

// world is all that the policies refer to.
type world struct {
	policies []*networkingv1.NetworkPolicy
	members  []member
	// namespaces holds the labels of each.
	namespaces map[string]map[string]string
}

// wallsOf returns what the policies make of one Pod.
func (w world) wallsOf(pod *corev1.Pod) (result walls) {
	for _, policy := range w.policies {
		if policy.Namespace != pod.Namespace || !selects(&policy.Spec.PodSelector, pod.Labels) {
			continue
		}
		if slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
			result.ingress.stands = true
			for _, rule := range policy.Spec.Ingress {
				result.ingress.open(w.peers(rule.From, pod.Namespace), rule.Ports, pod)
			}
		}
		if slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			result.egress.stands = true
			for _, rule := range policy.Spec.Egress {
				result.egress.open(w.peers(rule.To, pod.Namespace), rule.Ports, nil)
			}
		}
	}
	return result
}

// peer is a range of addresses. It has a Pod if it is that Pod's address alone.
type peer struct {
	opening
	pod *corev1.Pod
}

func (w world) peers(listed []networkingv1.NetworkPolicyPeer, namespace string) (found []peer) {
	if len(listed) == 0 {
		return []peer{{opening: opening{peers: anywhere}}}
	}
	for _, wanted := range listed {
		if wanted.IPBlock != nil {
			found = append(found, blockOf(wanted.IPBlock)...)
			continue
		}
		for _, m := range w.members {
			inNamespace := m.Namespace == namespace
			if wanted.NamespaceSelector != nil {
				inNamespace = selects(wanted.NamespaceSelector, w.namespaces[m.Namespace])
			}
			if inNamespace && (wanted.PodSelector == nil || selects(wanted.PodSelector, m.Labels)) {
				found = append(found, peer{opening{peers: netip.PrefixFrom(m.ip, m.ip.BitLen())}, m.Pod})
			}
		}
	}
	return found
}

// blockOf returns nothing for a block of IPv6, which the lab does not have.
func blockOf(block *networkingv1.IPBlock) []peer {
	// The API server has checked these ranges.
	peers, _ := netip.ParsePrefix(block.CIDR)
	if !peers.Addr().Is4() {
		return nil
	}
	o := opening{peers: peers.Masked()}
	for _, text := range block.Except {
		except, _ := netip.ParsePrefix(text)
		o.except = append(o.except, except.Masked())
	}
	return []peer{{opening: o}}
}

// open adds a rule. The name of a port is the listener's, which is the peer if it is nil.
func (w *wall) open(peers []peer, ports []networkingv1.NetworkPolicyPort, listener *corev1.Pod) {
	for _, p := range peers {
		if len(ports) == 0 {
			w.openings = append(w.openings, p.opening)
		}
		if listener != nil {
			p.pod = listener
		}
		for _, port := range ports {
			o := p.opening
			o.protocol = ptr.Deref(port.Protocol, corev1.ProtocolTCP)
			if o.firstPort, o.lastPort = portRange(port, o.protocol, p.pod); o.lastPort != 0 {
				w.openings = append(w.openings, o)
			}
		}
	}
}

// portRange returns zeros for a name that the listener does not have.
func portRange(port networkingv1.NetworkPolicyPort, protocol corev1.Protocol, listener *corev1.Pod) (first, last uint16) {
	switch {
	case port.Port == nil:
		return 1, 65535
	case port.Port.StrVal == "":
		return uint16(port.Port.IntVal), uint16(ptr.Deref(port.EndPort, port.Port.IntVal))
	case listener == nil:
		return 0, 0
	}
	for _, container := range listener.Spec.Containers {
		for _, declared := range container.Ports {
			if declared.Name == port.Port.StrVal && declared.Protocol == protocol {
				return uint16(declared.ContainerPort), uint16(declared.ContainerPort)
			}
		}
	}
	return 0, 0
}

func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}
