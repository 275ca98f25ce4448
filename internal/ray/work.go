package ray

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// maxListed is the most tasks or actors that Ray's state API returns.
	maxListed = 10_000
	// maxStateReply leaves room for that many.
	maxStateReply = 32 << 20
)

// Work is a client that asks one head's dashboard what runs in its cluster. It is safe for concurrent use, and
// sets no deadlines.
type Work struct{ *dashboard }

// NewWork returns a client of the dashboard at HOST:PORT. It connects on first use.
func NewWork(address string, options ...Option) *Work {
	d := newDashboard(address, options)
	d.maxReply = maxStateReply
	return &Work{dashboard: d}
}

// Drivers is the jobs of a cluster, whether they were submitted, started by hand or opened by a Ray client.
type Drivers struct {
	// Running names those that have not ended, in order, such as "job train" or "driver 02000000".
	Running []string
	// LastEnd is when the latest of the others ended, or the zero time.
	LastEnd time.Time
}

// Drivers lists the jobs. It leaves out anchors, and Ray leaves out the drivers of its own components.
func (w *Work) Drivers(ctx context.Context) (Drivers, error) {
	reply, err := w.open(ctx, http.MethodGet, "/api/jobs/", nil)
	if err != nil {
		return Drivers{}, err
	}
	defer reply.Close()
	errNotRays := errors.New("the reply to /api/jobs/ is not Ray's, or was cut off")
	// A long-lived cluster has run any number of jobs, so the limit is on each of them.
	limited := &io.LimitedReader{R: reply, N: maxDashboardReply}
	decoder := json.NewDecoder(limited)
	if start, _ := decoder.Token(); start != json.Delim('[') {
		return Drivers{}, errNotRays
	}
	var drivers Drivers
	for decoder.More() {
		limited.N = maxDashboardReply
		var job struct {
			Status     string `json:"status"`
			Submission string `json:"submission_id"`
			Driver     string `json:"job_id"`
			End        int64  `json:"end_time"`
		}
		if decoder.Decode(&job) != nil {
			return Drivers{}, errNotRays
		}
		switch end := fromMillis(job.End); {
		case IsAnchor(job.Submission):
		case job.Status == "SUCCEEDED" || job.Status == "FAILED" || job.Status == "STOPPED":
			if end.After(drivers.LastEnd) {
				drivers.LastEnd = end
			}
		case len(drivers.Running) == maxListed:
		case job.Submission != "":
			drivers.Running = append(drivers.Running, "job "+firstBytes(hide(job.Submission, reply.token), maxName))
		default:
			drivers.Running = append(drivers.Running, "driver "+firstBytes(job.Driver, maxName))
		}
	}
	if end, _ := decoder.Token(); end != json.Delim(']') {
		return Drivers{}, errNotRays
	}
	slices.Sort(drivers.Running)
	return drivers, nil
}

// Actor is an actor that is alive.
type Actor struct {
	Class     string `json:"class_name"`
	Name      string `json:"name"`
	Namespace string `json:"ray_namespace"`
	// Node is the id of its node, in hexadecimal.
	Node string `json:"node_id"`
}

// helpers are the classes of the actors that Ray's libraries start for themselves, and leave behind after a job.
var helpers = []string{
	"_StatsActor", "_MemActor", "AutoscalingRequester", "_AutoscalingCoordinatorActor", "ActorLocationTracker",
	"TrainStateActor", "WorkflowManagementActor", "_TelemetryAgent", "TelemetryAgent",
}

// OfServe reports whether the actor is Serve's controller, or one of its proxies or replicas.
func (a Actor) OfServe() bool {
	return a.Namespace == "serve" &&
		(a.Class == "ServeController" || a.Class == "ProxyActor" || strings.HasPrefix(a.Class, "ServeReplica:"))
}

// OfUser reports whether the actor is not Serve's, no helper of another of Ray's libraries, and no anchor.
func (a Actor) OfUser() bool {
	return !a.OfServe() && !a.IsAnchor() && !slices.Contains(helpers, a.Class)
}

// Actors lists the actors that are alive.
func (w *Work) Actors(ctx context.Context) (actors []Actor, complete bool, err error) {
	return listState[Actor](ctx, w, "actors", url.Values{"filter_keys": {"state"}, "filter_predicates": {"="}, "filter_values": {"ALIVE"}})
}

// Task is a task that runs, and that is no method of an actor.
type Task struct {
	Name string `json:"name"`
	// Node is the id of its node, in hexadecimal.
	Node string `json:"node_id"`
}

// Tasks lists the tasks that run. Ray learns of a task a second after it starts.
func (w *Work) Tasks(ctx context.Context) (tasks []Task, complete bool, err error) {
	return listState[Task](ctx, w, "tasks",
		url.Values{"filter_keys": {"state", "type"}, "filter_predicates": {"=", "="}, "filter_values": {"RUNNING", "NORMAL_TASK"}})
}

// listState asks Ray's state API. The list is not complete if Ray looked at only the latest of its records.
func listState[T any](ctx context.Context, w *Work, kind string, query url.Values) (items []T, complete bool, err error) {
	var reply struct {
		OK   bool `json:"result"`
		Data struct {
			Result struct {
				Items    []T `json:"result"`
				Total    int `json:"total"`
				Examined int `json:"num_after_truncation"`
			} `json:"result"`
		} `json:"data"`
	}
	query.Set("limit", strconv.Itoa(maxListed))
	if err := w.call(ctx, http.MethodGet, "/api/v0/"+kind+"?"+query.Encode(), nil, &reply); err != nil {
		return nil, false, err
	}
	if !reply.OK {
		return nil, false, fmt.Errorf("the dashboard could not list the %s", kind)
	}
	list := reply.Data.Result
	return list.Items, list.Examined < maxListed || list.Examined >= list.Total, nil
}

// Applications names all of Serve's applications, in order. Asking makes the dashboard load Serve, so it is
// for a cluster in which Serve is known to run.
func (w *Work) Applications(ctx context.Context) ([]string, error) {
	var reply struct {
		Applications map[string]struct{} `json:"applications"`
	}
	if err := w.call(ctx, http.MethodGet, servePath, nil, &reply); err != nil {
		return nil, err
	}
	if reply.Applications == nil {
		return nil, errors.New("the reply to " + servePath + " is not Ray's")
	}
	return slices.Sorted(maps.Keys(reply.Applications)), nil
}
