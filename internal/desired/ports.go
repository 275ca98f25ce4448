package desired

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/raystart"
)

const (
	portDashboard = "dashboard"
	portMetrics   = "metrics"
	portServe     = "serve"
)

var defaultPorts = []corev1.ContainerPort{
	{Name: "client", ContainerPort: raystart.ClientPort},
	{Name: portDashboard, ContainerPort: raystart.DashboardPort},
	{Name: "gcs-server", ContainerPort: raystart.GCSPort},
	{Name: portServe, ContainerPort: raystart.ServePort},
}

// HeadPorts returns the head Service's ports: those of a custom headService, then the generated
// ones whose names and numbers are still free.
func HeadPorts(head *rayv1.HeadGroupSpec) []corev1.ServicePort {
	return distinct(append(CustomPorts(head), generatedPorts(head)...))
}

// ServePorts returns the head's ports that are named serve or serve-*.
func ServePorts(head *rayv1.HeadGroupSpec) []corev1.ServicePort {
	ports := slices.DeleteFunc(append(CustomPorts(head), generatedPorts(head)...), func(p corev1.ServicePort) bool {
		return p.Name != portServe && !strings.HasPrefix(p.Name, portServe+"-")
	})
	for i := range ports {
		ports[i].NodePort = 0 // the head Service holds it
	}
	return distinct(ports)
}

// CustomPorts returns the ports of a custom headService, each with a name, protocol and target.
func CustomPorts(head *rayv1.HeadGroupSpec) []corev1.ServicePort {
	return completedPorts(head.HeadService)
}

func completedPorts(custom *corev1.Service) []corev1.ServicePort {
	if custom == nil {
		return nil
	}
	var ports []corev1.ServicePort
	for _, p := range custom.Spec.Ports {
		ports = append(ports, completed(*p.DeepCopy()))
	}
	return ports
}

func generatedPorts(head *rayv1.HeadGroupSpec) []corev1.ServicePort {
	declared := rayContainer(&head.Template).Ports
	if len(declared) == 0 {
		declared = defaultPorts
	}
	var ports []corev1.ServicePort
	for _, p := range append(slices.Clone(declared), corev1.ContainerPort{Name: portMetrics, ContainerPort: raystart.MetricsPort}) {
		port := completed(corev1.ServicePort{Name: p.Name, Port: p.ContainerPort, Protocol: p.Protocol})
		if port.Protocol == corev1.ProtocolTCP {
			port.AppProtocol = new("tcp")
		}
		ports = append(ports, port)
	}
	ports = distinct(ports)
	slices.SortFunc(ports, func(a, b corev1.ServicePort) int { return cmp.Compare(a.Name, b.Name) })
	return ports
}

// completed fills in what the API server would, so that a stored port compares equal.
func completed(p corev1.ServicePort) corev1.ServicePort {
	p.Protocol = cmp.Or(p.Protocol, corev1.ProtocolTCP)
	if p.Name == "" {
		p.Name = fmt.Sprintf("%d-port", p.Port)
		if p.Protocol != corev1.ProtocolTCP {
			p.Name += "-" + strings.ToLower(string(p.Protocol))
		}
	}
	if p.TargetPort == intstr.FromInt32(0) || p.TargetPort == intstr.FromString("") {
		p.TargetPort = intstr.FromInt32(p.Port)
	}
	return p
}

// distinct keeps the first port of each name and of each number, as a Service requires.
func distinct(ports []corev1.ServicePort) []corev1.ServicePort {
	names, numbers := map[string]bool{}, map[string]bool{}
	var kept []corev1.ServicePort
	for _, p := range ports {
		number := fmt.Sprint(p.Port, p.Protocol)
		if !names[p.Name] && !numbers[number] {
			names[p.Name], numbers[number] = true, true
			kept = append(kept, p)
		}
	}
	return kept
}
