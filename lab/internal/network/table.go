package network

import (
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
)

// table is all that DNS and the proxy know. It does not change once made.
type table struct {
	// names maps a fully qualified name to its IPs.
	names map[string][]string
	// backends maps a Service's IP and port to those of its ready endpoints.
	backends map[string][]string
}

func newTable(services []*corev1.Service, slices []*discoveryv1.EndpointSlice) *table {
	t := &table{names: map[string][]string{}, backends: map[string][]string{}}
	byName := map[string]*corev1.Service{}
	for _, service := range services {
		name := serviceName(service.Name, service.Namespace)
		byName[name] = service
		if hasIP(service) {
			t.names[name] = []string{service.Spec.ClusterIP}
		}
	}
	for _, slice := range slices {
		service := byName[serviceName(slice.Labels[discoveryv1.LabelServiceName], slice.Namespace)]
		if service == nil || slice.AddressType != discoveryv1.AddressTypeIPv4 {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			// With publishNotReadyAddresses, the EndpointSlice controller marks every endpoint ready.
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				t.add(service, slice.Ports, endpoint)
			}
		}
	}
	return t
}

func (t *table) add(service *corev1.Service, targets []discoveryv1.EndpointPort, endpoint discoveryv1.Endpoint) {
	name, ip := serviceName(service.Name, service.Namespace), endpoint.Addresses[0]
	t.names[ptr.Deref(endpoint.Hostname, strings.ReplaceAll(ip, ".", "-"))+"."+name] = []string{ip}
	if !hasIP(service) {
		t.names[name] = append(t.names[name], ip)
		return
	}
	for _, port := range service.Spec.Ports {
		for _, target := range targets {
			if port.Protocol == corev1.ProtocolTCP && target.Port != nil && ptr.Deref(target.Name, "") == port.Name {
				front := address(service.Spec.ClusterIP, port.Port)
				t.backends[front] = append(t.backends[front], address(ip, *target.Port))
			}
		}
	}
}

// lookup returns the IPs of a fully qualified name.
func (t *table) lookup(name string) []string {
	name = strings.ToLower(name)
	if rest, ok := strings.CutSuffix(name, ".pod."+Domain+"."); ok {
		dashed, namespace, _ := strings.Cut(rest, ".")
		if ip := net.ParseIP(strings.ReplaceAll(dashed, "-", ".")); ip != nil && namespace != "" {
			return []string{ip.String()}
		}
	}
	return t.names[name]
}

func serviceName(name, namespace string) string {
	return name + "." + namespace + ".svc." + Domain + "."
}

func hasIP(service *corev1.Service) bool { return net.ParseIP(service.Spec.ClusterIP) != nil }

func address(ip string, port int32) string { return net.JoinHostPort(ip, strconv.Itoa(int(port))) }
