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

// ServeProxy is a client of one of Serve's proxies. It must be closed.
type ServeProxy struct{ server *dashboard }

// NewServeProxy returns a client of the proxy at HOST:PORT. It connects on first use.
func NewServeProxy(address string, options ...Option) *ServeProxy {
	server := newDashboard(address, options)
	server.polled = true
	server.token = nil // The proxy asks for no token.
	return &ServeProxy{server}
}

// Close drops the client's connection.
func (p *ServeProxy) Close() { p.server.Close() }

// Healthy reports whether the proxy takes requests.
func (p *ServeProxy) Healthy(ctx context.Context) bool {
	body, err := p.server.open(ctx, http.MethodGet, "/-/healthz", nil)
	if err != nil {
		return false
	}
	// Only a connection that has been read to its end is used again.
	_, _ = io.CopyN(io.Discard, body, maxErrorText)
	_ = body.Close()
	return true
}
