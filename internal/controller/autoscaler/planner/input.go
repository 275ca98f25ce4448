package planner

import (
	"time"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// Input is one moment of a cluster. Plan does not change it.
type Input struct {
	Groups []Group
	// Fixed are the live nodes that belong to no group, such as the head.
	Fixed   []ray.Node
	Demands []ray.Demand
	Gangs   []ray.Gang
	Floor   []ray.Demand
	// Conservative limits the Pods that are starting to the number of workers that run, or 5.
	Conservative bool
}

// Group is a worker group. Min and Max count replicas, each of Hosts nodes.
type Group struct {
	Name string
	// Shape and Labels are those of each node of a new replica. Its first node has FirstHost too.
	Shape, FirstHost ray.Resources
	Labels           map[string]string
	Hosts, Min, Max  int
	// Slice means that each replica is a TPU slice, whose hosts have their index in ray.LabelTPUWorker.
	Slice bool
	// Priority breaks ties between groups that fit equally well. The higher one wins.
	Priority    int
	IdleTimeout time.Duration
	// BackedOff means that the group's Pods do not start, so it gets no new replica for demand.
	BackedOff bool
	// AwaitsNodes means that the group is backed off only because its Pods cannot be scheduled, so nodes may
	// be on their way. Its work may move to another group, but work that needs no GPU does not move to GPUs.
	AwaitsNodes bool
	Replicas    []Replica
}

// ReplicaState is how far a replica has come.
type ReplicaState int

const (
	// Starting replicas count as empty nodes of the group's shape.
	Starting ReplicaState = iota
	// Running replicas have a live node on every host.
	Running
	// Stuck replicas fail to start. They hold only the work that has nowhere else to go, and are
	// removed when they hold none.
	Stuck
	// Lost replicas have a host whose node died and will not come back. They hold no new work, and
	// are removed, even below Min, as soon as their other nodes are idle.
	Lost
)

// Replica is the Pods that come and go together.
type Replica struct {
	// Pods is empty for a replica that is wanted but does not exist yet.
	Pods  []string
	State ReplicaState
	// Nodes are its live nodes.
	Nodes []ray.Node
	// Joining means that Ray runs in one of its Pods but the GCS does not list that node. It cannot
	// be drained, and may get work at any moment, so only Max removes it.
	Joining bool
	// Age is the time since it was asked for. A Starting replica that no work needs is removed once
	// it is older than the idle timeout.
	Age time.Duration
}

// Decision is what should change.
type Decision struct {
	// Changes has an entry for each group that changes, in the order of Input.Groups.
	Changes []Change
	// Infeasible is the work that neither a live node nor any group could hold, even if empty and at Max.
	Infeasible ray.Unmet
	// BackedOff names the backed-off groups that work is waiting for.
	BackedOff []string
	// Full names the groups at Max that work is waiting for.
	Full []string
	// Waits has all the work that has no node yet, whatever the plan does about it.
	Waits []Wait
}

// Change is what happens to one group.
type Change struct {
	Group string
	Add   int
	// Why completes "added 3 to gpu: ", as in "12 tasks wait for 1 GPU each".
	Why    string
	Remove []Removal
}

// Removal is a replica to drain and delete.
type Removal struct {
	// Replica is an index into the group's Replicas.
	Replica int
	// Preempt is set for a replica that must go even if it is busy, since the group is above Max.
	Preempt bool
	// Why completes "removed 2 from cpu: ", as in "idle for 1m0s". Removals with the same cause have the same text.
	Why string
}
