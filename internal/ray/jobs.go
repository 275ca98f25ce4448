package ray

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Limits on the text in a Job, in bytes.
const (
	MaxJobMessage = 4 << 10
	MaxJobLog     = 20 << 10
	maxName       = 256
)

var (
	jobStatuses = []string{"PENDING", "RUNNING", "SUCCEEDED", "FAILED", "STOPPED"}
	// embeddedLog matches what precedes the driver's log in a message. Later versions of Ray add a
	// parenthesis to it.
	embeddedLog = regexp.MustCompile(`,? last available logs[^\n]*:\n`)
	jobExists   = regexp.MustCompile(`(?m)^\w+Error: Job .* already exists`)
)

// Job is a job as Ray reports it.
type Job struct {
	// Status is PENDING, RUNNING, SUCCEEDED, FAILED or STOPPED.
	Status, Message, ErrorType string
	// Start and End are zero until they have happened.
	Start, End time.Time
	// ExitCode is the driver's, if it has exited. A signal's number is negative.
	ExitCode *int32
	// Driver is the id that Ray gave the job when its driver connected, or "". The names of workers' logs have it.
	Driver string
	// Log holds the last lines of the driver's log, which Ray appends to the message of a failure.
	Log string
}

// Rejected is the error for a request that Ray will not accept, however often it is sent.
type Rejected struct{ Message string }

func (r *Rejected) Error() string { return "Ray rejected the request: " + r.Message }

// Jobs is a client of one head's Jobs API. It is safe for concurrent use, and sets no deadlines.
type Jobs struct{ *dashboard }

// NewJobs returns a client of the dashboard at HOST:PORT. It connects on first use.
func NewJobs(address string, options ...Option) *Jobs {
	return &Jobs{dashboard: newDashboard(address, options)}
}

// Get returns a job, or nil if Ray does not know it.
func (j *Jobs) Get(ctx context.Context, id string) (*Job, error) {
	var reply struct {
		Status    string `json:"status"`
		Driver    string `json:"job_id"`
		Message   string `json:"message"`
		ErrorType string `json:"error_type"`
		Start     int64  `json:"start_time"`
		End       int64  `json:"end_time"`
		ExitCode  *int32 `json:"driver_exit_code"`
	}
	switch err := j.call(ctx, http.MethodGet, jobPath(id), nil, &reply); {
	case NotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	case !slices.Contains(jobStatuses, reply.Status):
		return nil, fmt.Errorf("the dashboard reports the unknown job status %q", firstBytes(reply.Status, maxName))
	}
	message, log := reply.Message, ""
	if at := embeddedLog.FindStringIndex(message); at != nil {
		message, log = message[:at[0]], message[at[1]:]
	}
	return &Job{
		Status:    reply.Status,
		Message:   bothEnds(strings.TrimSpace(message), MaxJobMessage),
		ErrorType: firstBytes(reply.ErrorType, maxName),
		Start:     fromMillis(reply.Start),
		End:       fromMillis(reply.End),
		ExitCode:  reply.ExitCode,
		Driver:    firstBytes(reply.Driver, maxName),
		Log:       LastLines(log, MaxJobLog),
	}, nil
}

// Submit posts a job. An id that Ray already knows is no error. After any error but a *Rejected,
// the job may or may not have arrived.
func (j *Jobs) Submit(ctx context.Context, request []byte) error {
	err := j.call(ctx, http.MethodPost, "/api/jobs/", request, new(struct{}))
	reply, answered := errors.AsType[*statusError](err)
	switch {
	case answered && jobExists.MatchString(reply.body):
		return nil
	case answered && isRejection(reply):
		return &Rejected{Message: reply.reason()}
	}
	return err
}

// isRejection reports whether a reply means that the same request would fail again.
func isRejection(reply *statusError) bool {
	if reply.code >= http.StatusInternalServerError {
		// The head passes on its agent's 400 as a 500.
		return strings.Contains(reply.body, "Request failed with status code 400")
	}
	temporary := reply.code == http.StatusRequestTimeout || reply.code == http.StatusTooManyRequests
	return reply.code >= http.StatusBadRequest && !temporary && !Refused(reply)
}

// Stop asks Ray to stop a job, and does not wait. An unknown job is no error.
func (j *Jobs) Stop(ctx context.Context, id string) error {
	if err := j.call(ctx, http.MethodPost, jobPath(id)+"/stop", nil, new(struct{})); !NotFound(err) {
		return err
	}
	return nil
}

func jobPath(id string) string { return "/api/jobs/" + url.PathEscape(id) }

// fromMillis converts a time of Ray's. One that the Kubernetes API could not store becomes zero.
func fromMillis(ms int64) time.Time {
	if ms <= 0 || ms/1000 > lastSecond {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
