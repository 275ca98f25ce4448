package desired

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// OperatorPods says where the operator runs, so that a NetworkPolicy can let its calls in.
type OperatorPods struct {
	// Namespace is empty when the operator runs outside the Kubernetes cluster.
	Namespace string
	// Labels select the operator's Pods in that namespace. With none, no Pod is let in.
	Labels map[string]string
}

// NetworkPolicies returns the head's policy and one per worker group, or none.
func NetworkPolicies(c *rayv1.RayCluster, o Options) []*networkingv1.NetworkPolicy {
	policy := c.Spec.NetworkPolicy
	if policy == nil {
		return nil
	}
	selector := map[string]string{rayv1.LabelNodeType: rayv1.NodeTypeHead}
	policies := []*networkingv1.NetworkPolicy{networkPolicy(c, c.Name+"-head", selector, headCallers(c, o), policy.Head)}
	for i := range c.Spec.WorkerGroupSpecs {
		group := c.Spec.WorkerGroupSpecs[i].GroupName
		selector := map[string]string{rayv1.LabelNodeType: rayv1.NodeTypeWorker, rayv1.LabelGroup: group}
		var callers []networkingv1.NetworkPolicyIngressRule
		if ofRayService(c) {
			callers = fromOperator(o, MetricsPort(c, group))
		}
		callers = append(callers, fromServer(c, o, agentPortOf(WorkerGroup(&c.Spec.WorkerGroupSpecs[i], c.Annotations)))...)
		policies = append(policies, networkPolicy(c, c.Name+"-workers-"+group, selector, callers, rayspec.WorkerRules(policy, group)))
	}
	return policies
}

func networkPolicy(
	c *rayv1.RayCluster, name string, selector map[string]string,
	callers []networkingv1.NetworkPolicyIngressRule, rules *rayv1.NetworkRules,
) *networkingv1.NetworkPolicy {
	members := map[string]string{rayv1.LabelCluster: c.Name}
	group := cmp.Or(selector[rayv1.LabelGroup], rayv1.HeadGroupName)
	meta := ChildMeta(c, name, appName, map[string]string{rayv1.LabelGroup: group})
	rules = orEmpty(rules.DeepCopy())
	spec := networkingv1.NetworkPolicySpec{PodSelector: metav1.LabelSelector{MatchLabels: merged(members, selector)}}
	ingress, egress := rayspec.Restricts(c.Spec.NetworkPolicy)
	if ingress {
		spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeIngress)
		spec.Ingress = slices.Concat([]networkingv1.NetworkPolicyIngressRule{{From: podsLabelled(members)}}, callers, rules.IngressRules)
	}
	if egress {
		spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		spec.Egress = append([]networkingv1.NetworkPolicyEgressRule{{To: podsLabelled(members)}}, rules.EgressRules...)
	}
	for _, rule := range spec.Ingress {
		defaultProtocol(rule.Ports)
	}
	for _, rule := range spec.Egress {
		defaultProtocol(rule.Ports)
	}
	return &networkingv1.NetworkPolicy{ObjectMeta: meta, Spec: spec}
}

// headCallers lets submitters and the operator reach the ports that they call. A RayJob may select any
// cluster, so every dashboard is open to both.
func headCallers(c *rayv1.RayCluster, o Options) []networkingv1.NetworkPolicyIngressRule {
	dashboard := DashboardListenPort(c)
	submitters := podsLabelled(map[string]string{rayv1.LabelSubmitsTo: c.Name})
	if c.Labels[rayv1.LabelOriginKind] == "RayJob" && c.Labels[rayv1.LabelSubmissionMode] == string(rayv1.K8sJobMode) {
		submitters = append(submitters, podsLabelled(origin("RayJob", c.Labels[rayv1.LabelOriginName]))...)
	}
	rules := []networkingv1.NetworkPolicyIngressRule{{From: submitters, Ports: policyPorts(dashboard)}}
	ports := []int32{dashboard}
	if rayspec.Autoscaled(&c.Spec) || rayspec.MayDrain(c) {
		ports = append(ports, GCSPort(c))
	}
	if ofRayService(c) {
		ports = append(ports, ProxyPort(c), MetricsPort(c, rayv1.HeadGroupName))
	}
	return slices.Concat(rules, fromOperator(o, ports...), fromServer(c, o, dashboard, agentPortOf(headOf(c))))
}

// ServerName is the label app.kubernetes.io/name on the Pod of raykeeper-server.
const ServerName = "raykeeper-server"

// fromServer returns no rule for a cluster that is not archived.
func fromServer(c *rayv1.RayCluster, o Options, ports ...int32) []networkingv1.NetworkPolicyIngressRule {
	if !o.History || !rayspec.KeepsHistory(c) {
		return nil
	}
	o.Operator.Labels = map[string]string{rayv1.LabelAppName: ServerName}
	return fromOperator(o, ports...)
}

func agentPortOf(g Group) int32 {
	if port, known := g.Port("dashboard-agent-listen-port", startcmd.AgentPort); known {
		return port
	}
	return startcmd.AgentPort
}

// fromOperator returns no rule for an operator whose Pods cannot be selected.
func fromOperator(o Options, ports ...int32) []networkingv1.NetworkPolicyIngressRule {
	if o.Operator.Namespace == "" || len(o.Operator.Labels) == 0 {
		return nil
	}
	operator := podsLabelled(o.Operator.Labels)
	operator[0].NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: o.Operator.Namespace}}
	return []networkingv1.NetworkPolicyIngressRule{{From: operator, Ports: policyPorts(ports...)}}
}

func podsLabelled(labels map[string]string) []networkingv1.NetworkPolicyPeer {
	return []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: maps.Clone(labels)}}}
}

func policyPorts(numbers ...int32) (ports []networkingv1.NetworkPolicyPort) {
	for _, number := range numbers {
		ports = append(ports, networkingv1.NetworkPolicyPort{Port: new(intstr.FromInt32(number))})
	}
	return ports
}

// defaultProtocol fills in what the API server would, so that a stored policy compares equal.
func defaultProtocol(ports []networkingv1.NetworkPolicyPort) {
	for i := range ports {
		ports[i].Protocol = cmp.Or(ports[i].Protocol, new(corev1.ProtocolTCP))
	}
}
