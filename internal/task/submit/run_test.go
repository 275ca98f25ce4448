package submit

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/task/logs"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/submit/upload"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWordsSurviveAShell(t *testing.T) {
	for want, words := range map[string][]string{
		"<a b><><$HOME><it's><*><x;y><A=b c><\n><~><#>": {"printf", "<%s>", "a b", "", "$HOME", "it's", "*", "x;y",
			"A=b c", "\n", "~", "#"},
		"x  y\n": {"A=x  y", "B=", "printenv", "A"},
		"2\n":    {"true && echo $((1+1))"},
	} {
		if got, err := exec.CommandContext(t.Context(), "sh", "-c", Entrypoint(words)).Output(); string(got) != want {
			t.Errorf("%q printed %q, %v", words, got, err)
		}
	}
}

// faultyRay is a dashboard behind a proxy, whose faults the tests choose.
type faultyRay struct {
	sync.Mutex
	status, end string
	// post answers a submission in place of Ray, once. drops is how many streams break off.
	post  func(http.ResponseWriter)
	drops int
	// dropped runs when a stream breaks off.
	dropped func()
	gone    bool
	// early is how many streams end in good order while the job runs.
	early int
}

func (f *faultyRay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	switch path := strings.TrimPrefix(r.URL.Path, "/ray"); {
	case f.gone:
		w.WriteHeader(http.StatusBadGateway)
	case r.Header.Get("X-Ray-Authorization") != "Bearer right" || r.Header.Get("X-Team") != "search":
		w.WriteHeader(http.StatusForbidden)
	case path == "/api/jobs/" && f.post != nil:
		f.post(w)
		f.post = nil
	case path == "/api/jobs/":
		f.status = "RUNNING"
		_, _ = io.WriteString(w, "{}")
	case path == "/api/jobs/id" && f.status != "":
		_ = json.NewEncoder(w).Encode(map[string]string{"status": f.status, "message": "exit code 7"})
	case path == "/api/jobs/id/stop":
		f.status = "STOPPED"
		_, _ = io.WriteString(w, "{}")
	case path == "/api/jobs/id/logs/tail":
		f.stream(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (f *faultyRay) stream(w http.ResponseWriter, r *http.Request) {
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	f.drops--
	if f.drops >= 0 {
		_ = conn.WriteMessage(websocket.TextMessage, []byte("één\n"))
		if f.dropped != nil {
			f.dropped()
		}
		return
	}
	f.early--
	if f.early < 0 {
		f.status = cmp.Or(f.end, "SUCCEEDED")
		_ = conn.WriteMessage(websocket.TextMessage, []byte("één\ntwee\n"))
	}
	_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""))
}

type trial struct {
	*faultyRay
	runner    *Runner
	plan      *Plan
	interrupt func()
	log, said strings.Builder
}

func newTrial(t *testing.T) *trial {
	t.Helper()
	tr := &trial{faultyRay: new(faultyRay)}
	server := httptest.NewTLSServer(tr.faultyRay)
	t.Cleanup(server.Close)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	route, err := ParseRoute(server.URL+"/ray/", `{"x-team": "search"}`, authority)
	must(t, err)

	job := &rayv1.RayJob{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "job"}}
	job.Spec.ClusterSelector, job.Spec.EntrypointNumGPUs, job.Spec.EntrypointNumCPUs = map[string]string{rayv1.LabelCluster: "c"}, 1, 4
	job.Status.JobDeploymentStatus, job.Status.RayClusterName = rayv1.JobDeploymentRunning, "c"
	tr.plan, err = Prepare(t.Context(), job, Request{
		Words: []string{"true"}, ID: "id", Follow: true, CPUs: new(0.5), Memory: 9, Metadata: `{"a":"b"}`, Resources: `{"TPU":2}`,
		RuntimeEnv: `{"env_vars":{"A":"\ud83d\ude00 a\/b\u0085"}}`,
	}, upload.NewPacker(nil))
	must(t, err)

	scheme := runtime.NewScheme()
	must(t, errors.Join(corev1.AddToScheme(scheme), rayv1.AddToScheme(scheme)))
	cluster := &rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "c"}}
	labels := map[string]string{rayv1.LabelCluster: "c", rayv1.LabelNodeType: rayv1.NodeTypeHead}
	withToken := []corev1.EnvVar{{Name: desired.EnvAuthMode, Value: "token"}}
	objects := fake.NewClientBuilder().WithScheme(scheme).WithObjects(cluster, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "head", Labels: labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "ray", Env: withToken}}},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "ray", Ready: true}}},
	}).Build()
	tr.runner = &Runner{
		Client: objects, Ray: portforward.Ray{Reader: objects, Route: route, Token: "right"},
		Follower: logs.Follower{
			Patience: time.Hour, Interval: time.Millisecond,
			Log: &tr.log, Say: func(text string) { tr.said.WriteString(text + "\n") }, Waiting: func(string) {},
		},
	}
	return tr
}

// dropAt breaks so many streams, and gives the job this status in Ray as they break.
func (tr *trial) dropAt(streams int, status string) {
	tr.drops, tr.dropped = streams, func() { tr.status = status }
}

// vanish breaks the stream for good, and gives the RayJob its last status.
func (tr *trial) vanish(status rayv1.RayJobStatus) {
	tr.drops, tr.dropped = 1, func() {
		var job rayv1.RayJob
		_ = tr.runner.Client.Get(context.Background(), client.ObjectKey{Namespace: "ns", Name: "job"}, &job)
		tr.gone, job.Status = true, status
		_ = tr.runner.Client.Update(context.Background(), &job)
	}
}

func TestRun(t *testing.T) {
	const whole, first = "één\ntwee\n", "één\n"
	answer := func(code int) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) { http.Error(w, "no", code) }
	}
	for name, c := range map[string]struct {
		set            func(*trial)
		log, err, said string
		deleted        bool
	}{
		"the stream breaks twice": {set: func(tr *trial) { tr.drops = 2 }, log: whole, said: "RayCluster c is not the job's own"},
		"it breaks at the end":    {set: func(tr *trial) { tr.dropAt(1, "SUCCEEDED") }, log: whole},
		"the end is never sent":   {set: func(tr *trial) { tr.dropAt(99, "SUCCEEDED") }, log: first, said: "could not be read"},
		"Ray ends it early":       {set: func(tr *trial) { tr.early = 3 }, log: whole, said: "Ray ends the log although"},
		"the job fails":           {set: func(tr *trial) { tr.end = "FAILED" }, log: whole, err: "failed: exit code 7"},
		"the job is stopped":      {set: func(tr *trial) { tr.end = "STOPPED" }, log: whole, err: "was stopped"},
		"Ray forgets the job":     {set: func(tr *trial) { tr.dropAt(1, "") }, log: first, err: "was lost"},
		"a submission fails once": {set: func(tr *trial) { tr.post = answer(503) }, log: whole},
		"it is rejected":          {set: func(tr *trial) { tr.post = answer(400) }, err: "Ray rejected", deleted: true},
		"the id is taken":         {set: func(tr *trial) { tr.status = "SUCCEEDED" }, err: "already has a job", deleted: true},
		"no token":                {set: func(tr *trial) { tr.runner.Ray.Token = "" }, err: "RAY_AUTH_TOKEN", deleted: true},
		"a wrong token":           {set: func(tr *trial) { tr.runner.Ray.Token = "wrong" }, err: "403", deleted: true},
		"an unknown authority":    {set: func(tr *trial) { tr.runner.Ray.Route.TLS = nil }, err: "certificate", deleted: true},
		"no wait":                 {set: func(tr *trial) { tr.plan.Follow = false }, said: "The job goes on"},
		"Ctrl-C": {set: func(tr *trial) {
			tr.runner.Waiting = func(why string) {
				if strings.HasPrefix(why, "reconnecting") {
					tr.interrupt()
				}
			}
			tr.drops = 1
		}, log: first, err: "interrupted", said: "To stop it: raykeeper job stop -n ns job"},
		"the cluster goes after a success": {set: func(tr *trial) { tr.vanish(rayv1.RayJobStatus{JobStatus: rayv1.JobSucceeded}) },
			log: first, said: "may be missing"},
		"the head is lost": {set: func(tr *trial) {
			tr.vanish(rayv1.RayJobStatus{JobDeploymentStatus: rayv1.JobDeploymentFailed, Message: "out of memory"})
		}, log: first, err: "out of memory"},
		"silence": {set: func(tr *trial) { tr.vanish(rayv1.RayJobStatus{}); tr.runner.Patience = 0 }, log: first,
			err: "cannot be followed", said: "The job goes on"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			tr.interrupt = cancel
			c.set(tr)
			err := tr.runner.Run(ctx, tr.plan)
			if (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
				t.Errorf("want the error %q, got %v", c.err, err)
			}
			if errors.Is(err, context.Canceled) != (ctx.Err() != nil) {
				t.Errorf("%v should be context.Canceled after Ctrl-C alone, since that sets the exit status", err)
			}
			if tr.log.String() != c.log || !strings.Contains(tr.said.String(), c.said) {
				t.Errorf("the log is %q, and the messages are\n%s", &tr.log, &tr.said)
			}
			err = tr.runner.Client.Get(t.Context(), client.ObjectKeyFromObject(tr.plan.Job), new(rayv1.RayJob))
			if (err != nil) != c.deleted {
				t.Errorf("reading the RayJob afterwards gives %v", err)
			}
		})
	}
}

func TestTheRequest(t *testing.T) {
	want := `{"entrypoint":"true","submission_id":"id","runtime_env":{"env_vars":{"A":"😀 a/b` + "\u0085" + `"}},"metadata":{"a":"b",` +
		`"raykeeper_reserved":"{\"entrypoint_num_cpus\":0.5,\"entrypoint_num_gpus\":1,\"entrypoint_memory\":9,` +
		`\"entrypoint_resources\":{\"TPU\":2}}"},` +
		`"entrypoint_num_cpus":0.5,"entrypoint_num_gpus":1,"entrypoint_resources":{"TPU":2},"entrypoint_memory":9}`
	if got := string(newTrial(t).plan.Body); got != want {
		t.Errorf("got %s", got)
	}
}
