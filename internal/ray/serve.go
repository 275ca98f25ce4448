package ray

import (
	"context"
	"errors"
	"io"
	"net/http"
)

const (
	servePath = "/api/serve/applications/"
	// maxServeReply leaves room for thousands of replicas, each of which Ray describes.
	maxServeReply = 32 << 20
)

// Serve is a client of one head's Serve API. It is safe for concurrent use, and sets no deadlines.
type Serve struct{ *dashboard }

// NewServe returns a client of the dashboard at HOST:PORT. It connects on first use.
func NewServe(address string, options ...Option) *Serve {
	d := newDashboard(address, options)
	d.maxReply = maxServeReply
	return &Serve{dashboard: d}
}

// NewRemoteServe is NewServe for the dashboard at the end of a route.
func NewRemoteServe(route Route, options ...Option) *Serve {
	d := newRemoteDashboard(route, options)
	d.maxReply = maxServeReply
	return &Serve{dashboard: d}
}

// Status returns the state of the applications that came from a config. Those that a program
// started with serve.run are left out.
func (s *Serve) Status(ctx context.Context) (*ServeStatus, error) {
	var reply serveReply
	if err := s.call(ctx, http.MethodGet, servePath+"?api_type=declarative", nil, &reply); err != nil {
		return nil, err
	}
	// Taking any JSON for an empty Serve would have the caller deploy again.
	if reply.Applications == nil {
		return nil, errors.New("the reply to " + servePath + " is not Ray's")
	}
	return reply.status(), nil
}

// Deploy replaces the config, and does not wait for the applications. After any error but a
// *Rejected, the config may or may not have arrived.
func (s *Serve) Deploy(ctx context.Context, config []byte) error {
	err := s.send(ctx, http.MethodPut, servePath, config)
	reply, answered := errors.AsType[*statusError](err)
	if !answered {
		return err
	}
	reply.body = colour.ReplaceAllString(reply.body, "")
	if !rejectsConfig(reply) {
		return reply
	}
	return &Rejected{Message: describeRejection(reply)}
}

// ProxyHealthy reports whether the Serve proxy at HOST:PORT takes requests. It keeps no connection.
func ProxyHealthy(ctx context.Context, address string, options ...Option) bool {
	proxy := newDashboard(address, options)
	proxy.token = nil // The proxy asks for no token.
	proxy.transport.DisableKeepAlives = true
	body, err := proxy.open(ctx, http.MethodGet, "/-/healthz", nil)
	if err != nil {
		return false
	}
	// Closing on unread data would reset the connection.
	_, _ = io.CopyN(io.Discard, body, maxErrorText)
	_ = body.Close()
	return true
}
