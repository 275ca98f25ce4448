package record

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// Path starts every route of the history.
	Path = "/history/v1"
	// TunnelPort is where the server speaks TLS, on its Pod's loopback address. Only a port-forward reaches it, and
	// it takes a client certificate as well as a token.
	TunnelPort = 8443
	// InertPolicy is the Content-Security-Policy under which a browser runs nothing of a reply.
	InertPolicy = "sandbox; default-src 'none'; frame-ancestors 'none'"
	// DefaultLimit is the length of a list that asks for none.
	DefaultLimit = 100
)

// Query selects records. Its empty fields select all.
type Query struct {
	Namespace, ID string
	// UID is that of the object which Kind and Name match.
	UID types.UID
	// Kind and Name match a record's own object, or its owner if the kind is one that has no records.
	Kind, Name string
	Result     Result
	// Since and Until select the records that were open at some time between them.
	Since, Until time.Time
	// Limit is the most records to return, the latest first, or 0 for all.
	Limit int
}

// Matches reports whether the query selects a record.
func (q Query) Matches(s *Summary) bool {
	object := s.Object
	if q.Kind != "" && q.Kind != KindCluster && q.Kind != KindJob {
		object = s.Owner
	}
	is := func(wanted, found string) bool { return wanted == "" || wanted == found }
	// A job stands for its own clusters, unless those are asked for.
	repeatsJob := s.Owner.Kind == KindJob && q.Kind == "" && q.Name == "" && q.ID == ""
	return !repeatsJob && is(q.Namespace, s.Namespace) && is(q.ID, s.ID) && is(string(q.UID), string(object.UID)) &&
		is(q.Kind, object.Kind) && is(q.Name, object.Name) &&
		is(string(q.Result), string(s.Result)) && (s.Open() || !s.End.Before(q.Since)) && (q.Until.IsZero() || !s.Start.After(q.Until))
}

// Encode returns the query as that of a URL.
func (q Query) Encode() string {
	values := url.Values{"limit": {strconv.Itoa(q.Limit)}}
	for key, value := range map[string]string{
		"namespace": q.Namespace, "id": q.ID, "uid": string(q.UID), "kind": q.Kind, "name": q.Name, "result": string(q.Result),
	} {
		if value != "" {
			values.Set(key, value)
		}
	}
	for key, value := range map[string]time.Time{"since": q.Since, "until": q.Until} {
		if !value.IsZero() {
			values.Set(key, value.Format(time.RFC3339))
		}
	}
	return values.Encode()
}

// ParseQuery is the reverse of Encode.
func ParseQuery(values url.Values) (q Query, err error) {
	q = Query{Namespace: values.Get("namespace"), ID: values.Get("id"), Kind: values.Get("kind"), Name: values.Get("name")}
	q.UID = types.UID(values.Get("uid"))
	q.Result, err = ParseResult(values.Get("result"))
	if err != nil {
		return q, fmt.Errorf("result: %w", err)
	}
	for key, field := range map[string]*time.Time{"since": &q.Since, "until": &q.Until} {
		if values.Has(key) && field.UnmarshalText([]byte(values.Get(key))) != nil {
			return q, fmt.Errorf("%s is %q: give a time such as 2027-01-04T10:00:00Z", key, values.Get(key))
		}
	}
	q.Limit = DefaultLimit
	if values.Has("limit") {
		q.Limit, err = strconv.Atoi(values.Get("limit"))
	}
	if err != nil || q.Limit < 0 {
		return q, fmt.Errorf("limit is %q: give a whole number, or 0 for no limit", values.Get("limit"))
	}
	return q, nil
}

// ParseResult reads a result in any case. It takes "" for any result.
func ParseResult(text string) (Result, error) {
	if i := slices.IndexFunc(Results, func(r Result) bool { return strings.EqualFold(string(r), text) }); i >= 0 {
		return Results[i], nil
	} else if text != "" {
		return "", fmt.Errorf("%q is no result: choose Succeeded, Failed, Stopped, Ended or Running", text)
	}
	return "", nil
}

// List is the reply to a Query.
type List struct {
	Items []Summary `json:"items"`
	// Total counts the matches, beyond the limit too.
	Total int `json:"total"`
}

// Changes is one line of the reply to a watch. The first has every record, and each later one what has changed since.
type Changes struct {
	Items []Summary `json:"items,omitempty"`
	// Gone holds the ids of the records that have been deleted.
	Gone []string `json:"gone,omitempty"`
}

// Details is a record, with all that a person asks about it. Its Shortfalls include those of its Sessions.
type Details struct {
	Record
	// Sessions are those in which a job ran, the oldest first.
	Sessions []Record `json:"sessions,omitempty"`
	// Jobs are the jobs in Ray: a session's latest, or a RayJob's own.
	Jobs []Job `json:"jobs,omitempty"`
	// FailedTasks are the latest of those jobs' failed tasks, of which there are FailedTaskCount.
	FailedTasks     []Task `json:"failedTasks,omitempty"`
	FailedTaskCount int    `json:"failedTaskCount,omitempty"`
}

// AllEvents returns the events of the record and of its sessions, in the order of time.
func (d *Details) AllEvents() []Event {
	events := slices.Clone(d.Events)
	for _, session := range d.Sessions {
		events = append(events, session.Events...)
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	return events
}

// Job is a job in Ray. Its fields have Ray's names.
type Job struct {
	Submission string `json:"submission_id,omitempty"`
	Driver     string `json:"job_id,omitempty"`
	Status     string `json:"status"`
	Message    string `json:"message,omitempty"`
	ExitCode   *int32 `json:"driver_exit_code,omitempty"`
	Entrypoint string `json:"entrypoint,omitempty"`
	// Start and End are in Unix milliseconds.
	Start int64 `json:"start_time,omitempty"`
	End   int64 `json:"end_time,omitempty"`
}

// Over reports whether the job has ended.
func (j Job) Over() bool { return j.Status != "PENDING" && j.Status != "RUNNING" }

// Task is one attempt of a task. Its fields have Ray's names.
type Task struct {
	ID        string  `json:"task_id"`
	Attempt   int     `json:"attempt_number"`
	Name      string  `json:"name"`
	Job       string  `json:"job_id"`
	ErrorType string  `json:"error_type,omitempty"`
	Error     string  `json:"error_message,omitempty"`
	End       float64 `json:"end_time_ms,omitempty"`
}

// Cause returns the last line of a traceback, which names the exception, or else the first line of the error.
func (t Task) Cause() string {
	lines := strings.Split(strings.TrimSpace(t.Error), "\n")
	if t.ErrorType == "TASK_EXECUTION_EXCEPTION" {
		return lines[len(lines)-1]
	}
	return lines[0]
}
