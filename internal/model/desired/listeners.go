package desired

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/lookup"
	"github.com/raykeeper/raykeeper/internal/ray/serveconfig"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// The usual names of Ray's ports.
const (
	portGCS       = "gcs-server"
	portDashboard = "dashboard"
	portClient    = "client"
	portMetrics   = "metrics"
	portAgent     = "dashboard-agent"
	portServe     = "serve"
	portServeGRPC = "serve-grpc"
)

// rayServer is a server that an option of `ray start` gives a port.
type rayServer struct {
	// names are the names that manifests give its port. Generated ports get the first.
	names       []string
	option      string
	defaultPort int32
	headOnly    bool
}

var rayServers = []rayServer{
	{[]string{portGCS, "gcs"}, "port", startcmd.GCSPort, true},
	{[]string{portDashboard}, "dashboard-port", startcmd.DashboardPort, true},
	{[]string{portClient}, "ray-client-server-port", startcmd.ClientPort, true},
	{[]string{portMetrics}, "metrics-export-port", startcmd.MetricsPort, false},
	{[]string{portAgent}, "dashboard-agent-listen-port", startcmd.AgentPort, false},
}

// listener is a server of Ray whose port is known.
type listener struct {
	rayServer
	port int32
	// chosen means that the user gave Ray the port.
	chosen bool
}

// listeners returns the servers that container ports and Services follow. A port that the user has
// not chosen counts only for the GCS and the dashboard: one named metrics or client may be that of
// the user's own program.
func (g Group) listeners(proxy serveconfig.Proxy) []listener {
	var list []listener
	for _, server := range rayServers {
		port, known := g.Port(server.option, server.defaultPort)
		name, chosen := server.names[0], g.SetsPort(server.option)
		switch {
		case !known || (server.headOnly && !g.Head):
		case name == portDashboard && g.hidesDashboard():
		case chosen || (!g.KeepsCommand() && (name == portGCS || name == portDashboard)):
			list = append(list, listener{server, port, chosen})
		}
	}
	if proxy.HTTPPort != 0 {
		list = append(list, listener{rayServer{names: []string{portServe}, defaultPort: startcmd.ServePort}, proxy.HTTPPort, true})
	}
	if proxy.GRPCPort != 0 {
		list = append(list, listener{rayServer{names: []string{portServeGRPC}}, proxy.GRPCPort, true})
	}
	return list
}

// hidesDashboard reports whether no other Pod can reach the dashboard itself.
func (g Group) hidesDashboard() bool {
	on, set := startcmd.ParseBool(shellword.Parse(g.Params["include-dashboard"]).Text)
	host := shellword.Parse(g.Params["dashboard-host"]).Text
	return (set && !on) || host == "localhost" || host == "::1" || strings.HasPrefix(host, "127.")
}

// listenerFor returns the server that a port of this name should lead to, and whether the port must move there.
//
// A port stays if another container declares its number: that is a proxy in front of Ray, often one that asks
// for a login. A container need not declare its port, so on an exposed head any other container counts as
// such a proxy. Guessing wrong would open Ray to the outside.
func (g Group) listenerFor(listeners []listener, name string, number int32) (*listener, bool) {
	server := lookup.Find(listeners, func(l listener) bool { return slices.Contains(l.names, name) })
	if server == nil || server.port == number {
		return nil, false
	}
	proxied := slices.ContainsFunc(g.sidecars(), func(c corev1.Container) bool {
		return g.exposed || slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == number })
	})
	return server, !proxied
}

// sidecars returns the user's containers that run beside Ray.
func (g Group) sidecars() []corev1.Container {
	pod := &g.Template.Spec
	native := slices.DeleteFunc(slices.Clone(pod.InitContainers), func(c corev1.Container) bool { return c.RestartPolicy == nil })
	others := append(native, pod.Containers[min(1, len(pod.Containers)):]...)
	return slices.DeleteFunc(others, func(c corev1.Container) bool { return c.Name == rayv1.SubmitterContainer })
}

// containerPorts returns declared with the numbers that Ray was given, and with a port for metrics.
func (g Group) containerPorts(declared []corev1.ContainerPort, proxy serveconfig.Proxy) []corev1.ContainerPort {
	ports, listeners := slices.Clone(declared), g.listeners(proxy)
	for i := range ports {
		port := &ports[i]
		server, moved := g.listenerFor(listeners, port.Name, port.ContainerPort)
		if !moved {
			continue
		}
		if g.Template.Spec.HostNetwork && port.HostPort != 0 {
			port.HostPort = server.port // Kubernetes demands that the two are equal.
		}
		port.ContainerPort = server.port
	}
	metrics, _ := g.Port("metrics-export-port", startcmd.MetricsPort)
	taken := func(p corev1.ContainerPort) bool { return p.Name == portMetrics || p.ContainerPort == metrics }
	if !slices.ContainsFunc(ports, taken) {
		ports = append(ports, corev1.ContainerPort{Name: portMetrics, ContainerPort: metrics})
	}
	return ports
}

// ServeProxy returns where Serve takes requests on a cluster with these annotations.
func ServeProxy(annotations map[string]string) serveconfig.Proxy {
	var proxy serveconfig.Proxy
	valid := func(port int32) bool { return port == 0 || len(validation.IsValidPortNum(int(port))) == 0 }
	err := json.Unmarshal([]byte(annotations[rayv1.AnnotationServeProxy]), &proxy)
	if err != nil || !valid(proxy.HTTPPort) || !valid(proxy.GRPCPort) {
		return serveconfig.Proxy{}
	}
	return proxy
}
