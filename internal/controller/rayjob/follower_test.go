package rayjob

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

var submission = []byte(`{"submission_id": "id", "entrypoint": "true"}`)

func listen(t *testing.T) *raytest.Dashboard {
	t.Helper()
	dashboard, err := raytest.ListenDashboard("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(dashboard.Close)
	dashboard.SetSession("one")
	return dashboard
}

// follow returns the follower that an observation asks for, with its calls going to address.
func follow(t *testing.T, address string, seen observation) *follower {
	head := new(raywatch.Dialer).Head(seen.cluster, seen.head)
	f := &follower{query: seen.query(now), head: head, jobs: head.Jobs(address), clock: clock.RealClock{}}
	t.Cleanup(f.Close)
	return f
}

func TestWhenTheOperatorSubmits(t *testing.T) {
	for name, c := range map[string]struct {
		given edit
		want  bool
	}{
		"bound":           {all(), true},
		"not bound":       {unbound, false},
		"found under way": {adopted, false},
		"Ray has had it":  {stored(rayv1.JobRunning), false},
		"another mode":    {inMode(rayv1.K8sJobMode), false},
		"invalid":         {invalid, false},
		"suspended":       {suspended, false},
		"late":            {late, false},
		"deleted":         {deleted, false},
		"head gone":       {func(o *observation) { o.head = nil }, false},
		"cluster gone":    {noCluster, false},
		"Ray restarted":   {restarted, false},
	} {
		seen := observed(inMode(rayv1.HTTPMode), c.given)
		if got := seen.asksRay() && seen.submitsOverHTTP(seen.query(now)); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestFollowerSubmitsOnceAndOnlyToItsSession(t *testing.T) {
	dashboard := listen(t)
	f := follow(t, dashboard.Address(), observed())
	f.Step(t.Context(), submission)
	dashboard.Forget("id")
	if got, _ := f.Step(t.Context(), submission); got.job != nil || !got.everKnown {
		t.Errorf("the reply about a forgotten job is %+v", got)
	}
	dashboard.SetSession("two")
	follow(t, dashboard.Address(), observed()).Step(t.Context(), submission)
	if got := len(dashboard.Submissions()); got != 1 {
		t.Errorf("%d submissions", got)
	}
}

func TestFollowerEndsAtARejection(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost:
			http.Error(w, "ValueError: working_dir must be a remote URI", http.StatusBadRequest)
		case strings.HasPrefix(r.URL.Path, "/api/jobs/"):
			http.Error(w, "Job id does not exist", http.StatusNotFound)
		default:
			_, _ = io.WriteString(w, `{"ray_version": "2.54.0", "session_name": "one"}`)
		}
	}))
	defer server.Close()
	got, pause := follow(t, server.Listener.Addr().String(), observed()).Step(t.Context(), submission)
	if !strings.Contains(got.rejection, "must be a remote URI") || pause != stopPolling {
		t.Errorf("got %+v, and a pause of %s", got, pause)
	}
}

func TestFollowerStopsAJobOnce(t *testing.T) {
	for name, given := range map[string]edit{"deleted": deleted, "late": failing(rayv1.ReasonDeadline, 0)} {
		dashboard := listen(t)
		dashboard.SetJob("id", ray.Job{Status: "RUNNING"})
		f := follow(t, dashboard.Address(), observed(given))
		f.Step(t.Context(), nil)
		if got, _ := f.Step(t.Context(), nil); got.jobStatus() != rayv1.JobStopped || len(dashboard.Stops()) != 1 {
			t.Errorf("%s: got %s after the stops %v", name, got.jobStatus(), dashboard.Stops())
		}
	}
}

func TestFailureKeepsTheEndOfTheLogUnlessAskedNotTo(t *testing.T) {
	dashboard := listen(t)
	log := strings.Repeat("a line of the log\n", 100_000) + "the end\n"
	dashboard.SetJob("id", ray.Job{Status: "FAILED", Message: "failed", ExitCode: new(int32(3)), Log: log})
	for _, keeps := range []string{"true", "false"} {
		seen := observed(crashed)
		seen.job.Annotations = map[string]string{rayv1.AnnotationLogTail: keeps}
		*seen.reply, _ = follow(t, dashboard.Address(), seen).Step(t.Context(), nil)
		failure := planOf(seen).status.LastFailure
		tail := failure.LogTail
		if *failure.ExitCode != 3 || len(tail) > 4096 || strings.HasSuffix(tail, "the end\n") != (keeps == "true") {
			t.Errorf("%s: exit code %d, and a tail of %d bytes", keeps, *failure.ExitCode, len(tail))
		}
	}
}

func TestFollowerKeepsTheFirstErrorUntilACallSucceeds(t *testing.T) {
	dashboard := listen(t)
	f := follow(t, dashboard.Address(), observed())
	dashboard.Garble()
	first, _ := f.Step(t.Context(), nil)
	dashboard.Fail(http.StatusBadGateway)
	second, _ := f.Step(t.Context(), nil)
	dashboard.Heal()
	third, _ := f.Step(t.Context(), nil)
	if !first.failing() || second != first || third.failing() {
		t.Errorf("the replies are %+v, %+v and %+v", first, second, third)
	}
}

func TestHungDashboardDelaysNoPassAndNoOtherJob(t *testing.T) {
	r := &reconciler{Shared: reconcile.Shared{Heads: &raywatch.Dialer{}, Clock: clock.RealClock{}}}
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[ctrl.Request]())
	defer queue.ShutDown()
	if err := r.followers.Start(t.Context(), queue); err != nil {
		t.Fatal(err)
	}
	ask := func(name string, dashboard *raytest.Dashboard) *reply {
		seen := observed()
		seen.job.Name = name
		_, port, _ := net.SplitHostPort(dashboard.Address())
		seen.cluster.Spec.HeadGroupSpec.RayStartParams = map[string]string{"dashboard-port": port}
		latest, err := r.askRay(&seen, now)
		if err != nil {
			t.Fatal(err)
		}
		return latest
	}
	hung, healthy := listen(t), listen(t)
	hung.Hang()
	// A pass that waited for the call would have its timeout to report.
	if got := ask("hung", hung); got != nil {
		t.Errorf("the pass has waited for %+v", got)
	}
	for ask("healthy", healthy) == nil {
		queue.Get()
	}
	if got := ask("healthy", healthy); !got.answered {
		t.Errorf("the other job has the reply %+v", got)
	}
}
