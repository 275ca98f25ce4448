package rayspec

import (
	"math"

	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// MinReplicas returns the group's lower bound.
func MinReplicas(g *rayv1.WorkerGroupSpec) int32 { return max(ptr.Deref(g.MinReplicas, 0), 0) }

// MaxReplicas returns the group's upper bound.
func MaxReplicas(g *rayv1.WorkerGroupSpec) int32 {
	return max(ptr.Deref(g.MaxReplicas, math.MaxInt32), 0)
}

// Hosts returns the number of Pods in one replica of the group.
func Hosts(g *rayv1.WorkerGroupSpec) int32 { return max(g.NumOfHosts, 1) }

// Replicas returns how many replicas the group should have: replicas within its bounds, or 0 if
// the group is suspended.
func Replicas(g *rayv1.WorkerGroupSpec) int32 {
	if ptr.Deref(g.Suspend, false) {
		return 0
	}
	return min(max(ptr.Deref(g.Replicas, 0), MinReplicas(g)), MaxReplicas(g))
}

// Group returns the worker group of this name, or nil.
func Group(spec *rayv1.RayClusterSpec, name string) *rayv1.WorkerGroupSpec {
	for i := range spec.WorkerGroupSpecs {
		if spec.WorkerGroupSpecs[i].GroupName == name {
			return &spec.WorkerGroupSpecs[i]
		}
	}
	return nil
}
