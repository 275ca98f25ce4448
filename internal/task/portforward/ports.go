package portforward

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// Port is one of a head's servers, and its place on this machine.
type Port struct {
	Name, Scheme string
	// Local is 0 for any free port, until the session listens.
	Local int

	remote    func(*rayv1.RayCluster) int32
	listeners []net.Listener
}

// Ports returns what a session with the object forwards. chosen holds local ports by name.
func Ports(object client.Object, chosen map[string]int) ([]*Port, error) {
	ports := []*Port{{Name: "dashboard", Scheme: "http", Local: startcmd.DashboardPort, remote: desired.DashboardListenPort}}
	switch object.(type) {
	case *rayv1.RayCluster:
		ports = append(ports, &Port{Name: "client", Scheme: "ray", Local: startcmd.ClientPort, remote: clientPort})
	case *rayv1.RayService:
		ports = append(ports, &Port{Name: "serve", Scheme: "http", Local: startcmd.ServePort, remote: servePort})
	}
	var names []string
	for _, port := range ports {
		names = append(names, port.Name)
	}
	for name, local := range chosen {
		i := slices.Index(names, name)
		switch {
		case i < 0:
			return nil, fmt.Errorf("--port %s: this session has no such port; use %s", name, strings.Join(names, " or "))
		case local < 0 || local > 65535:
			return nil, fmt.Errorf("--port %s=%d: use a number up to 65535, or 0 for any free port", name, local)
		}
		ports[i].Local = local
	}
	return ports, nil
}

func clientPort(cluster *rayv1.RayCluster) int32 {
	if port, known := desired.HeadGroup(&cluster.Spec, cluster.Annotations).Port("ray-client-server-port", startcmd.ClientPort); known {
		return port
	}
	return startcmd.ClientPort
}

func servePort(cluster *rayv1.RayCluster) int32 {
	for _, port := range desired.ServePorts(cluster) {
		if port.Name == "serve" && port.TargetPort.IntVal != 0 {
			return port.TargetPort.IntVal
		}
	}
	return startcmd.ServePort
}

// listen takes both loopback addresses, since localhost may mean either, and no other: whoever
// reaches these ports can run code in the cluster.
func (p *Port) listen() error {
	for _, host := range []string{"127.0.0.1", "::1"} {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(host), Port: p.Local})
		if err != nil && host == "::1" && !errors.Is(err, syscall.EADDRINUSE) {
			break // This machine has no IPv6.
		} else if err != nil {
			value := strings.TrimPrefix(p.Name+"=NUMBER", "=")
			return fmt.Errorf("%w: choose another port with --port %s, or 0 for any free one", err, value)
		}
		p.listeners = append(p.listeners, listener)
		p.Local = listener.Addr().(*net.TCPAddr).Port
	}
	return nil
}

// URL is where the port is on this machine.
func (p *Port) URL() string { return p.Scheme + "://localhost:" + strconv.Itoa(p.Local) }
