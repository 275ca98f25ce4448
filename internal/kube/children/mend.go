package children

import (
	"cmp"

	policyv1 "k8s.io/api/policy/v1"

	corev1 "k8s.io/api/core/v1"

	networkingv1 "k8s.io/api/networking/v1"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// mendBody makes have, apart from its metadata, what want asks for. It returns false when that
// takes a new object. Kinds that are not listed, such as ServiceAccount, have nothing of ours there.
func mendBody(have, want client.Object) bool {
	switch have := have.(type) {
	case *corev1.Service:
		return mendService(&have.Spec, want.(*corev1.Service).Spec.DeepCopy())
	case *networkingv1.Ingress:
		spec := want.(*networkingv1.Ingress).Spec.DeepCopy()
		spec.IngressClassName = cmp.Or(spec.IngressClassName, have.Spec.IngressClassName) // Set by admission.
		have.Spec = *spec
	case *networkingv1.NetworkPolicy:
		have.Spec = *want.(*networkingv1.NetworkPolicy).Spec.DeepCopy()
	case *policyv1.PodDisruptionBudget:
		have.Spec = *want.(*policyv1.PodDisruptionBudget).Spec.DeepCopy()
	case *unstructured.Unstructured:
		have.Object["spec"] = want.(*unstructured.Unstructured).DeepCopy().Object["spec"]
	case *rbacv1.Role:
		have.Rules = want.(*rbacv1.Role).DeepCopy().Rules
	case *rbacv1.RoleBinding:
		binding := want.(*rbacv1.RoleBinding).DeepCopy()
		have.Subjects = binding.Subjects
		return have.RoleRef == binding.RoleRef
	}
	return true
}

// mendService keeps what the API server and load balancers allocate, and repeats the API server's
// defaults, so that a Service in order compares equal.
func mendService(have, want *corev1.ServiceSpec) bool {
	if (have.ClusterIP == corev1.ClusterIPNone) != (want.ClusterIP == corev1.ClusterIPNone) ||
		(want.ClusterIP != "" && want.ClusterIP != have.ClusterIP) {
		return false
	}
	want.Type = cmp.Or(want.Type, corev1.ServiceTypeClusterIP)
	want.SessionAffinity = cmp.Or(want.SessionAffinity, corev1.ServiceAffinityNone)
	want.InternalTrafficPolicy = cmp.Or(want.InternalTrafficPolicy, new(corev1.ServiceInternalTrafficPolicyCluster))
	want.ClusterIP, want.ClusterIPs = have.ClusterIP, have.ClusterIPs
	want.IPFamilyPolicy = cmp.Or(want.IPFamilyPolicy, have.IPFamilyPolicy)
	if len(want.IPFamilies) == 0 {
		want.IPFamilies = have.IPFamilies
	}
	if want.SessionAffinity == corev1.ServiceAffinityClientIP {
		want.SessionAffinityConfig = cmp.Or(want.SessionAffinityConfig, have.SessionAffinityConfig)
	}
	onNodes := want.Type == corev1.ServiceTypeNodePort || want.Type == corev1.ServiceTypeLoadBalancer
	if onNodes || len(want.ExternalIPs) > 0 {
		want.ExternalTrafficPolicy = cmp.Or(want.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if want.Type == corev1.ServiceTypeLoadBalancer {
		keepLoadBalancer(have, want)
	}
	for i := range want.Ports {
		completePort(&want.Ports[i], have.Ports, onNodes)
	}
	*have = *want
	return true
}

func keepLoadBalancer(have, want *corev1.ServiceSpec) {
	want.AllocateLoadBalancerNodePorts = cmp.Or(want.AllocateLoadBalancerNodePorts, new(true))
	want.LoadBalancerClass = cmp.Or(want.LoadBalancerClass, have.LoadBalancerClass)
	want.LoadBalancerIP = cmp.Or(want.LoadBalancerIP, have.LoadBalancerIP)
	if want.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		want.HealthCheckNodePort = cmp.Or(want.HealthCheckNodePort, have.HealthCheckNodePort)
	}
}

func completePort(port *corev1.ServicePort, old []corev1.ServicePort, onNodes bool) {
	port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
	if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
		port.TargetPort = intstr.FromInt32(port.Port)
	}
	for _, was := range old {
		if onNodes && was.Name == port.Name {
			port.NodePort = cmp.Or(port.NodePort, was.NodePort)
		}
	}
}
