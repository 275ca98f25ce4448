package raytest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// duplicate has the shape of Ray's reply: the head's traceback around its agent's.
const duplicate = `Traceback (most recent call last):
  File "job_head.py", line 1, in submit_job
RuntimeError: Request failed with status code 400: Traceback (most recent call last):
  File "job_manager.py", line 1, in submit_job
ValueError: Job with submission_id %s already exists. Please use a different submission_id.
.
`

// route returns a status and a reply: a string as text, nil as no body, anything else as JSON. It
// runs under the lock.
type route func(id string, body []byte) (int, any)

func (d *Dashboard) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range map[string]route{
		"GET /api/version":         d.version,
		"POST /api/jobs/{$}":       d.submit,
		"GET /api/jobs/{$}":        d.list,
		"GET /api/jobs/{id}":       d.get,
		"GET /api/jobs/{id}/logs":  d.logs,
		"POST /api/jobs/{id}/stop": d.stop,

		"GET /api/v0/actors": func(string, []byte) (int, any) { return listed(d.actors) },
		"GET /api/v0/tasks":  func(string, []byte) (int, any) { return listed(d.tasks) },

		"GET /api/serve/applications/{$}": d.applications,
		"PUT /api/serve/applications/{$}": d.deploy,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { d.serve(w, r, answer) })
	}
	mux.HandleFunc("GET /-/healthz", d.proxyHealth)
	return mux
}

func (d *Dashboard) serve(w http.ResponseWriter, r *http.Request, answer route) {
	// The server notices a caller that gives up only once the body is read.
	body, err := io.ReadAll(r.Body)
	d.mu.Lock()
	d.calls++
	fault := d.fault
	d.mu.Unlock()
	if err != nil || fault != nil && fault(w, r) {
		return
	}
	d.mu.Lock()
	status, reply := answer(r.PathValue("id"), body)
	d.mu.Unlock()
	if reply == nil {
		w.WriteHeader(status)
		return
	}
	if text, plain := reply.(string); plain {
		http.Error(w, text, status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply)
}

func (d *Dashboard) version(string, []byte) (int, any) {
	return http.StatusOK, map[string]string{"version": "4", "ray_version": "2.54.0", "session_name": d.session}
}

func (d *Dashboard) submit(_ string, body []byte) (int, any) {
	d.submissions = append(d.submissions, body)
	var request struct {
		ID         string  `json:"submission_id"`
		Entrypoint *string `json:"entrypoint"`
	}
	if json.Unmarshal(body, &request) != nil || request.Entrypoint == nil {
		return http.StatusBadRequest, "TypeError: the request has no entrypoint"
	}
	if _, known := d.jobs[request.ID]; known {
		return http.StatusInternalServerError, fmt.Sprintf(duplicate, request.ID)
	}
	d.jobs[request.ID] = ray.Job{Status: "RUNNING", Message: "Job is currently running.", Start: time.Now()}
	return http.StatusOK, map[string]string{"job_id": request.ID, "submission_id": request.ID}
}

func (d *Dashboard) get(id string, _ []byte) (int, any) {
	job, known := d.jobs[id]
	if !known {
		return unknownJob(id)
	}
	if job.Status == "FAILED" && job.ExitCode != nil && job.Log != "" {
		lines := slices.Collect(strings.Lines(job.Log))
		job.Message += ", last available logs (truncated to 20,000 chars):\n" + strings.Join(lines[max(len(lines)-10, 0):], "")
	}
	return http.StatusOK, map[string]any{
		"type": "SUBMISSION", "submission_id": id, "status": job.Status, "message": job.Message, "error_type": job.ErrorType,
		"start_time": millis(job.Start), "end_time": millis(job.End), "driver_exit_code": job.ExitCode,
	}
}

func (d *Dashboard) list(string, []byte) (int, any) {
	jobs := []any{}
	for id := range d.jobs {
		_, job := d.get(id, nil)
		jobs = append(jobs, job)
	}
	return http.StatusOK, jobs
}

// listed is a reply of the state API.
func listed[T any](items []T) (int, any) {
	list := map[string]any{"result": items, "total": len(items), "num_after_truncation": len(items)}
	return http.StatusOK, map[string]any{"result": true, "data": map[string]any{"result": list}}
}

func (d *Dashboard) logs(id string, _ []byte) (int, any) {
	job, known := d.jobs[id]
	if !known {
		return unknownJob(id)
	}
	return http.StatusOK, map[string]string{"logs": job.Log}
}

func (d *Dashboard) stop(id string, _ []byte) (int, any) {
	d.stops = append(d.stops, id)
	job, known := d.jobs[id]
	if !known {
		return unknownJob(id)
	}
	stopped := job.Status == "RUNNING" || job.Status == "PENDING"
	if job.Status == "RUNNING" {
		job.Status, job.Message, job.End = "STOPPED", "Job was intentionally stopped.", time.Now()
		d.jobs[id] = job
	}
	return http.StatusOK, map[string]bool{"stopped": stopped}
}

func unknownJob(id string) (int, any) { return http.StatusNotFound, "Job " + id + " does not exist" }

func millis(t time.Time) *int64 {
	if t.IsZero() {
		return nil
	}
	return new(t.UnixMilli())
}
