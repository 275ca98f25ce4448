// Package record declares what the history keeps, as it is stored and as raykeeper-server serves it. It is pure.
//
// docs/reference/history-format.md describes the format. A stored field keeps its name and its meaning: any other
// change takes a new Version, and a migration.
package record

import (
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Version is that of the stored format.
const Version = 1

// The kinds of record. A cluster has one for each Ray session, and a job has one.
const (
	KindCluster = "RayCluster"
	KindJob     = "RayJob"
)

// Result says in one word how a job or a session has ended.
type Result string

// A session never has the results Succeeded and Stopped. A job has Ended only if its end was not seen.
const (
	Running   Result = "Running"
	Succeeded Result = "Succeeded"
	Failed    Result = "Failed"
	Stopped   Result = "Stopped"
	Ended     Result = "Ended"
)

// Results lists them all.
var Results = []Result{Running, Succeeded, Failed, Stopped, Ended}

// Object names a Kubernetes object.
type Object struct {
	Kind string    `json:"kind"`
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

// Summary is what a list shows of a record.
type Summary struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Object
	Namespace string `json:"namespace"`
	// NamespaceUID tells the namespace from a later one of its name.
	NamespaceUID types.UID `json:"namespaceUID"`
	Owner        Object    `json:"owner,omitzero"`

	Result   Result `json:"result"`
	Reason   string `json:"reason,omitempty"`
	Message  string `json:"message,omitempty"`
	ExitCode *int32 `json:"exitCode,omitempty"`

	Start time.Time `json:"start"`
	// End is zero while the record is open.
	End     time.Time `json:"end,omitzero"`
	Updated time.Time `json:"updated"`

	RayVersion string `json:"rayVersion,omitempty"`
	// FrontEnd is the digest of the dashboard's web pages, which sessions share.
	FrontEnd string `json:"frontEnd,omitempty"`
	// Bytes is the room that the record takes in the store.
	Bytes int64 `json:"bytes"`
}

// Open reports whether the job or session is still being recorded.
func (s *Summary) Open() bool { return s.End.IsZero() }

// Record is all that Kubernetes told of a job or a session. Ray's own data and the logs are stored beside it.
type Record struct {
	Summary
	// Manifests holds the object, and then a cluster's owner, as they last were and without their secrets.
	Manifests []json.RawMessage `json:"manifests,omitempty"`
	Events    []Event           `json:"events,omitempty"`
	// Shortfalls says in sentences what the record lacks.
	Shortfalls []string `json:"shortfalls,omitempty"`

	// Attempts and SubmitterLog are a job's. The latter is kept only for a job that never reached Ray.
	Attempts     []Attempt `json:"attempts,omitempty"`
	SubmitterLog string    `json:"submitterLog,omitempty"`

	// The rest is a session's. Head is the key of the run of the head that the session began with.
	Head       string `json:"head,omitempty"`
	RaySession string `json:"raySession,omitempty"`
	Pods       []*Pod `json:"pods,omitempty"`
	// Lacking holds, by subject, the shortfalls that do not follow from the rest of the record.
	Lacking map[string]string `json:"lacking,omitempty"`
}

// Attempt is one run of a RayJob.
type Attempt struct {
	// Submission is the job's id in Ray.
	Submission string `json:"submission"`
	Cluster    string `json:"cluster"`
	// Failure is empty unless the attempt is known to have failed.
	Failure string `json:"failure,omitempty"`
}

// Event is a Kubernetes event.
type Event struct {
	UID     types.UID `json:"uid"`
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Object  Object    `json:"object"`
	Message string    `json:"message"`
	Count   int32     `json:"count,omitempty"`
}

// Pod is one Pod of a session.
type Pod struct {
	Name  string    `json:"name"`
	UID   types.UID `json:"uid"`
	Group string    `json:"group"`
	Head  bool      `json:"head,omitempty"`
	Node  string    `json:"node,omitempty"`
	Start time.Time `json:"start"`
	// End is when the Pod was seen to have gone.
	End time.Time `json:"end,omitzero"`
	// Fault is why the Pod was not ready when it was last seen, unless it was only starting or being deleted.
	Fault *Fault `json:"fault,omitempty"`
	// Losses holds the evictions, preemptions and out-of-memory kills.
	Losses []Fault `json:"losses,omitempty"`
	Runs   []*Run  `json:"runs,omitempty"`
}

// State says in a word how the Pod has ended, or that it had not.
func (p *Pod) State() string {
	switch {
	case len(p.Losses) > 0:
		return p.Losses[len(p.Losses)-1].Reason
	case p.Fault != nil:
		return p.Fault.Reason
	case !p.End.IsZero():
		return "Deleted"
	}
	return "Running"
}

// Fault is something that went wrong with a Pod.
type Fault struct {
	Time    time.Time `json:"time"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Fix     string    `json:"fix,omitempty"`
}

// Run is one start of Ray's container, which is one node of Ray with a log folder of its own.
type Run struct {
	// Key names the run's logs in the store. The output of the Pod's containers is under the Pod's UID.
	Key   string    `json:"key"`
	IP    string    `json:"ip"`
	Start time.Time `json:"start"`
	// Copied is the time up to which every log is known to have been copied.
	Copied time.Time `json:"copied,omitzero"`
	// Whole means that the run had its last copy, and that the user's code printed nothing after it.
	Whole bool `json:"whole,omitempty"`
	// Obstacle is why the latest copy failed.
	Obstacle string `json:"obstacle,omitempty"`
}
