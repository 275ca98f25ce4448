package validate

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The checks here are the API server's on a NetworkPolicy, whose refusal would name a field of that
// object, and not of the user's manifest.

var policyProtocols = []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP}

func peerErrors(peers []networkingv1.NetworkPolicyPeer, path *field.Path) (errs errorList) {
	for i, peer := range peers {
		at, strict := path.Index(i), metavalidation.LabelSelectorValidationOptions{}
		switch selects := peer.PodSelector != nil || peer.NamespaceSelector != nil; {
		case selects && peer.IPBlock != nil:
			errs.forbid(at.Child("ipBlock"), "cannot share an entry with a selector; give it an entry of its own")
		case selects:
			errs.add(metavalidation.ValidateLabelSelector(peer.PodSelector, strict, at.Child("podSelector")))
			errs.add(metavalidation.ValidateLabelSelector(peer.NamespaceSelector, strict, at.Child("namespaceSelector")))
		case peer.IPBlock != nil:
			errs.add(ipBlockErrors(peer.IPBlock, at.Child("ipBlock")))
		default:
			errs.require(at, "give a podSelector, a namespaceSelector or an ipBlock")
		}
	}
	return errs
}

func ipBlockErrors(block *networkingv1.IPBlock, path *field.Path) errorList {
	whole, err := netip.ParsePrefix(block.CIDR)
	if err != nil {
		return errorList{field.Invalid(path.Child("cidr"), block.CIDR,
			"must be a CIDR, such as 10.0.0.0/8, or 10.1.2.3/32 for one address")}
	}
	var errs errorList
	for i, text := range block.Except {
		if part, err := netip.ParsePrefix(text); err != nil || !whole.Contains(part.Addr()) || part.Bits() <= whole.Bits() {
			errs.invalid(path.Child("except").Index(i), text, "must be a smaller CIDR within "+block.CIDR)
		}
	}
	return errs
}

func policyPortErrors(ports []networkingv1.NetworkPolicyPort, path *field.Path) (errs errorList) {
	for i, p := range ports {
		at, numbered := path.Index(i), p.Port != nil && p.Port.Type == intstr.Int
		switch {
		case p.Protocol != nil && !slices.Contains(policyProtocols, *p.Protocol):
			errs = append(errs, field.NotSupported(at.Child("protocol"), string(*p.Protocol), policyProtocols))
		case numbered && len(validation.IsValidPortNum(int(p.Port.IntVal))) > 0:
			errs.invalid(at.Child("port"), p.Port.IntVal, "must be from 1 to 65535")
		case p.Port != nil && !numbered && len(validation.IsValidPortName(p.Port.StrVal)) > 0:
			errs.invalid(at.Child("port"), p.Port.StrVal,
				"must be a number without quotes, or the name of a container's port")
		case p.EndPort != nil && (!numbered || *p.EndPort < p.Port.IntVal || len(validation.IsValidPortNum(int(*p.EndPort))) > 0):
			errs.invalid(at.Child("endPort"), *p.EndPort, "needs a number in port, and must be from that number to 65535")
		}
	}
	return errs
}
