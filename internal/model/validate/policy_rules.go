package validate

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

// The checks here are the API server's on a NetworkPolicy, whose refusal would name a field of that
// object, and not of the user's manifest.

func checkPeers(peers []networkingv1.NetworkPolicyPeer, path place) {
	for i, peer := range peers {
		at, strict := path.index(i), metavalidation.LabelSelectorValidationOptions{}
		switch selects := peer.PodSelector != nil || peer.NamespaceSelector != nil; {
		case selects && peer.IPBlock != nil:
			at.field("ipBlock").forbid("cannot share an entry with a selector; give it an entry of its own")
		case selects:
			at.refuse(metavalidation.ValidateLabelSelector(peer.PodSelector, strict, at.field("podSelector").path)...)
			at.refuse(metavalidation.ValidateLabelSelector(peer.NamespaceSelector, strict, at.field("namespaceSelector").path)...)
		case peer.IPBlock != nil:
			checkIPBlock(peer.IPBlock, at.field("ipBlock"))
		default:
			at.require("give a podSelector, a namespaceSelector or an ipBlock")
		}
	}
}

func checkIPBlock(block *networkingv1.IPBlock, path place) {
	whole, err := netip.ParsePrefix(block.CIDR)
	if err != nil {
		path.field("cidr").invalid(block.CIDR, "must be a CIDR, such as 10.0.0.0/8, or 10.1.2.3/32 for one address")
		return
	}
	for i, text := range block.Except {
		if part, err := netip.ParsePrefix(text); err != nil || !whole.Contains(part.Addr()) || part.Bits() <= whole.Bits() {
			path.item("except", i).invalid(text, "must be a smaller CIDR within "+block.CIDR)
		}
	}
}

func checkPolicyPorts(ports []networkingv1.NetworkPolicyPort, path place) {
	for i, p := range ports {
		at, numbered := path.index(i), p.Port != nil && p.Port.Type == intstr.Int
		protocol := ptr.Deref(p.Protocol, corev1.ProtocolTCP)
		if !checkChoice(at.field("protocol"), protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP) {
			continue
		}
		switch {
		case numbered && len(validation.IsValidPortNum(int(p.Port.IntVal))) > 0:
			at.field("port").invalid(p.Port.IntVal, "must be from 1 to 65535")
		case p.Port != nil && !numbered && len(validation.IsValidPortName(p.Port.StrVal)) > 0:
			at.field("port").invalid(p.Port.StrVal,
				"must be a number without quotes, or the name of a container's port")
		case p.EndPort != nil && (!numbered || *p.EndPort < p.Port.IntVal || len(validation.IsValidPortNum(int(*p.EndPort))) > 0):
			at.field("endPort").invalid(*p.EndPort, "needs a number in port, and must be from that number to 65535")
		}
	}
}
