package history

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

// callTimeout bounds a call whose reply is no log.
const callTimeout = time.Minute

// Server is a connection to one raykeeper-server, through a port-forward and with the kubeconfig's own credentials.
type Server struct {
	pod       *corev1.Pod
	base      url.URL
	transport http.RoundTripper
}

func newServer(config *rest.Config, namespace, name string) (*Server, error) {
	if err := checkPod(namespace, name); err != nil {
		return nil, err
	}
	settings, err := config.TransportConfig()
	if err != nil {
		return nil, err
	}
	s := &Server{pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}}
	s.base = url.URL{Scheme: "https", Host: desired.ServerName}
	// The API server vouches for the tunnel's other end, so there is no certificate to check.
	settings.TLS.Insecure, settings.TLS.CAFile, settings.TLS.CAData, settings.TLS.ReloadCAFiles = true, "", nil, false
	settings.TLS.NextProtos = []string{"http/1.1"}
	settings.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	settings.DialHolder = &transport.DialHolder{Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return portforward.Pods{Server: config}.Dial(ctx, s.pod, record.TunnelPort)
	}}
	s.transport, err = transport.New(settings)
	return s, err
}

// directServer needs a config with a token, since no certificate can be shown without TLS.
func directServer(config *rest.Config, address string) (*Server, error) {
	wrapped, err := rest.HTTPWrappersForConfig(config, new(http.Transport))
	return &Server{base: url.URL{Scheme: "http", Host: address}, transport: wrapped}, err
}

// Close ends the tunnels that are not in use.
func (s *Server) Close() { utilnet.CloseIdleConnectionsFor(s.transport) }

func (s *Server) url(query string, path ...string) *url.URL {
	return &url.URL{Scheme: s.base.Scheme, Host: s.base.Host, Path: record.Path + "/" + strings.Join(path, "/"), RawQuery: query}
}

// refusal is the server's own reason for an error.
type refusal struct {
	status int
	reason string
}

func (r refusal) Error() string { return r.reason }
func (r refusal) Is(target error) bool {
	return target == ErrNotFound && r.status == http.StatusNotFound || target == ErrForbidden && r.status == http.StatusForbidden
}

func (s *Server) open(ctx context.Context, route *url.URL) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, route.String(), nil)
	if err != nil {
		return nil, err
	}
	reply, err := s.transport.RoundTrip(request)
	if err != nil && s.pod == nil {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("raykeeper-server does not answer: %w. See whether it runs: kubectl -n %s get pod %s",
			err, s.pod.Namespace, s.pod.Name)
	}
	if reply.StatusCode == http.StatusOK {
		return reply.Body, nil
	}
	defer reply.Body.Close()
	reason, _ := io.ReadAll(io.LimitReader(reply.Body, 4<<10)) // The status stands without it.
	return nil, refusal{reply.StatusCode, strings.TrimSpace(string(reason))}
}

func (s *Server) call(ctx context.Context, route *url.URL, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := s.open(ctx, route)
	if err != nil {
		return err
	}
	defer reply.Close()
	return json.NewDecoder(reply).Decode(into)
}

func (s *Server) list(ctx context.Context, query record.Query) (list record.List, err error) {
	err = s.call(ctx, s.url(query.Encode(), "records"), &list)
	return list, err
}

// Past is one record of a server.
type Past struct {
	*Server
	record.Summary
}

func (p *Past) route(query url.Values, path ...string) *url.URL {
	return p.url(query.Encode(), append([]string{"namespaces", p.Namespace, "records", p.ID}, path...)...)
}

// Describe names the record in a message.
func (p *Past) Describe() string {
	if p.Open() {
		return fmt.Sprintf("record %s of %s %s, which is still running", p.ID, p.Kind, p.Name)
	}
	return fmt.Sprintf("record %s of %s %s (%s at %s)", p.ID, p.Kind, p.Name, p.Result, diagnose.Time(p.End))
}

// Details returns all that says what happened.
func (p *Past) Details(ctx context.Context) (*record.Details, error) {
	details := &record.Details{}
	return details, p.call(ctx, p.route(nil), details)
}

// Pod returns the manifest of one of the record's Pods.
func (p *Past) Pod(ctx context.Context, name string) (manifest json.RawMessage, err error) {
	err = p.call(ctx, p.route(nil, "pods", name), &manifest)
	return manifest, err
}

// DriverLog returns that of a job's attempt, counted from 1, or with 0 of its last.
func (p *Past) DriverLog(ctx context.Context, attempt int) (io.ReadCloser, error) {
	return p.open(ctx, p.route(url.Values{"attempt": {strconv.Itoa(attempt)}}, "driver-log"))
}

// Search returns the lines of the record's logs that match, as record.Search writes them.
func (p *Past) Search(ctx context.Context, pattern string) (io.ReadCloser, error) {
	return p.open(ctx, p.route(url.Values{"pattern": {pattern}}, "search"))
}

// Logs returns a tar archive with a folder for each Pod of a node type, or with "" for every Pod.
func (p *Past) Logs(ctx context.Context, nodeType string) (io.ReadCloser, error) {
	return p.open(ctx, p.route(url.Values{"nodeType": {nodeType}}, "logs.tar"))
}

// Session returns the session whose dashboard shows the record.
func (p *Past) Session(ctx context.Context) (*Past, error) {
	session := &Past{Server: p.Server}
	return session, p.call(ctx, p.route(nil, "session"), &session.Summary)
}
