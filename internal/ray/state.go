// Package ray holds clients for Ray's own APIs. It knows no Kubernetes.
package ray

import (
	"fmt"
	"slices"
	"time"
)

// Resources maps Ray's names, such as CPU, GPU and memory, to amounts.
type Resources map[string]float64

// State is the nodes of a cluster and the work that waits for more.
type State struct {
	// Session changes when the head starts afresh.
	Session string
	// Version counts the GCS's answers. It is only for a Report.
	Version int64
	// Nodes includes dead ones.
	Nodes []Node
	// Demands are tasks and actors, by shape.
	Demands []Demand
	// Gangs are placement groups.
	Gangs []Gang
	// Floor is what the last call of request_resources asked for: capacity to have in all, busy or not.
	Floor []Demand
}

// BelongsTo returns an error unless the state has a live node for this head Pod. A GCS answers before it lists its
// head, and another cluster's GCS may have taken over the address.
func (s *State) BelongsTo(head string) error {
	if !slices.ContainsFunc(s.Nodes, func(node Node) bool { return node.Pod == head && node.Status != NodeDead }) {
		return fmt.Errorf("it lists no node for Pod %s", head)
	}
	return nil
}

// NodeID identifies a node. It is an array because an id of any other length crashes the GCS.
type NodeID [28]byte

// NodeStatus is what a node is doing.
type NodeStatus int

// The values are those on the wire.
const (
	NodeRunning NodeStatus = iota + 1
	NodeDead
	NodeIdle
	NodeDraining
)

// Node is one raylet.
type Node struct {
	ID NodeID
	// Pod and Group are the node's RAY_CLOUD_INSTANCE_ID and RAY_NODE_TYPE_NAME.
	Pod, Group       string
	Status           NodeStatus
	IdleFor          time.Duration
	Total, Available Resources
	// Labels includes those that placement groups put on the node.
	Labels map[string]string
}

// The labels that Ray gives to the hosts of a TPU slice.
const (
	// LabelTPUSlice is the slice's name, which each host also has as a resource.
	LabelTPUSlice = "ray.io/tpu-slice-name"
	// LabelTPUWorker is the host's index in the slice, from 0.
	LabelTPUWorker = "ray.io/tpu-worker-id"
)

// Request is what one task, actor or bundle needs on one node.
type Request struct {
	Resources Resources
	// Selectors are alternatives, in order of preference. A node must meet every rule of one of
	// them. No selector admits any node.
	Selectors [][]LabelRule
	// Together and Apart, unless empty, name a label. Requests with the same Together go on one
	// node; one with Apart goes on a node that does not have that label yet, and gives it the label.
	Together, Apart string
}

// LabelRule asks that a node's label is one of Values or, with Not, is absent or none of them.
type LabelRule struct {
	Key    string
	Values []string
	Not    bool
}

// Demand is a number of equal requests.
type Demand struct {
	Request
	Count int64
}

// Gang is the unplaced bundles of a placement group: all are placed, or none. It is never empty.
type Gang struct {
	// Details is Ray's own "<id>:<STRATEGY>|<STATE>".
	Details string
	Bundles []Request
}

// Report is what an autoscaler tells Ray, for `ray status` and for warnings to drivers.
type Report struct {
	// Seen is the Version of the State that the report answers.
	Seen     int64
	Starting []StartingNode
	Failures []GroupFailure
	// Infeasible must hold only what no group could ever fit: Ray can be set to fail such work.
	Infeasible Unmet
}

// Unmet is work that has no node.
type Unmet struct {
	Demands []Demand
	Gangs   []Gang
	Floor   []Demand
}

// StartingNode is a Pod that has yet to join.
type StartingNode struct{ Group, Pod, IP, Details string }

// GroupFailure is why Count nodes of a group do not start.
type GroupFailure struct {
	Group, Reason string
	Count         int32
	Since         time.Time
}

// GroupConfig is the shape and bounds of a group, in nodes.
type GroupConfig struct {
	Name      string
	Resources Resources
	Min, Max  int32
}
