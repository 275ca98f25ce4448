// Package activity finds out what runs in a cluster, and drains its workers.
//
// A pass states a [Question], and gets the latest [Answer] of a watcher without waiting. A cluster of which
// nothing is asked has no watcher.
package activity

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// Question is what a pass needs to know. A change of any field starts a new watcher, so an answer is never
// older than the question.
type Question struct {
	// Nodes asks for the load of each node, Drivers for the jobs, and AllWork for those and any other work.
	Nodes, Drivers, AllWork bool
	// Interval is the pause between two looks.
	Interval time.Duration
	// Round is for a step that ends work, and so must not rely on an answer from before some event.
	Round string
}

// And returns the question that asks both.
func (q Question) And(other Question) Question {
	if q.Interval == 0 || (other.Interval > 0 && other.Interval < q.Interval) {
		q.Interval = other.Interval
	}
	return Question{q.Nodes || other.Nodes, q.Drivers || other.Drivers, q.AllWork || other.AllWork, q.Interval, q.Round + other.Round}
}

// Load is what a Pod's node is doing. A higher one is busier.
type Load int

const (
	// Absent means that Ray has no live node for the Pod.
	Absent Load = iota
	// Idle means that the node has held nothing for a while.
	Idle
	// Resting means that it holds nothing, but did a moment ago.
	Resting
	// Busy means that it holds a task, an actor, an object or a bundle.
	Busy
	// Draining is Busy for a node that takes no new work.
	Draining
)

// Answer is what Ray last said. Each part is nil while Ray has not answered that, or if it was not asked.
type Answer struct {
	// Nodes is by Pod name.
	Nodes map[string]Load
	// Drained holds the Pods that were to be drained, and have nothing left that their deletion would end.
	Drained sets.Set[string]
	// Holdings names, by Pod, the work that keeps a drain from ending.
	Holdings map[string]string
	Work     *Work
	// NodesFault and WorkFault say why a part has been missing for a while.
	NodesFault, WorkFault *diagnose.Finding
}

// Work is what runs in a cluster as a whole.
type Work struct {
	ray.Drivers
	// Other is the kind of work that runs although no job does, such as "a Serve application". It is empty
	// if there is none, or if AllWork was not asked.
	Other string
}

// RayJob is a job that waits for the cluster or runs on it. Ray may not know of it yet.
type RayJob struct {
	Name string
	// Begun means that it has been told where the head is. Until then, it can be held back.
	Begun bool
}

// Seen is all that is known of a cluster's work.
type Seen struct {
	Answer
	// RayJobs is sorted by name.
	RayJobs []RayJob
}

// Begun names the RayJobs that have begun.
func (s Seen) Begun() (names []string) {
	for _, job := range s.RayJobs {
		if job.Begun {
			names = append(names, "RayJob "+job.Name)
		}
	}
	return names
}

// RunningHead returns the cluster's head if Ray runs in it, or else nil.
func RunningHead(pods raypod.Groups) *corev1.Pod {
	if head := pods.Head(); diagnose.Reachable(head) {
		return head
	}
	return nil
}

// LoadOf returns the load of the busiest of some Pods.
func (a Answer) LoadOf(pods []*corev1.Pod) (highest Load) {
	for _, pod := range pods {
		highest = max(highest, a.Nodes[pod.Name])
	}
	return highest
}
