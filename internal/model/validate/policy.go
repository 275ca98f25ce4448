package validate

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

const dnsPort = 53

func (c clusterCheck) checkNetworkPolicy() {
	policy, at := c.Spec.NetworkPolicy, c.field("networkPolicy")
	if policy == nil {
		return
	}
	checkNetworkRules(policy, policy.Head, at.field("head"))
	checkNetworkRules(policy, policy.Worker, at.field("worker"))
	known := map[string]bool{}
	for _, g := range c.groups[1:] {
		name := g.worker.GroupName
		known[name] = true
		if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
			g.field("groupName").invalid(name,
				"ends the name of a NetworkPolicy, so it must be at most 63 lower-case letters, digits and '-'; rename the group")
		}
	}
	for i := range policy.WorkerGroups {
		entry, entryPath := &policy.WorkerGroups[i], at.item("workerGroups", i)
		if !known[entry.GroupName] {
			entryPath.field("groupName").invalid(entry.GroupName,
				"names no group in workerGroupSpecs; correct it, or remove the entry")
		}
		checkNetworkRules(policy, &entry.NetworkRules, entryPath)
	}
}

func checkNetworkRules(policy *rayv1.NetworkPolicy, rules *rayv1.NetworkRules, path place) {
	if rules == nil {
		return
	}
	const open = "mode %s allows all %s traffic, so these rules would restrict nothing; remove them, or use mode DenyAll"
	ingress, egress := rayspec.Restricts(policy)
	if !ingress && len(rules.IngressRules) > 0 {
		path.field("ingressRules").forbid(fmt.Sprintf(open, policy.Mode, "incoming"))
	}
	if !egress && len(rules.EgressRules) > 0 {
		path.field("egressRules").forbid(fmt.Sprintf(open, policy.Mode, "outgoing"))
	}
	for i, rule := range rules.IngressRules {
		at := path.item("ingressRules", i)
		checkPeers(rule.From, at.field("from"))
		checkPolicyPorts(rule.Ports, at.field("ports"))
	}
	for i, rule := range rules.EgressRules {
		at := path.item("egressRules", i)
		checkPeers(rule.To, at.field("to"))
		checkPolicyPorts(rule.Ports, at.field("ports"))
	}
}

// warnNetworkPolicy warns of the traffic that Ray needs to start, and that only the user's rules allow.
func (c clusterCheck) warnNetworkPolicy() {
	policy, at := c.Spec.NetworkPolicy, c.field("networkPolicy")
	if _, egress := rayspec.Restricts(policy); !egress {
		return
	}
	const addDNS = "add {ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}, unless another NetworkPolicy allows DNS"
	const noDNS = "no rule allows DNS, so workers cannot find the head; " + addDNS
	for i := range policy.WorkerGroups {
		if !allowsEgress(&policy.WorkerGroups[i].NetworkRules, reachesDNS) {
			at.item("workerGroups", i).field("egressRules").warn(noDNS)
		}
	}
	if len(c.Spec.WorkerGroupSpecs) > len(policy.WorkerGroups) && !allowsEgress(policy.Worker, reachesDNS) {
		at.field("worker", "egressRules").warn(noDNS)
	}
	if c.autoscaler != rayv1.AutoscalerSidecar {
		return
	}
	if !allowsEgress(policy.Head, reachesDNS) || !allowsEgress(policy.Head, mayReachAPIServer) {
		at.field("head", "egressRules").warn("Ray's autoscaler sidecar needs DNS and the API server; allow both" + orNative)
	}
}

// allowsEgress reports whether some egress rule opens a port of this sort, to whatever peers.
func allowsEgress(rules *rayv1.NetworkRules, fits func(networkingv1.NetworkPolicyPort) bool) bool {
	return rules != nil && slices.ContainsFunc(rules.EgressRules, func(rule networkingv1.NetworkPolicyEgressRule) bool {
		return len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, fits)
	})
}

// reachesDNS allows for named ports, and for OpenShift, whose DNS Pods listen on 5353.
func reachesDNS(p networkingv1.NetworkPolicyPort) bool {
	if ptr.Deref(p.Protocol, corev1.ProtocolTCP) != corev1.ProtocolUDP {
		return false
	}
	if p.Port == nil || p.Port.Type == intstr.String {
		return true
	}
	covers := func(port int32) bool {
		return p.Port.IntVal <= port && port <= cmp.Or(ptr.Deref(p.EndPort, 0), p.Port.IntVal)
	}
	return covers(dnsPort) || covers(5353)
}

// mayReachAPIServer takes any TCP port but DNS's, since the API server's differs between clusters.
func mayReachAPIServer(p networkingv1.NetworkPolicyPort) bool {
	onlyDNS := p.Port != nil && p.Port.IntVal == dnsPort && p.EndPort == nil
	return ptr.Deref(p.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP && !onlyDNS
}
