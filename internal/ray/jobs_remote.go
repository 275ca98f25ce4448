package ray

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

const (
	packagesPath = "/api/packages/gcs/"
	// MaxPackage is the largest request that Ray's dashboard reads.
	MaxPackage = 100<<20 - 1
	// maxLogMessage is far above the 20,000 characters at which Ray ends a message after its line.
	maxLogMessage = 256 << 20
)

// Route is the way to a dashboard from outside its cluster.
type Route struct {
	// URL starts with http:// or https://, and may have a path.
	URL    string
	Header http.Header
	TLS    *tls.Config
	// Dial replaces the network. Without it, the environment's proxy settings apply.
	Dial func(ctx context.Context) (net.Conn, error)
}

// NewRemoteJobs returns a client of the dashboard at the end of a route.
func NewRemoteJobs(route Route, options ...Option) *Jobs {
	return &Jobs{dashboard: newRemoteDashboard(route, options)}
}

// NewRemoteWork is NewWork for the dashboard at the end of a route.
func NewRemoteWork(route Route, options ...Option) *Work {
	d := newRemoteDashboard(route, options)
	d.maxReply = maxStateReply
	return &Work{dashboard: d}
}

func newRemoteDashboard(route Route, options []Option) *dashboard {
	d := newDashboard("", options)
	d.base = strings.TrimRight(route.URL, "/")
	d.header = route.Header
	d.transport.TLSClientConfig = route.TLS
	if route.Dial == nil {
		d.transport.Proxy = http.ProxyFromEnvironment
	} else {
		d.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return route.Dial(ctx) }
	}
	return d
}

// HasPackage reports whether Ray holds gcs://name. Asking makes Ray keep it for ten more minutes.
func (j *Jobs) HasPackage(ctx context.Context, name string) (bool, error) {
	err := j.send(ctx, http.MethodGet, packagesPath+url.PathEscape(name), nil)
	if NotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// PutPackage stores a .zip or .whl file as gcs://name.
func (j *Jobs) PutPackage(ctx context.Context, name string, data []byte) error {
	return j.send(ctx, http.MethodPut, packagesPath+url.PathEscape(name), data)
}

// Log returns a job's log as far as it has been written.
func (j *Jobs) Log(ctx context.Context, id string) (string, error) {
	var reply struct {
		Logs string `json:"logs"`
	}
	roomy := *j.dashboard
	roomy.maxReply = maxLogMessage
	err := roomy.call(ctx, http.MethodGet, jobPath(id)+"/logs", nil, &reply)
	return reply.Logs, err
}

// Submission is what Ray keeps of the request that started a job. It does not tell what the entrypoint reserved.
type Submission struct {
	Entrypoint string            `json:"entrypoint"`
	RuntimeEnv json.RawMessage   `json:"runtime_env"`
	Metadata   map[string]string `json:"metadata"`
}

// Submission returns a job's request, or nil if Ray does not know the job. It is for sending to Ray again, so the
// token is not hidden in it.
func (j *Jobs) Submission(ctx context.Context, id string) (*Submission, error) {
	reply, err := j.open(ctx, http.MethodGet, jobPath(id), nil)
	if NotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer reply.Close()
	var submission Submission
	if json.NewDecoder(io.LimitReader(reply, maxDashboardReply)).Decode(&submission) != nil {
		return nil, errors.New("the dashboard's reply is not Ray's, or was cut off")
	}
	return &submission, nil
}

// FollowLog copies a job's log to out until Ray ends it, as it does when the job has ended. Ray
// always starts at the top, so the first seen bytes are left out. It returns the new count of
// bytes seen, also with an error.
func (j *Jobs) FollowLog(ctx context.Context, id string, seen int64, out io.Writer) (int64, error) {
	token, err := j.currentToken(ctx)
	if err != nil {
		return seen, err
	}
	dialer := websocket.Dialer{
		NetDialContext: j.transport.DialContext, Proxy: j.transport.Proxy, TLSClientConfig: j.transport.TLSClientConfig,
		HandshakeTimeout: 30 * time.Second,
	}
	conn, reply, err := dialer.DialContext(ctx, "ws"+strings.TrimPrefix(j.base, "http")+jobPath(id)+"/logs/tail", j.headers(token))
	if reply != nil {
		defer reply.Body.Close()
	}
	if err != nil {
		if reply != nil {
			explanation, _ := io.ReadAll(io.LimitReader(reply.Body, maxErrorReply))
			err = &statusError{code: reply.StatusCode, body: hide(string(explanation), token)}
		}
		return seen, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	conn.SetReadLimit(maxLogMessage)
	pieces := logPieces{conn: conn}
	for read := int64(0); ; {
		text, err := pieces.next()
		if websocket.IsCloseError(err, websocket.CloseNormalClosure) {
			return seen, nil
		}
		if err != nil {
			return seen, err
		}
		read += int64(len(text))
		if read > seen {
			unseen := text[len(text)-int(read-seen):]
			if _, err := io.WriteString(out, hide(string(unseen), token)); err != nil {
				return seen, err
			}
			seen = read
		}
	}
}

// logPieces gives the messages of a log, and a long one in parts, so that a line without end takes little memory.
type logPieces struct {
	conn *websocket.Conn
	// rest is what is left of a long message.
	rest io.Reader
}

func (p *logPieces) next() (text []byte, err error) {
	const most = 1 << 20
	if p.rest == nil {
		if _, p.rest, err = p.conn.NextReader(); err != nil {
			return nil, err
		}
	}
	text, err = io.ReadAll(io.LimitReader(p.rest, most))
	if len(text) < most {
		p.rest = nil
	}
	return text, err
}
