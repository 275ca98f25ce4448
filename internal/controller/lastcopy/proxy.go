package lastcopy

import (
	"cmp"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
)

// UseProxy sends the gate's requests through the API server, for an operator that has no route to Pods. It takes the
// server's host for a Service, by default of this namespace. The API server takes the operator's token off each request.
func (g *Gate) UseProxy(server *rest.Config, namespace string) error {
	if g == nil {
		return nil
	}
	direct, err := url.Parse(g.url)
	if err != nil {
		return err
	}
	proxy, _, err := rest.DefaultServerUrlFor(server)
	if err != nil {
		return err
	}
	service, domain, _ := strings.Cut(direct.Hostname(), ".")
	named, _, _ := strings.Cut(domain, ".")
	target := service + ":" + cmp.Or(direct.Port(), "80")
	g.url = proxy.JoinPath("api/v1/namespaces", cmp.Or(named, namespace), "services", target, "proxy", direct.Path).String()
	g.transport, err = rest.TransportFor(server)
	return err
}
