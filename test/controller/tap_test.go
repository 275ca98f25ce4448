package controller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// rbacRefusal tells RBAC's 403s from those of quotas and admission. Protobuf replies hold the text too.
var rbacRefusal = regexp.MustCompile(
	`(User .{1,200} cannot \w+ |cannot set (blockOwnerDeletion|an ownerRef)|attempting to grant RBAC)[ -~]*`)

var resourcePath = regexp.MustCompile(`/namespaces/[^/]+/([^/]+)`)

// request is one request of the operator.
type request struct {
	method, path, resource string
	watch, dryRun          bool
	body                   []byte
	// status is the API server's, even when the operator got a fault instead. It is 0 with no reply.
	status int
	ended  time.Time
}

type requests []request

func (list requests) String() string {
	var text strings.Builder
	for _, r := range list {
		fmt.Fprintln(&text, r.status, r.method, r.path)
	}
	return text.String()
}

type filter func(request) bool

func notWatch(r request) bool  { return !r.watch }
func isWrite(r request) bool   { return r.method != http.MethodGet && !isReview(r) }
func isReview(r request) bool  { return strings.HasPrefix(r.path, "/apis/authorization.k8s.io/") }
func notDryRun(r request) bool { return !r.dryRun }
func notEvent(r request) bool  { return r.resource != "events" }
func succeeded(r request) bool { return r.status/100 == 2 }

func creates(resource string) filter {
	return func(r request) bool { return r.method == http.MethodPost && r.resource == resource }
}

func deletes(resource string) filter {
	return func(r request) bool { return r.method == http.MethodDelete && r.resource == resource }
}

func mentions(name string) filter {
	return func(r request) bool { return strings.Contains(r.path, name) || bytes.Contains(r.body, []byte(name)) }
}

// fault stands between the operator and the API server. It may call send at any time, or never.
type fault func(send func() (*http.Response, error)) (*http.Response, error)

var errInjected = errors.New("injected: the connection broke")

// dropRequest fails a request that the API server never sees.
func dropRequest(func() (*http.Response, error)) (*http.Response, error) { return nil, errInjected }

// dropReply fails a request that the API server has carried out.
func dropReply(send func() (*http.Response, error)) (*http.Response, error) {
	reply, err := send()
	if err != nil {
		return nil, err
	}
	return nil, errors.Join(errInjected, reply.Body.Close())
}

// refuse answers in the API server's place.
func refuse(code int, reason metav1.StatusReason) fault {
	return func(func() (*http.Response, error)) (*http.Response, error) {
		body := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "reason": %q}`, code, reason)
		header := http.Header{"Content-Type": {"application/json"}}
		return &http.Response{StatusCode: code, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

// tap records the operator's requests, injects faults, and fails the test when RBAC refuses one.
type tap struct {
	t testing.TB
	// expectRefusals is for tests that take permissions away.
	expectRefusals atomic.Bool

	mu     sync.Mutex
	seen   requests
	faults []*injection
	paused map[string]*pause // By resource.
	// hidden holds, by resource, the name of an object that the operator's cache never gets.
	hidden sync.Map
	// underWay has a channel for each request that has been sent, which closes once it is in seen.
	underWay map[chan struct{}]bool
}

// pause holds back a resource's watches until over closes.
type pause struct {
	over chan struct{}
	// lost ends the watches that were held, without their events.
	lost bool
}

type injection struct {
	matches filter
	left    int
	fault   fault
}

func newTap(t testing.TB) *tap {
	return &tap{t: t, paused: map[string]*pause{}, underWay: map[chan struct{}]bool{}}
}

// settle waits for the requests that are under way: a test may have seen what one did before its reply comes.
func (a *tap) settle() {
	a.mu.Lock()
	waits := slices.Collect(maps.Keys(a.underWay))
	a.mu.Unlock()
	for _, done := range waits {
		<-done
	}
}

// requests returns the requests sent so far that pass every filter.
func (a *tap) requests(filters ...filter) requests {
	a.settle()
	a.mu.Lock()
	defer a.mu.Unlock()
	list := slices.Clone(a.seen)
	for _, passes := range filters {
		list = slices.DeleteFunc(list, func(r request) bool { return !passes(r) })
	}
	return list
}

func (a *tap) forget() {
	a.settle()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seen = nil
}

// inject applies a fault to the next requests that match.
func (a *tap) inject(times int, matches filter, f fault) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.faults = append(a.faults, &injection{matches, times, f})
}

// pauseWatch holds back the events of a resource, so that the operator's cache grows stale.
func (a *tap) pauseWatch(resource string) (resume func()) { return a.hold(resource, false) }

// loseEvents keeps the events of a resource from the operator for good. After expire it has to list again.
func (a *tap) loseEvents(resource string) (expire func()) {
	end := a.hold(resource, true)
	return func() {
		a.inject(1, func(r request) bool { return r.watch && r.resource == resource }, refuse(http.StatusGone, metav1.StatusReasonExpired))
		end()
	}
}

// hide leaves an object out of the cache's lists and watches. A read by name or by label still finds it.
func (a *tap) hide(resource, name string) { a.hidden.Store(resource, name) }

func (a *tap) hold(resource string, lost bool) (end func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	p := &pause{make(chan struct{}), lost}
	a.paused[resource] = p
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.paused, resource)
		close(p.over)
	}
}

func (a *tap) wrap(next http.RoundTripper) http.RoundTripper { return tapped{a, next} }

func (a *tap) takeFault(r request) fault {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, i := range a.faults {
		if i.left > 0 && i.matches(r) {
			i.left--
			return i.fault
		}
	}
	return nil
}

// begin notes that a request is being sent. The caller must record it afterwards.
func (a *tap) begin() (record func(request)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	done := make(chan struct{})
	a.underWay[done] = true
	return func(r request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		r.ended = time.Now()
		a.seen = append(a.seen, r)
		delete(a.underWay, done)
		close(done)
	}
}

type tapped struct {
	*tap
	next http.RoundTripper
}

func (a tapped) RoundTrip(out *http.Request) (*http.Response, error) {
	query := out.URL.Query()
	r := request{method: out.Method, path: out.URL.Path, watch: query.Get("watch") == "true", dryRun: query.Has("dryRun")}
	if match := resourcePath.FindStringSubmatch(r.path); match != nil {
		r.resource = match[1]
	}
	if out.Body != nil {
		body, err := io.ReadAll(out.Body)
		if err := errors.Join(err, out.Body.Close()); err != nil {
			return nil, err
		}
		r.body = body
	}
	if name, hides := a.hidden.Load(r.resource); hides && (r.watch || query.Has("limit")) {
		out = out.Clone(out.Context())
		out.URL.RawQuery += "&fieldSelector=" + url.QueryEscape(fmt.Sprint("metadata.name!=", name))
	}
	if f := a.takeFault(r); f != nil {
		// A fault may send the request after the operator has given up on it.
		return f(func() (*http.Response, error) { return a.send(out.Clone(a.t.Context()), r) })
	}
	if r.method == http.MethodDelete {
		// A Pod's deletion takes two writes. If stopping the operator cut it off between them, the Pod
		// would stay for good, since no Pod garbage collector runs here.
		return a.send(out.Clone(context.WithoutCancel(out.Context())), r)
	}
	return a.send(out.Clone(out.Context()), r)
}

func (a tapped) send(out *http.Request, r request) (*http.Response, error) {
	record := a.begin()
	defer func() { record(r) }()
	if len(r.body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(r.body))
	}
	delayAtRandom()
	reply, err := a.next.RoundTrip(out)
	delayAtRandom()
	if err != nil {
		return nil, err
	}
	r.status = reply.StatusCode
	if r.status == http.StatusForbidden {
		body, err := io.ReadAll(reply.Body)
		if err := errors.Join(err, reply.Body.Close()); err != nil {
			return nil, err
		}
		if refusal := rbacRefusal.Find(body); refusal != nil && !a.expectRefusals.Load() {
			a.t.Errorf("the chart's roles do not allow %s %s: %s", r.method, r.path, refusal)
		}
		reply.Body = io.NopCloser(bytes.NewReader(body))
	} else if r.watch {
		reply.Body = &pausable{reply.Body, out.Context(), a.tap, r.resource}
	}
	return reply, nil
}

// delayAtRandom sometimes waits under -jitter, which makes rare orders of events common.
func delayAtRandom() {
	if *jitter > 0 && rand.N(4) == 0 {
		time.Sleep(rand.N(*jitter))
	}
}

type pausable struct {
	io.ReadCloser
	ctx      context.Context
	tap      *tap
	resource string
}

func (p *pausable) Read(into []byte) (int, error) {
	n, err := p.ReadCloser.Read(into)
	delayAtRandom()
	p.tap.mu.Lock()
	held := p.tap.paused[p.resource]
	p.tap.mu.Unlock()
	if held != nil {
		select {
		case <-held.over:
		case <-p.ctx.Done():
		}
		if held.lost {
			return 0, io.EOF
		}
	}
	return n, err
}
