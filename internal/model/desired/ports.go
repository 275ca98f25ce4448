package desired

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/lookup"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

var defaultPorts = []corev1.ContainerPort{
	{Name: portClient, ContainerPort: startcmd.ClientPort},
	{Name: portDashboard, ContainerPort: startcmd.DashboardPort},
	{Name: portGCS, ContainerPort: startcmd.GCSPort},
	{Name: portServe, ContainerPort: startcmd.ServePort},
}

// headPorts returns the candidates for the head Service's ports: those of a custom headService, then the
// generated ones.
func headPorts(c *rayv1.RayCluster) []corev1.ServicePort {
	return append(retargeted(c, c.Spec.HeadGroupSpec.HeadService), generatedPorts(c)...)
}

// addChosenPorts gives a head Service with a cluster IP the ports that Ray was given and the template leaves
// out. A headless Service reaches every port anyway, and the other types would open them to the outside.
func addChosenPorts(spec *corev1.ServiceSpec, c *rayv1.RayCluster) {
	if spec.Type != corev1.ServiceTypeClusterIP || spec.ClusterIP == corev1.ClusterIPNone {
		return
	}
	for _, server := range headOf(c).listeners(serveconfig.Proxy{}) {
		if server.chosen && server.names[0] != portAgent {
			spec.Ports = distinct(append(spec.Ports, tcpPort(server.names[0], server.port)))
		}
	}
}

// ServePorts returns the head's ports that are named serve or serve-*. With none of those, it
// returns the HTTP port that Serve is given, if there is one.
func ServePorts(c *rayv1.RayCluster) []corev1.ServicePort {
	ports := declaredServePorts(c)
	if port := ServeProxy(c.Annotations).HTTPPort; len(ports) == 0 && port != 0 {
		return []corev1.ServicePort{tcpPort(portServe, port)}
	}
	return ports
}

func declaredServePorts(c *rayv1.RayCluster) []corev1.ServicePort {
	ports := slices.DeleteFunc(headPorts(c), func(p corev1.ServicePort) bool {
		return p.Name != portServe && !strings.HasPrefix(p.Name, portServe+"-")
	})
	for i := range ports {
		ports[i].NodePort = 0 // The head Service holds the node port.
	}
	return distinct(ports)
}

// addGRPCPort gives a serve Service the gRPC port that the template leaves out, unless that would
// open it to the outside.
func addGRPCPort(spec *corev1.ServiceSpec, c *rayv1.RayCluster) {
	port := ServeProxy(c.Annotations).GRPCPort
	taken := func(p corev1.ServicePort) bool {
		return p.Name == portServeGRPC || p.Port == port || p.TargetPort.IntVal == port
	}
	if port != 0 && spec.Type == corev1.ServiceTypeClusterIP && !slices.ContainsFunc(spec.Ports, taken) {
		spec.Ports = append(spec.Ports, tcpPort(portServeGRPC, port))
	}
}

// serviceType is the type of a Service that is built on custom, which may be nil.
func serviceType(custom *corev1.Service, head *rayv1.HeadGroupSpec) corev1.ServiceType {
	return cmp.Or(orEmpty(custom).Spec.Type, head.ServiceType, corev1.ServiceTypeClusterIP)
}

// retargeted returns the ports of a user's Service. A port that targets the declared or the default port of
// one of Ray's servers keeps its number, but is pointed at the port that the server was given.
func retargeted(c *rayv1.RayCluster, custom *corev1.Service) []corev1.ServicePort {
	head, ports := headOf(c), CustomPorts(custom)
	listeners := head.listeners(ServeProxy(c.Annotations))
	for i := range ports {
		port, target := &ports[i], ports[i].TargetPort.IntVal
		server, moved := head.listenerFor(listeners, port.Name, target)
		if !moved || target == 0 || (target != server.defaultPort && target != declaredPort(head.Container, port.Name, 0)) {
			continue
		}
		port.TargetPort = intstr.FromInt32(server.port)
		if custom.Spec.ClusterIP == corev1.ClusterIPNone {
			port.Port = server.port // Clients of a headless Service dial the Pod itself.
		}
	}
	return ports
}

// declaredPort returns the number of the container's port of this name, or else the fallback.
func declaredPort(container *corev1.Container, name string, fallback int32) int32 {
	if port := lookup.Find(container.Ports, func(p corev1.ContainerPort) bool { return p.Name == name }); port != nil {
		return port.ContainerPort
	}
	return fallback
}

// CustomPorts returns the ports of a user's Service, which may be nil, each with a name, protocol and target.
func CustomPorts(custom *corev1.Service) []corev1.ServicePort {
	var ports []corev1.ServicePort
	for _, p := range orEmpty(custom).Spec.Ports {
		ports = append(ports, completed(*p.DeepCopy()))
	}
	return ports
}

func generatedPorts(c *rayv1.RayCluster) []corev1.ServicePort {
	head := headOf(c)
	declared := head.Container.Ports
	if len(declared) == 0 {
		declared = defaultPorts
	}
	var ports []corev1.ServicePort
	for _, p := range head.containerPorts(declared, ServeProxy(c.Annotations)) {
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

func tcpPort(name string, number int32) corev1.ServicePort {
	return completed(corev1.ServicePort{Name: name, Port: number, AppProtocol: new("tcp")})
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

// DashboardPort returns the head Service's port named dashboard, or else the one that the dashboard
// listens on, and whether the Service has that port.
func DashboardPort(c *rayv1.RayCluster) (port int32, exposed bool) {
	port = DashboardListenPort(c)
	for _, p := range HeadService(c, Options{}).Spec.Ports {
		if p.Name == portDashboard {
			return p.Port, true
		}
		exposed = exposed || p.Port == port
	}
	return port, exposed
}

// DashboardURL returns the HOST:PORT of the dashboard at the cluster's head Service.
func DashboardURL(cluster *rayv1.RayCluster, o Options) string {
	port, _ := DashboardPort(cluster)
	return fmt.Sprintf("%s:%d", headHost(cluster, o), port)
}

// MetricsPort returns the port of Ray's metrics on the Pods of a group. A name that no worker group has stands for the head.
func MetricsPort(cluster *rayv1.RayCluster, group string) int32 {
	g := headOf(cluster)
	if workers := rayspec.Group(&cluster.Spec, group); workers != nil {
		g = WorkerGroup(workers, cluster.Annotations)
	}
	port, known := g.Port("metrics-export-port", startcmd.MetricsPort)
	if known && (g.SetsPort("metrics-export-port") || !g.KeepsCommand()) {
		return port
	}
	return declaredPort(g.Container, portMetrics, startcmd.MetricsPort)
}

// DashboardListenPort returns the dashboard's port on the head Pod. Where the container chooses it,
// or writes its own `ray start`, the container's port named dashboard is the best evidence.
func DashboardListenPort(cluster *rayv1.RayCluster) int32 {
	head := headOf(cluster)
	port, known := head.Port("dashboard-port", startcmd.DashboardPort)
	if known && (head.SetsPort("dashboard-port") || !head.KeepsCommand()) {
		return port
	}
	return declaredPort(head.Container, portDashboard, startcmd.DashboardPort)
}
