package raytest

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// Dashboard is a server of Ray's Jobs and Serve APIs, and of a Serve proxy's health check. Its
// methods are safe for concurrent use.
type Dashboard struct {
	server  *http.Server
	address string

	mu          sync.Mutex
	session     string
	jobs        map[string]ray.Job
	actors      []ray.Actor
	tasks       []ray.Task
	submissions [][]byte
	stops       []string
	serving     serving
	calls       int
	// fault reports whether it has dealt with the request.
	fault  func(http.ResponseWriter, *http.Request) bool
	healed chan struct{}
}

// ListenDashboard serves a new session without jobs at HOST:PORT. Port 0 picks a free one.
func ListenDashboard(address string) (*Dashboard, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	d := &Dashboard{
		address: listener.Addr().String(), session: "session_" + rand.Text(),
		jobs: map[string]ray.Job{}, healed: make(chan struct{}),
		serving: serving{apps: map[string]ray.ServeApp{}, status: "RUNNING"},
	}
	d.server = &http.Server{Handler: d.handler(), ReadHeaderTimeout: time.Minute}
	// Serve ends with Close.
	go func() { _ = d.server.Serve(listener) }()
	return d, nil
}

// Address is where the server listens.
func (d *Dashboard) Address() string { return d.address }

// Close drops all connections and frees the address.
func (d *Dashboard) Close() { _ = d.server.Close() }

// SetSession acts as a restarted head: it takes the name, and forgets all jobs and applications.
func (d *Dashboard) SetSession(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.session = name
	clear(d.jobs)
	clear(d.serving.apps)
	d.serving.capacity = nil
}

// SetJob adds or replaces a job. Log is its whole log; as in Ray, the message of a FAILED job with
// an exit code also carries the last ten lines.
func (d *Dashboard) SetJob(id string, job ray.Job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.jobs[id] = job
}

// SetWork replaces the actors that are alive, and the tasks that run.
func (d *Dashboard) SetWork(actors []ray.Actor, tasks []ray.Task) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.actors, d.tasks = actors, tasks
}

// Forget removes a job.
func (d *Dashboard) Forget(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.jobs, id)
}

// Submissions returns the body of every submission that met no fault, repeats included. A new job
// becomes RUNNING.
func (d *Dashboard) Submissions() [][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.submissions)
}

// Stops returns the id in every request to stop that met no fault. A RUNNING job becomes STOPPED;
// a PENDING one stays so, as in Ray while it waits for resources.
func (d *Dashboard) Stops() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.stops)
}

// Calls counts all requests but the proxy's health checks, failed ones included.
func (d *Dashboard) Calls() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.calls
}

// Hang makes requests wait until Heal or until the caller gives up.
func (d *Dashboard) Hang() {
	d.mu.Lock()
	defer d.mu.Unlock()
	healed := d.healed
	d.fault = func(_ http.ResponseWriter, r *http.Request) bool {
		select {
		case <-healed:
			return false
		case <-r.Context().Done():
			return true
		}
	}
}

// Fail makes requests get this HTTP status until Heal.
func (d *Dashboard) Fail(status int) { d.answerAll(status, "injected fault") }

// Garble makes requests get a 200 that is not JSON until Heal.
func (d *Dashboard) Garble() { d.answerAll(http.StatusOK, "<html>\xff") }

// Flood makes requests get a 200 whose body never ends, until Heal.
func (d *Dashboard) Flood() {
	d.inject(func(w http.ResponseWriter, _ *http.Request) bool {
		more := bytes.Repeat([]byte("x"), 64<<10)
		for _, err := io.WriteString(w, `{"message": "`); err == nil; {
			_, err = w.Write(more)
		}
		return true
	})
}

func (d *Dashboard) inject(fault func(http.ResponseWriter, *http.Request) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = fault
}

func (d *Dashboard) answerAll(status int, body string) {
	d.inject(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
		return true
	})
}

// Heal undoes Hang, Fail, Garble and Flood.
func (d *Dashboard) Heal() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = nil
	close(d.healed)
	d.healed = make(chan struct{})
}

// RequireToken refuses requests without this token until Heal.
func (d *Dashboard) RequireToken(token string) {
	d.inject(func(w http.ResponseWriter, r *http.Request) bool {
		switch r.Header.Get("X-Ray-Authorization") {
		case "Bearer " + token:
			return false
		case "":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
		return true
	})
}
