package ray

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const versionReply = `{"ray_version": "2.54.0", "session_name": "s"}`

// Each case answers one call badly. The next call must get its own answer, on a new connection if need be.
func TestPollerRecoversFromEachReply(t *testing.T) {
	type call struct {
		http.ResponseWriter
		*http.Request
		cancel func()
	}
	hang := func(c call) {
		c.cancel()
		<-c.Context().Done()
	}
	for name, tc := range map[string]struct {
		answer      func(call)
		wantError   string
		connections int
	}{
		"a good one": {func(c call) { fmt.Fprint(c.ResponseWriter, versionReply) }, "<nil>", 1},
		"an error":   {func(c call) { http.Error(c.ResponseWriter, "busy", http.StatusServiceUnavailable) }, "answered 503", 1},
		"a last one": {func(c call) {
			c.ResponseWriter.Header().Set("Connection", "close")
			fmt.Fprint(c.ResponseWriter, versionReply)
		}, "<nil>", 2},
		"a broken connection": {func(call) { panic(http.ErrAbortHandler) }, "<nil>", 2},
		"none":                {hang, context.Canceled.Error(), 2},
		"half a one": {func(c call) {
			fmt.Fprint(c.ResponseWriter, "{")
			c.ResponseWriter.(http.Flusher).Flush()
			hang(c)
		}, context.Canceled.Error(), 2},
		"too long a one": {func(c call) { fmt.Fprint(c.ResponseWriter, strings.Repeat(" ", maxDashboardReply+9)) }, "longer than", 2},
		"too long a header": {func(c call) {
			c.ResponseWriter.Header().Set("Padding", strings.Repeat("x", maxReplyHeader))
		}, "<nil>", 2},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		peers := make(chan string, 9)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if peers <- r.RemoteAddr; len(peers) == 2 {
				tc.answer(call{w, r, cancel})
			} else {
				fmt.Fprint(w, versionReply)
			}
		}))
		client := NewJobs(server.Listener.Addr().String(), Polled())
		_, before := client.Session(t.Context())
		_, err := client.Session(ctx)
		_, after := client.Session(t.Context())
		client.Close()
		server.Close()
		cancel()
		close(peers)
		connections := map[string]bool{}
		for peer := range peers {
			connections[peer] = true
		}
		others := errors.Join(before, after)
		if others != nil || !strings.Contains(fmt.Sprint(err), tc.wantError) || len(connections) != tc.connections {
			t.Errorf("%s: got %v over %d connections, and %v around it", name, err, len(connections), others)
		}
	}
}
