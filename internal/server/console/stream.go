package console

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/a-h/templ"
	"golang.org/x/sync/errgroup"

	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

const (
	eventStream = "text/event-stream"
	// heartbeat is the longest that a stream stays silent. The script counts on it.
	heartbeat = 10 * time.Second
	// leastRest keeps a page from being made more often than anybody can read it.
	leastRest = 250 * time.Millisecond
	// writeTimeout is how long a browser may take no data before its stream is given up.
	writeTimeout = 30 * time.Second
)

// events is a reply of server-sent events. It is safe for concurrent use.
type events struct {
	mu sync.Mutex
	w  http.ResponseWriter
}

func openStream(w http.ResponseWriter) *events {
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no") // An Ingress of nginx would hold the events back.
	return &events{w: w}
}

// send reports no failure, since that ends the request's context.
func (e *events) send(name string, data any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	control, encoder := http.NewResponseController(e.w), json.NewEncoder(e.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	encoder.SetEscapeHTML(false)
	_, _ = fmt.Fprintf(e.w, "event: %s\ndata: ", name)
	_ = encoder.Encode(data)
	_, _ = fmt.Fprintln(e.w)
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{})
}

// stream sends each part whenever it has changed, until the browser leaves or the page fails.
func (v *visit) stream(parts []part) {
	out := openStream(v.w)
	group, ctx := errgroup.WithContext(v.ctx())
	group.Go(func() error { return v.tellStanding(ctx, out) })
	for _, p := range parts {
		if p.make != nil {
			group.Go(func() error { return v.keepFresh(ctx, p, out) })
		}
	}
	if err := group.Wait(); v.ctx().Err() == nil {
		out.send("problem", v.streamed(problemOf(err)))
	}
}

// tellStanding says whether the index is cut off from Kubernetes: at once when that changes, and at each heartbeat.
func (v *visit) tellStanding(ctx context.Context, out *events) error {
	standing := func() any {
		if err := v.index.Outage(); err != nil {
			return "The server is cut off from Kubernetes, so this page may be out of date. " + problemOf(err).text
		}
		return ""
	}
	// The first word waits, so that a page which still fails does not hide its banner for a moment.
	for wait.Pause(ctx, 2*leastRest) {
		said := standing()
		out.send("standing", said)
		v.awaitOther(ctx, standing, said, heartbeat)
	}
	return ctx.Err()
}

func (v *visit) keepFresh(ctx context.Context, p part, out *events) error {
	var sent [sha256.Size]byte
	for {
		version, began := p.version(), time.Now()
		content, err := p.content(ctx)
		if err != nil {
			return err
		}
		html := templ.GetBuffer()
		if err := pages.Part(p.id, content).Render(ctx, html); err != nil {
			return err
		}
		if digest := sha256.Sum256(html.Bytes()); digest != sent {
			sent = digest
			out.send("part", html.String())
		}
		templ.ReleaseBuffer(html)
		// A costly part, such as the Pods of a large cluster, rests longer.
		rest := max(p.rest, leastRest, 2*time.Since(began))
		if !wait.Pause(ctx, rest) {
			return ctx.Err()
		}
		v.awaitOther(ctx, p.version, version, cmp.Or(p.every, heartbeat)-rest)
	}
}

// awaitOther returns once look gives something other than seen, or after the longest wait. It looks at each change of the index.
func (v *visit) awaitOther(ctx context.Context, look func() any, seen any, longest time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	for changed := v.index.Changed(); look() == seen; changed = v.index.Changed() {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}
