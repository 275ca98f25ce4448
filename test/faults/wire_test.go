package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fault is what goes wrong with one request.
type fault string

const (
	crashBefore fault = "a crash before the request"
	crashAfter  fault = "a crash after the request"
	lostRequest fault = "a lost request"
	lostReply   fault = "a lost reply"
	unseen      fault = "a lost reply, and a watch that is a second late"
	lateError   fault = "500 after success"
	conflict    fault = "409"
	lostRace    fault = "an edit just before the write"
	throttled   fault = "429"
	serverError fault = "500"
)

var (
	passingFaults = []fault{lostRequest, lostReply, unseen, unseen, lateError, conflict, lostRace, throttled, serverError}
	errBroken     = errors.New("injected: the connection broke")
)

// wire holds the faults between a seed's operators and the API server.
type wire struct {
	mu sync.Mutex
	// writes and reads are the faults of the next requests. An empty one is no fault.
	writes, reads []fault
	// lagging has, by resource, a channel that closes when its watches may go on.
	lagging map[string]chan struct{}
	// expired names the resources whose next watch cannot resume.
	expired map[string]bool
	// stalePages is how many of the next requests for a later page find their list compacted away.
	stalePages int
	watches    []*watch
}

func (x *wire) with(edit func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	edit()
}

func (x *wire) take(queue *[]fault) (f fault) {
	x.with(func() {
		if len(*queue) > 0 {
			f, *queue = (*queue)[0], (*queue)[1:]
		}
	})
	return f
}

func (x *wire) lag(resource string) {
	x.with(func() {
		if x.lagging[resource] == nil {
			x.lagging[resource] = make(chan struct{})
		}
	})
}

// endLag lets the watches of one resource go on, or with "" those of all.
func (x *wire) endLag(only string) {
	x.with(func() {
		for resource, gate := range x.lagging {
			if only == "" || only == resource {
				close(gate)
				delete(x.lagging, resource)
			}
		}
	})
}

// drop breaks the watches of a resource. What they held back is lost.
func (x *wire) drop(resource string, expired bool) {
	x.with(func() {
		x.expired[resource] = expired
		x.watches = slices.DeleteFunc(x.watches, func(w *watch) bool {
			if w.resource == resource {
				w.cancel()
			}
			return w.ctx.Err() != nil
		})
	})
}

func (x *wire) heal() {
	x.endLag("")
	x.with(func() { x.writes, x.reads, x.expired, x.stalePages = nil, nil, map[string]bool{}, 0 })
}

func (p *process) RoundTrip(r *http.Request) (*http.Response, error) {
	switch at := r.URL.Path; {
	case p.crashed.Load():
		return nil, errBroken
	case r.URL.Query().Get("watch") == "true":
		return p.watch(r)
	case strings.Contains(at, "/leases") && r.Method != http.MethodGet:
		return p.writeLease(r)
	case strings.Contains(at, "/events"): // No invariant reads them, and storing them costs CPU.
		return jsonReply(r, http.StatusOK, "{}"), nil
	case strings.Contains(at, "/leases"), strings.Contains(at, "/selfsubject"):
		return p.next.RoundTrip(r)
	case r.URL.Query().Has("limit"):
		return p.page(r)
	case r.Method == http.MethodGet:
		return p.sendWith(p.wire.take(&p.wire.reads), r)
	}
	p.replicas.fence.RLock()
	defer p.replicas.fence.RUnlock()
	if !p.led.Load() {
		p.t.Errorf("an operator that never led sent %s %s", r.Method, r.URL.Path)
	}
	if p.replicas.leader.Load() != p || r.Context().Err() != nil {
		return nil, errBroken
	}
	// A write that has left is carried through, so that it lands before the next leader starts.
	reply, err := p.sendWith(p.wire.take(&p.wire.writes), r.WithContext(p.t.Context()))
	if err == nil && reply.StatusCode >= http.StatusBadRequest {
		p.note("  %d to %s %s", reply.StatusCode, r.Method, r.URL.Path)
	}
	return reply, err
}

// page makes a list come in pages of two objects, since a seed has too few for a real page.
func (p *process) page(r *http.Request) (*http.Response, error) {
	query, stale := r.URL.Query(), false
	p.wire.with(func() {
		stale = query.Has("continue") && p.wire.stalePages > 0
		if stale {
			p.wire.stalePages--
		}
	})
	if stale {
		tally.add("fault: 410 to a page")
		p.note("  an expired page: %s", r.URL.Path)
		return refuse(r, http.StatusGone, metav1.StatusReasonExpired), nil
	}
	query.Set("limit", "2")
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	return p.sendWith(p.wire.take(&p.wire.reads), r)
}

func (p *process) writeLease(r *http.Request) (*http.Response, error) {
	p.replicas.fence.Lock()
	defer p.replicas.fence.Unlock()
	reply, err := p.next.RoundTrip(r)
	if err == nil && reply.StatusCode < http.StatusMultipleChoices && p.replicas.leader.Swap(p) != p {
		p.led.Store(true)
		tally.add("leaders")
		p.note("  a new leader")
	}
	return reply, err
}

func (p *process) sendWith(f fault, r *http.Request) (*http.Response, error) {
	// No read meets a conflict, and only a write to an existing object can lose a race.
	reads, creates := r.Method == http.MethodGet, r.Method == http.MethodPost
	if f == "" || f == conflict && reads || f == lostRace && (reads || creates) {
		return p.next.RoundTrip(r)
	}
	tally.add("fault: " + string(f))
	p.note("  %s: %s %s", f, r.Method, r.URL.Path)
	if _, rest, found := strings.Cut(r.URL.Path, p.namespace+"/"); f == unseen && found {
		resource, _, _ := strings.Cut(rest, "/")
		p.wire.lag(resource)
		time.AfterFunc(time.Second, func() { p.wire.endLag(resource) })
	}
	if f == crashAfter || f == lostReply || f == unseen || f == lateError {
		if reply, err := p.next.RoundTrip(r); err == nil {
			reply.Body.Close()
		}
	}
	switch f {
	case crashBefore, crashAfter:
		p.crash()
	case conflict:
		return refuse(r, http.StatusConflict, metav1.StatusReasonConflict), nil
	case lostRace:
		return p.race(r)
	case throttled:
		return refuse(r, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests), nil
	case serverError, lateError:
		return refuse(r, http.StatusInternalServerError, metav1.StatusReasonInternalError), nil
	}
	return nil, errBroken
}

// race edits the object first, so that a write with a precondition gets the API server's own 409.
func (p *process) race(r *http.Request) (*http.Response, error) {
	edit, err := http.NewRequestWithContext(r.Context(), http.MethodPatch, "https://"+r.URL.Host+strings.TrimSuffix(r.URL.Path, "/status"),
		strings.NewReader(fmt.Sprintf(`{"metadata": {"annotations": {"example.com/race": "%d"}}}`, rand.Int())))
	if err != nil {
		return nil, err
	}
	edit.Header.Set("Content-Type", "application/merge-patch+json")
	if reply, err := p.plane.adminHTTP.Do(edit); err == nil {
		reply.Body.Close()
	}
	return p.next.RoundTrip(r)
}

func refuse(r *http.Request, code int, reason metav1.StatusReason) *http.Response {
	const status = `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "reason": %q, "message": "injected"}`
	reply := jsonReply(r, code, fmt.Sprintf(status, code, reason))
	if code == http.StatusTooManyRequests {
		reply.Header.Set("Retry-After", "1")
	}
	return reply
}

func jsonReply(r *http.Request, code int, body string) *http.Response {
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: code, Header: header, Body: io.NopCloser(strings.NewReader(body)), Request: r}
}

// watch is the body of a watch's reply, which can be held back or broken.
type watch struct {
	io.ReadCloser
	wire     *wire
	resource string
	ctx      context.Context
	cancel   func()
}

func (p *process) watch(r *http.Request) (*http.Response, error) {
	w := &watch{wire: &p.wire, resource: path.Base(r.URL.Path)}
	var expired bool
	p.wire.with(func() {
		expired = p.wire.expired[w.resource]
		delete(p.wire.expired, w.resource)
	})
	if expired {
		tally.add("fault: 410 to a watch")
		return refuse(r, http.StatusGone, metav1.StatusReasonExpired), nil
	}
	w.ctx, w.cancel = context.WithCancel(r.Context())
	reply, err := p.next.RoundTrip(r.WithContext(w.ctx))
	if err != nil {
		w.cancel()
		return nil, err
	}
	w.ReadCloser, reply.Body = reply.Body, w
	p.wire.with(func() { p.wire.watches = append(p.wire.watches, w) })
	return reply, nil
}

func (w *watch) Read(into []byte) (int, error) {
	n, err := w.ReadCloser.Read(into)
	var gate chan struct{}
	w.wire.with(func() { gate = w.wire.lagging[w.resource] })
	if gate != nil {
		select {
		case <-gate:
		case <-w.ctx.Done():
		}
	}
	if w.ctx.Err() != nil {
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

func (w *watch) Close() error {
	w.cancel()
	return w.ReadCloser.Close()
}
