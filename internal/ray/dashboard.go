package ray

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// maxDashboardReply leaves room for a job's whole request, which Ray repeats in its status.
	maxDashboardReply = 8 << 20
	maxErrorReply     = 256 << 10
	maxReplyHeader    = 64 << 10
	maxErrorText      = 1 << 10
)

// dashboard is a connection to the HTTP server of one head.
type dashboard struct {
	access
	base      string
	transport *http.Transport
	poller    *poller
	// header goes with every request.
	header http.Header
	// maxReply bounds the bytes that call reads.
	maxReply int
}

func newDashboard(address string, options []Option) *dashboard {
	// With no Proxy, the environment's proxy settings do not apply. A bare transport follows no redirect.
	transport := &http.Transport{
		DialContext:            new(net.Dialer).DialContext,
		DisableCompression:     true,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: maxReplyHeader,
	}
	return &dashboard{
		access: accessOf(options), base: "http://" + address, maxReply: maxDashboardReply, transport: transport, poller: &poller{},
	}
}

// Close drops the client's idle connections.
func (d *dashboard) Close() {
	d.transport.CloseIdleConnections()
	d.poller.keep(nil)
}

func (d *dashboard) carrier(method string) http.RoundTripper {
	switch {
	case d.relay != nil:
		return d.relay
	case d.polled && method == http.MethodGet:
		return d.poller
	default:
		return d.transport
	}
}

// statusError is a reply other than 200. Its body is plain text, often a traceback.
type statusError struct {
	code int
	body string
}

func (e *statusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the dashboard answered %d: %s", e.code, lastError(e.body)), ": ")
}

// reason returns the error that Ray gave, or else the status.
func (e *statusError) reason() string { return cmp.Or(lastError(e.body), e.Error()) }

// NotFound reports whether a call failed because Ray does not have what was asked for.
func NotFound(err error) bool { return answered(err, http.StatusNotFound) }

func answered(err error, code int) bool {
	reply, ok := errors.AsType[*statusError](err)
	return ok && reply.code == code
}

// replyBody is the body of a 200 reply, with the token to hide in it.
type replyBody struct {
	io.ReadCloser
	token  string
	header http.Header
}

// open returns a 200 reply, for the caller to close. The path must be escaped.
func (d *dashboard) open(ctx context.Context, method, path string, body []byte) (*replyBody, error) {
	return d.openWith(ctx, method, path, body, nil)
}

// openWith is open with further headers. It also takes a 206, which answers a Range.
func (d *dashboard) openWith(ctx context.Context, method, path string, body []byte, header http.Header) (*replyBody, error) {
	token, err := d.currentToken(ctx)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, d.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = d.headers(token)
	maps.Copy(request.Header, header)
	if strings.HasPrefix(path, packagesPath) {
		request.Header.Set("Content-Type", "application/octet-stream")
	} else if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	request.Host = cmp.Or(d.header.Get("Host"), request.Host)
	reply, err := d.carrier(method).RoundTrip(request)
	if err != nil {
		return nil, &url.Error{Op: method, URL: d.base + path, Err: err}
	}
	if reply.StatusCode == http.StatusOK || reply.StatusCode == http.StatusPartialContent {
		return &replyBody{reply.Body, token, reply.Header}, nil
	}
	defer reply.Body.Close()
	explanation, err := io.ReadAll(io.LimitReader(reply.Body, maxErrorReply))
	if err != nil {
		return nil, fmt.Errorf("reading the dashboard's %d reply: %w", reply.StatusCode, err)
	}
	err = &statusError{code: reply.StatusCode, body: hide(string(explanation), token)}
	d.noteFailure(err)
	return nil, err
}

func (d *dashboard) headers(token string) http.Header {
	// The dashboard of Ray 2.39 answers 500 without a User-Agent.
	header := http.Header{"User-Agent": {"raykeeper"}}
	if token != "" {
		// Unlike Authorization, this header passes the API server's proxy.
		header.Set("X-Ray-Authorization", "Bearer "+token)
	}
	maps.Copy(header, d.header)
	return header
}

// send makes a request whose reply has nothing to say beyond its status.
func (d *dashboard) send(ctx context.Context, method, path string, body []byte) error {
	reply, err := d.open(ctx, method, path, body)
	if err == nil {
		_ = reply.Close()
	}
	return err
}

// call decodes a 200 reply into result.
func (d *dashboard) call(ctx context.Context, method, path string, body []byte, result any) error {
	reply, err := d.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	data, err := readAtMost(reply, d.maxReply)
	if err != nil {
		return err
	}
	if reply.token != "" && bytes.Contains(data, []byte(reply.token)) {
		data = []byte(hide(string(data), reply.token))
	}
	if err := json.Unmarshal(data, result); err != nil {
		return fmt.Errorf("the dashboard's reply is not Ray's: %s", firstBytes(err.Error(), maxErrorText))
	}
	return nil
}

func readAtMost(reply io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reply, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("reading the dashboard's reply: %w", err)
	}
	if len(data) > limit {
		return nil, fmt.Errorf("the dashboard's reply is longer than %d MiB", limit>>20)
	}
	return data, nil
}

// Session returns the name of the head's Ray session, or "" from a Ray that does not tell it.
func (d *dashboard) Session(ctx context.Context) (string, error) {
	_, session, err := d.Version(ctx)
	return session, err
}

// Version returns the version of Ray, and what Session does.
func (d *dashboard) Version(ctx context.Context) (version, session string, err error) {
	var reply struct {
		Version string `json:"ray_version"`
		Session string `json:"session_name"`
	}
	if err := d.call(ctx, http.MethodGet, "/api/version", nil, &reply); err != nil {
		return "", "", err
	}
	if reply.Version == "" || len(reply.Version) > maxName || len(reply.Session) > maxName {
		return "", "", errors.New("the reply to /api/version is not Ray's")
	}
	return reply.Version, reply.Session, nil
}
