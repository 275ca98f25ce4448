// Package lastcopy has raykeeper-server copy what Pods hold before the operator ends them.
//
// The server holds no finalizer and writes nothing to Kubernetes. Only the operator waits, by its own clock, so
// nothing that happens to the server can hold up a deletion for long.
package lastcopy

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
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Path is where the server takes a Request. It answers 204 once the copy is stored.
const Path = "/history/v1/last-copy"

const (
	// Patience is the longest wait. It leaves the deletion itself the rest of a minute.
	Patience    = 55 * time.Second
	dialTimeout = 2 * time.Second
	retryPause  = time.Second
	// A copy counts for reusedFor after it was first relied on, so that the steps of one removal wait only once.
	reusedFor = 15 * time.Second
	// forgottenAfter is when a copy that nobody came back for is too old to rely on.
	forgottenAfter = 2 * time.Minute
)

// Request asks for a last copy. It needs no credential: it reads nothing back, and only somebody who may read the
// cluster knows its UID.
type Request struct {
	Cluster types.UID `json:"cluster"`
	// Pods is empty when the whole cluster is to go.
	Pods []string `json:"pods,omitempty"`
}

// Gate asks for last copies, and remembers them. A nil one lets everything pass.
type Gate struct {
	url       string
	transport http.RoundTripper

	mu     sync.Mutex
	copies map[subject]*attempt
	swept  time.Time
	// failingSince is when the server first failed to answer, or zero if its last answer has come since.
	failingSince time.Time
}

// subject is one Pod, or with no name the whole cluster.
type subject struct {
	cluster types.UID
	pod     string
}

// attempt is one request, which may cover several subjects.
type attempt struct {
	// While the request is under way, done is open and expires is zero.
	done    chan struct{}
	expires time.Time
	relied  bool
	err     error
}

// NewGate returns a gate for the server at a URL, or nil if that is empty.
func NewGate(url string) *Gate {
	if url == "" {
		return nil
	}
	// With no Proxy, the environment's proxy settings do not apply.
	transport := &http.Transport{DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, IdleConnTimeout: time.Minute}
	return &Gate{url: strings.TrimRight(url, "/") + Path, transport: transport, copies: map[subject]*attempt{}}
}

// Pass asks whether these Pods may go, or with none the whole cluster. They may if pending is nil. Otherwise a copy is
// under way, and the caller asks again once pending is closed. If the copy has failed, the Pods may go all the same,
// and one call returns why.
func (g *Gate) Pass(cluster metav1.Object, pods ...string) (pending <-chan struct{}, missed error) {
	if g == nil || !rayspec.KeepsHistory(cluster) {
		return nil, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	g.sweep(now)
	subjects := []subject{{cluster: cluster.GetUID()}}
	if len(pods) > 0 {
		subjects = subjects[:0]
	}
	for _, pod := range pods {
		subjects = append(subjects, subject{cluster.GetUID(), pod})
	}
	if pending := g.start(subjects, now); pending != nil {
		return pending, nil
	}
	for _, s := range subjects {
		if a := g.copies[s]; !a.relied {
			a.relied, a.expires, missed = true, now.Add(reusedFor), cmp.Or(missed, a.err)
		}
	}
	return nil, missed
}

// BeforeDrain reports whether a watcher may have Ray end these Pods' nodes. It only logs a failure.
func (g *Gate) BeforeDrain(ctx context.Context, cluster metav1.Object, pods ...string) bool {
	pending, missed := g.Pass(cluster, pods...)
	if missed != nil {
		log.FromContext(ctx).Info("a worker is drained without a last copy of its logs", "pods", pods, "error", missed)
	}
	return pending == nil
}

// start asks for the copies that are lacking, and returns the channel of one that has not ended.
func (g *Gate) start(subjects []subject, now time.Time) (pending <-chan struct{}) {
	request, fresh, lacking := Request{Cluster: subjects[0].cluster}, &attempt{done: make(chan struct{})}, false
	for _, s := range subjects {
		if a := g.copies[s]; a == nil || a.expired(now) {
			g.copies[s], lacking = fresh, true
			if s.pod != "" {
				request.Pods = append(request.Pods, s.pod)
			}
		}
		if a := g.copies[s]; a.expires.IsZero() {
			pending = a.done
		}
	}
	if lacking {
		go g.run(request, fresh)
	}
	return pending
}

func (a *attempt) expired(now time.Time) bool { return !a.expires.IsZero() && now.After(a.expires) }

func (g *Gate) sweep(now time.Time) {
	if now.Sub(g.swept) > forgottenAfter {
		g.swept = now
		maps.DeleteFunc(g.copies, func(_ subject, a *attempt) bool { return a.expired(now) })
	}
}

func (g *Gate) run(request Request, a *attempt) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	answered, err := g.send(ctx, request)
	for g.worthRetrying(answered) && ctx.Err() == nil {
		time.Sleep(retryPause)
		if ctx.Err() == nil {
			answered, err = g.send(ctx, request)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	a.expires, a.err = time.Now().Add(forgottenAfter), err
	close(a.done)
}

// worthRetrying waits out a restart of the server. One that has been away for longer gets a single try.
func (g *Gate) worthRetrying(answered bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if answered {
		g.failingSince = time.Time{}
		return false
	}
	g.failingSince = cmp.Or(g.failingSince, time.Now())
	return time.Since(g.failingSince) < Patience
}

// send reports as answered any reply but that of a server which is starting or stopping.
func (g *Gate) send(ctx context.Context, request Request) (answered bool, err error) {
	body, _ := json.Marshal(request) // Strings always encode.
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, g.url, bytes.NewReader(body))
	if err != nil {
		return true, err
	}
	reply, err := g.transport.RoundTrip(post)
	if err != nil && ctx.Err() != nil {
		return false, fmt.Errorf("raykeeper-server has not finished within %s", Patience)
	} else if err != nil {
		return false, fmt.Errorf("raykeeper-server does not answer: %w", err)
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusNoContent {
		return true, nil
	}
	why, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<10)) // The status stands without it.
	return reply.StatusCode != http.StatusServiceUnavailable, errors.New(cmp.Or(strings.TrimSpace(string(why)), reply.Status))
}
