package rayspec

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// Sums is the size of a cluster, as its status gives it.
type Sums struct {
	// Desired, Min and Max count worker Pods, and stop at the largest int32.
	Desired, Min, Max int32
	// CPU, Memory, GPU and TPU add up the templates' containers, for the head and the desired workers.
	CPU, Memory, GPU, TPU resource.Quantity
}

// Totals adds up the head and the groups that are not suspended.
func Totals(c *rayv1.RayCluster) Sums {
	var s Sums
	s.addPods(&c.Spec.HeadGroupSpec.Template.Spec, 1)
	for i := range c.Spec.WorkerGroupSpecs {
		g := &c.Spec.WorkerGroupSpecs[i]
		if ptr.Deref(g.Suspend, false) {
			continue
		}
		hosts := int64(Hosts(g))
		pods := int64(Replicas(g)) * hosts
		s.Desired = addCapped(s.Desired, pods)
		s.Min = addCapped(s.Min, int64(MinReplicas(g))*hosts)
		s.Max = addCapped(s.Max, int64(MaxReplicas(g))*hosts)
		s.addPods(&g.Template.Spec, pods)
	}
	return s
}

// PodTotals counts one Pod as Totals would.
func PodTotals(pod *corev1.PodSpec) (s Sums) {
	s.addPods(pod, 1)
	return s
}

func (s *Sums) addPods(pod *corev1.PodSpec, count int64) {
	if count == 0 {
		return
	}
	for i := range pod.Containers {
		amounts := Requests(pod.Containers[i].Resources)
		// The names are sorted because a sum keeps the format of its first term.
		for _, name := range slices.Sorted(maps.Keys(amounts)) {
			if total := s.of(name); total != nil {
				q := amounts[name].DeepCopy()
				q.Mul(count)
				total.Add(q)
			}
		}
	}
}

// of returns the total that a resource counts towards, or nil.
func (s *Sums) of(name corev1.ResourceName) *resource.Quantity {
	switch {
	case name == corev1.ResourceCPU:
		return &s.CPU
	case name == corev1.ResourceMemory:
		return &s.Memory
	case name == startcmd.ResourceTPU:
		return &s.TPU
	case startcmd.IsGPU(string(name)):
		return &s.GPU
	}
	return nil
}

func addCapped(total int32, n int64) int32 { return int32(min(int64(total)+n, math.MaxInt32)) }

// Requests lets a limit stand in for a missing request, as the API server does. It leaves out amounts such as
// 1e999999999, with which arithmetic would not end.
func Requests(r corev1.ResourceRequirements) corev1.ResourceList {
	amounts := corev1.ResourceList{}
	maps.Copy(amounts, r.Limits)
	maps.Copy(amounts, r.Requests)
	maps.DeleteFunc(amounts, func(_ corev1.ResourceName, q resource.Quantity) bool { return startcmd.CheckQuantity(q) != nil })
	return amounts
}
