package autoscaler

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

// sidecarRig plays a sidecar, its GCS and its log, on a clock of its own.
type sidecarRig struct {
	*testing.T
	gcs   *raytest.GCS
	clock *clocktesting.FakePassiveClock
	view  View
	task  raywatch.Task[View, Health]

	rounds   int64
	failures []ray.GroupFailure
	// seen holds each verdict that differed from the one before.
	seen []Health

	mu     sync.Mutex
	log    string
	reads  int
	noLogs bool
}

var headMade = time.Unix(1e9, 0)

func newSidecarRig(t *testing.T, accounts ...client.Object) *sidecarRig {
	gcs, err := raytest.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(gcs.Close)
	r := &sidecarRig{T: t, gcs: gcs, clock: clocktesting.NewFakePassiveClock(headMade), seen: []Health{{}}}
	api := httptest.NewServer(http.HandlerFunc(r.serveLog))
	t.Cleanup(api.Close)
	r.view = View{Cluster: &apiclient.RayCluster{}, GCS: gcs.Address(), Head: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "head", CreationTimestamp: metav1.NewTime(headMade)},
		Spec:       corev1.PodSpec{ServiceAccountName: "c", Containers: []corev1.Container{{Name: "ray"}}},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "ray", Ready: true}}},
	}}
	live := fake.NewClientBuilder().WithObjects(accounts...).Build()
	logs := corev1client.NewForConfigOrDie(&rest.Config{Host: api.URL, QPS: -1})
	r.task = newSidecarWatch(apiclient.NewClient(nil, live), &raywatch.Dialer{}, logs, r.clock)
	t.Cleanup(r.task.Close)
	return r
}

func (r *sidecarRig) serveLog(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reads++
	if q := request.URL.Query(); q.Get("container") != "autoscaler" || q.Get("tailLines") == "" || q.Get("limitBytes") == "" {
		r.Errorf("unbounded or wrong request: %s", request.URL)
	}
	if r.noLogs {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	_, _ = io.WriteString(w, r.log)
}

func (r *sidecarRig) say(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log += text + "\n"
}

func (r *sidecarRig) list()   { r.say(fmt.Sprint(r.rounds, " Fetched pod data at resource version 1.")) }
func (r *sidecarRig) report() { r.gcs.SetReport(1, r.rounds, r.failures...) }
func (r *sidecarRig) work()   { r.list(); r.report() }
func (r *sidecarRig) idle()   {}

func (r *sidecarRig) raise(function string, status int) func() {
	return func() {
		r.say(`  File "x.py", line 1, in ` + function)
		r.say(fmt.Sprintf("requests.exceptions.HTTPError: %d Client Error: No for url: https://api/%d", status, r.rounds%3))
	}
}

// run lets time pass, with a round of the sidecar before each step, and returns how often the log was read.
func (r *sidecarRig) run(span time.Duration, round func()) int {
	for end := r.clock.Now().Add(span); r.clock.Now().Before(end); {
		r.rounds++
		round()
		health, pause := r.task.Step(r.Context(), r.view)
		if health != r.seen[len(r.seen)-1] {
			r.seen = append(r.seen, health)
		}
		r.clock.SetTime(r.clock.Now().Add(pause))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	reads := r.reads
	r.reads = 0
	return reads
}

// want checks every verdict since the last check, so a message that changes or flaps fails it.
func (r *sidecarRig) want(verdicts ...string) {
	r.Helper()
	var got []string
	for _, health := range r.seen[1:] {
		got = append(got, string(health.Status)+"/"+health.Reason)
	}
	if strings.Join(got, " ") != strings.Join(verdicts, " ") {
		r.Fatalf("got %v, want %v\n%v", got, verdicts, r.seen[1:])
	}
	r.seen = r.seen[len(r.seen)-1:]
}

const sidecarOK = "True/Autoscaling"

func TestWorkingSidecarCostsNoRequest(t *testing.T) {
	r := newSidecarRig(t)
	if reads := r.run(10*time.Minute, r.work); reads != 0 {
		t.Errorf("read the log %d times", reads)
	}
	r.want(sidecarOK)
}

func TestSidecarThatCannotRead(t *testing.T) {
	account := func(age time.Duration) []client.Object {
		meta := metav1.ObjectMeta{Namespace: "ns", Name: "c", CreationTimestamp: metav1.NewTime(headMade.Add(age))}
		return []client.Object{&corev1.ServiceAccount{ObjectMeta: meta}}
	}
	tests := map[string]struct {
		status   int
		accounts []client.Object
		reason   string
	}{
		"401":             {401, account(0), rayv1.ReasonUnauthorized},
		"newer account":   {401, account(time.Second), rayv1.ReasonAccountRecreated},
		"missing account": {401, nil, rayv1.ReasonAccountRecreated},
		"403":             {403, nil, rayv1.ReasonForbidden},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := newSidecarRig(t, test.accounts...)
			r.run(time.Minute, r.work)
			r.run(25*time.Second, r.raise("get", test.status))
			r.want(sidecarOK, "False/"+test.reason)
			r.run(2*time.Minute, r.raise("get", test.status))
			if reads := r.run(10*time.Minute, r.raise("get", test.status)); reads > 10 {
				t.Errorf("read the log %d times in 10 minutes", reads)
			}
			r.run(sidecarInterval, r.work)
			r.want(sidecarOK)
		})
	}
}

func TestSidecarThatCannotWrite(t *testing.T) {
	for name, trace := range map[string]func(r *sidecarRig, failing bool){
		"v1 restarts": func(r *sidecarRig, failing bool) {
			if failing && r.rounds%10 == 0 {
				r.failures = append(r.failures, ray.GroupFailure{})
			}
			r.gcs.SetReportV1(fmt.Sprintf(`{"non_terminated_nodes_time": %d, "monitor_pid": %d}`, r.rounds, len(r.failures)))
		},
		"v2 keeps its failures": func(r *sidecarRig, failing bool) {
			if failing {
				r.failures = append(r.failures, ray.GroupFailure{Since: r.clock.Now()})
			}
			r.report()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newSidecarRig(t)
			work := func() { r.list(); trace(r, false) }
			r.run(time.Minute, work)
			r.run(5*time.Minute, func() { r.list(); r.raise("patch", 403)(); trace(r, true) })
			r.run(90*time.Second, work)
			r.want(sidecarOK, "False/Forbidden", sidecarOK)
			if reads := r.run(5*time.Minute, work); reads != 0 {
				t.Errorf("read the log %d times after the recovery", reads)
			}
		})
	}
}

func TestSidecarWhoseReportsAreDroppedAfterARestart(t *testing.T) {
	r := newSidecarRig(t)
	r.run(time.Minute, r.work)
	r.run(10*time.Minute, r.list)
	r.want(sidecarOK)
	r.run(65*time.Second, r.raise("get", 403))
	r.run(70*time.Second, r.list)
	r.want("False/Forbidden", sidecarOK)
}

func TestHungSidecar(t *testing.T) {
	r := newSidecarRig(t)
	// A report from before the watch began proves nothing.
	r.work()
	r.run(time.Minute, r.idle)
	r.run(sidecarInterval, r.work)
	r.want("False/AutoscalerFailing", sidecarOK)
}

func TestSidecarGetsTimeToStart(t *testing.T) {
	r := newSidecarRig(t)
	r.run(sidecarStartup, r.idle)
	r.want()
	r.run(65*time.Second, r.idle)
	r.want("False/AutoscalerFailing")

	r = newSidecarRig(t)
	r.run(25*time.Second, r.raise("get", 403))
	r.want("False/Forbidden")
}

func TestSidecarWithLongRounds(t *testing.T) {
	r := newSidecarRig(t)
	r.view.Cluster.Spec.AutoscalerOptions = &rayv1.AutoscalerOptions{Env: []corev1.EnvVar{{Name: roundVariable, Value: "120"}}}
	for range 5 {
		r.work()
		if reads := r.run(2*time.Minute, r.idle); reads != 0 {
			t.Errorf("read the log %d times", reads)
		}
	}
	r.want(sidecarOK)
}

func TestSidecarBehindAnUnreachableGCS(t *testing.T) {
	r := newSidecarRig(t)
	r.run(time.Minute, r.work)
	r.gcs.Fail(codes.Unavailable)
	r.run(2*time.Minute, r.work)
	r.run(2*time.Minute, r.raise("get", 403))
	r.run(2*time.Minute, r.work)
	r.gcs.Heal()
	r.run(sidecarInterval, r.work)
	r.want(sidecarOK, "Unknown/GCSUnreachable", "False/Forbidden", "Unknown/GCSUnreachable", sidecarOK)
}

func TestSidecarWithoutALog(t *testing.T) {
	r := newSidecarRig(t)
	r.noLogs = true
	r.run(time.Minute, r.work)
	r.run(5*time.Minute, r.idle)
	r.run(sidecarInterval, r.work)
	r.want(sidecarOK, "Unknown/AutoscalerFailing", sidecarOK)
}
