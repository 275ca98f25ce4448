package network

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTable(t *testing.T) {
	var services []*corev1.Service
	var slices []*discoveryv1.EndpointSlice
	for name, ip := range map[string]string{"web": "10.96.0.5", "headless": "None"} {
		meta := metav1.ObjectMeta{Name: name, Namespace: "team", Labels: map[string]string{discoveryv1.LabelServiceName: name}}
		services = append(services, &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
			ClusterIP: ip,
			Ports:     []corev1.ServicePort{{Name: "http", Port: 80, Protocol: "TCP"}, {Name: "unserved", Port: 81, Protocol: "TCP"}},
		}})
		slices = append(slices, &discoveryv1.EndpointSlice{
			ObjectMeta: meta, AddressType: discoveryv1.AddressTypeIPv4,
			Ports: []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8000))}},
			Endpoints: []discoveryv1.Endpoint{
				{Addresses: []string{"10.244.0.3"}, Hostname: new("first")},
				{Addresses: []string{"10.244.0.4"}, Conditions: discoveryv1.EndpointConditions{Ready: new(false)}},
			},
		})
	}
	table := newTable(services, slices)
	if diff := cmp.Diff(map[string][]string{"10.96.0.5:80": {"10.244.0.3:8000"}}, table.backends); diff != "" {
		t.Error(diff)
	}
	for name, want := range map[string]string{
		"WEB.team.svc": "10.96.0.5", "headless.team.svc": "10.244.0.3", "first.headless.team.svc": "10.244.0.3",
		"10-244-0-9.team.pod": "10.244.0.9", "web.other.svc": "NXDOMAIN",
	} {
		reply := table.answer(new(dns.Msg).SetQuestion(name+".cluster.local.", dns.TypeA))
		got := dns.RcodeToString[reply.Rcode]
		if len(reply.Answer) == 1 {
			got = reply.Answer[0].(*dns.A).A.String()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	// An error here would make resolvers drop the IPv4 answer too.
	reply := table.answer(new(dns.Msg).SetQuestion("web.team.svc.cluster.local.", dns.TypeAAAA))
	if reply.Rcode != dns.RcodeSuccess || len(reply.Answer) > 0 {
		t.Errorf("IPv6 address of a known name: got %v, want an empty answer", reply)
	}
}
