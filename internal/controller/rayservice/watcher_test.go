package rayservice

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

func TestLastErrorFollowsTheDashboardsError(t *testing.T) {
	refused, noServe := errors.New("connection refused"), errors.New("the dashboard answered 501")
	reset := func(port string) error { return errors.New("read tcp 10.0.0.1:" + port + "->10.0.0.2:8265: reset") }
	for name, tc := range map[string]struct {
		deployed bool
		errs     []error
		want     string
	}{
		"two failures":           {false, []error{refused, refused}, ""},
		"three":                  {false, []error{refused, refused, refused}, refused.Error()},
		"another error":          {false, []error{refused, refused, refused, noServe}, noServe.Error()},
		"a timeout after errors": {true, []error{refused, context.DeadlineExceeded}, context.DeadlineExceeded.Error()},
		"another local port":     {false, []error{refused, refused, reset("40001"), reset("40002")}, reset("40001").Error()},
		"an answer":              {false, []error{refused, refused, refused, nil}, ""},
		"a timeout at start":     {false, []error{context.DeadlineExceeded}, ""},
		"a timeout in service":   {true, []error{context.DeadlineExceeded}, context.DeadlineExceeded.Error()},
		"one refusal in service": {true, []error{refused}, ""},
	} {
		var w headWatcher
		if tc.deployed {
			w.reply.accepted.digest = "accepted"
		}
		for _, err := range tc.errs {
			w.countFailure(err)
		}
		if last := tc.errs[len(tc.errs)-1]; w.reply.lastError != tc.want || w.reply.failing != (last != nil) {
			t.Errorf("%s: got %+v, want the last error %q", name, w.reply, tc.want)
		}
	}
}

// watched is a dashboard, and a watcher whose steps the test takes itself.
type watched struct {
	*raytest.Dashboard
	t       *testing.T
	watcher *headWatcher
}

func listen(t *testing.T) *watched {
	t.Helper()
	dashboard, err := raytest.ListenDashboard("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(dashboard.Close)
	d := &watched{Dashboard: dashboard, t: t}
	d.restartWatcher()
	return d
}

func (d *watched) restartWatcher() {
	d.watcher = newHeadWatcher(&raywatch.Head{}, d.Address(), d.Address())
	d.t.Cleanup(d.watcher.Close)
}

func (d *watched) steps(n int, in watcherInput) (last reply) {
	for range n {
		last, _ = d.watcher.Step(d.t.Context(), in)
	}
	return last
}

func (d *watched) wantSent(want ...*deployRequest) {
	d.t.Helper()
	if !slices.EqualFunc(d.Deploys(), want, func(body []byte, r *deployRequest) bool { return string(body) == r.config }) {
		d.t.Errorf("sent %s", d.Deploys())
	}
}

func request(name string) *deployRequest {
	config := `{"applications":[{"name":"web","import_path":"` + name + `:app"}]}`
	return &deployRequest{config: config, body: []byte(config), digest: name}
}

func TestConfigIsSentOncePerSession(t *testing.T) {
	d, v1, v2 := listen(t), request("v1"), request("v2")
	accepted := d.steps(3, watcherInput{wanted: v1}).accepted
	d.wantSent(v1)

	d.restartWatcher()
	in := watcherInput{wanted: v1, record: serveRecord{Config: accepted.config, Digest: accepted.digest, Session: accepted.session}}
	d.steps(3, in)
	d.wantSent(v1)

	d.SetSession("next")
	d.steps(3, in)
	d.wantSent(v1, v1)

	d.steps(3, watcherInput{wanted: v2})
	d.wantSent(v1, v1, v2)
}

func TestRejectedConfigLeavesTheOldOneRunning(t *testing.T) {
	d, v1, v2, v3 := listen(t), request("v1"), request("v2"), request("v3")
	d.steps(1, watcherInput{wanted: v1})
	d.RejectDeploys("route_prefix is taken")
	got := d.steps(3, watcherInput{wanted: v2, fallback: v1})
	if got.rejected != "v2" || got.rejection != "route_prefix is taken" || got.accepted.digest != "v1" {
		t.Errorf("got %+v", got)
	}
	d.wantSent(v1, v2)

	d.RejectDeploys("")
	d.SetSession("next")
	d.steps(3, watcherInput{wanted: v2, fallback: v1})
	d.steps(3, watcherInput{wanted: v3, fallback: v1})
	d.wantSent(v1, v2, v1, v3)
}

func TestProxyIsDownOnlyAfterRepeatedFailures(t *testing.T) {
	d, in := listen(t), watcherInput{wanted: request("v1")}
	for _, tc := range []struct {
		healthy  bool
		steps    int
		up, down bool
	}{{true, 2, true, false}, {false, failureThreshold - 1, false, false}, {false, 1, false, true}, {true, 1, true, false}} {
		d.SetProxyHealthy(tc.healthy)
		if got := d.steps(tc.steps, in); got.proxyUp != tc.up || got.proxyDown != tc.down {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}

func TestLastErrorGivesTheDashboardsStatusCode(t *testing.T) {
	d := listen(t)
	for _, code := range []int{http.StatusServiceUnavailable, http.StatusNotImplemented} {
		d.Fail(code)
		if got := d.steps(failureThreshold, watcherInput{}).lastError; !strings.Contains(got, fmt.Sprint("answered ", code)) {
			t.Errorf("got %q for %d", got, code)
		}
	}
}
