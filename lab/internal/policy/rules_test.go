package policy

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func (w wall) String() string {
	if !w.stands {
		return "all"
	}
	var parts []string
	for _, o := range w.openings {
		text := o.peers.String()
		if o.except != nil {
			text += fmt.Sprint(" but ", o.except)
		}
		if o.protocol != "" {
			text += fmt.Sprintf(" %s %d-%d", o.protocol, o.firstPort, o.lastPort)
		}
		parts = append(parts, text)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func TestWallsOf(t *testing.T) {
	pod := func(namespace, app, ip string, port int32) member {
		ports := []corev1.ContainerPort{{Name: "web", Protocol: corev1.ProtocolTCP, ContainerPort: port}}
		return member{&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: map[string]string{"app": app}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Ports: ports}}},
		}, netip.MustParseAddr(ip)}
	}
	own := pod("home", "own", "10.244.0.10", 80)
	w := world{
		members:    []member{nameServer, own, pod("home", "friend", "10.244.0.11", 81), pod("away", "friend", "10.244.0.12", 82)},
		namespaces: map[string]map[string]string{"away": {"name": "away"}, "kube-system": {"name": "system"}},
	}
	const friend, in, out = "podSelector: {matchLabels: {app: friend}}", "policyTypes: [Ingress], ", "policyTypes: [Egress], "
	for _, tc := range []struct{ spec, ingress, egress string }{
		{in + friend, "all", "all"},
		{"policyTypes: [Ingress, Egress]", "[]", "[]"},
		{in + "ingress: [{}]", "[0.0.0.0/0]", "all"},
		{in + "ingress: [{from: [{" + friend + "}]}]", "[10.244.0.11/32]", "all"},
		{in + "ingress: [{from: [{" + friend + ", namespaceSelector: {}}]}]", "[10.244.0.11/32, 10.244.0.12/32]", "all"},
		{in + "ingress: [{from: [{namespaceSelector: {matchLabels: {name: away}}}]}]", "[10.244.0.12/32]", "all"},
		{in + "ingress: [{from: [{podSelector: {matchLabels: {app: nobody}}}]}]", "[]", "all"},
		{in + "ingress: [{from: [{" + friend + "}], ports: [{port: web}, {port: other}]}]", "[10.244.0.11/32 TCP 80-80]", "all"},
		{out + "egress: [{to: [{" + friend + "}], ports: [{port: web}]}]", "all", "[10.244.0.11/32 TCP 81-81]"},
		{out + "egress: [{ports: [{port: 5, endPort: 9}, {protocol: UDP}]}]", "all", "[0.0.0.0/0 TCP 5-9, 0.0.0.0/0 UDP 1-65535]"},
		{out + "egress: [{to: [{namespaceSelector: {matchLabels: {name: system}}}]}]", "all", "[10.244.0.2/32]"},
		{out + "egress: [{to: [{ipBlock: {cidr: 10.244.0.0/16, except: [10.244.1.0/24]}}]}]", "all", "[10.244.0.0/16 but [10.244.1.0/24]]"},
		{out + `egress: [{to: [{ipBlock: {cidr: "::/0"}}]}]`, "all", "[]"},
	} {
		policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "home"}}
		if err := yaml.UnmarshalStrict([]byte("{"+tc.spec+"}"), &policy.Spec); err != nil {
			t.Fatal(err)
		}
		w.policies = []*networkingv1.NetworkPolicy{policy}
		if got := w.wallsOf(own.Pod); got.ingress.String() != tc.ingress || got.egress.String() != tc.egress {
			t.Errorf("%s:\ngot  %s and %s\nwant %s and %s", tc.spec, got.ingress, got.egress, tc.ingress, tc.egress)
		}
	}
}
