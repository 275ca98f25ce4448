package gang

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	podresource "k8s.io/component-helpers/resource"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// member is the Pods that one group brings to a gang.
type member struct {
	group string
	count int64
	// pod is built as the real ones are, so that the containers that the operator adds count too.
	pod *corev1.PodSpec
}

// members returns the head, and each worker group to which the function gives any replicas.
func members(c *rayv1.RayCluster, replicas func(*rayv1.WorkerGroupSpec) int32, o desired.Options) []member {
	o.SpecHash = "unused" // Only the Pods' specs are read, so hashing would be wasted.
	all := []member{{rayv1.HeadGroupName, 1, &desired.HeadPod(c, o).Spec}}
	for i := range c.Spec.WorkerGroupSpecs {
		g := &c.Spec.WorkerGroupSpecs[i]
		if count := int64(replicas(g)) * int64(rayspec.Hosts(g)); count > 0 {
			all = append(all, member{g.GroupName, count, &desired.WorkerPod(c, g, o).Spec})
		}
	}
	return all
}

// floor returns the replicas that a group has however far it is scaled down.
func floor(g *rayv1.WorkerGroupSpec) int32 { return min(rayspec.MinReplicas(g), rayspec.Replicas(g)) }

// size is the Pods and resources that must be scheduled together.
type size struct {
	pods      int64
	resources corev1.ResourceList
}

// sizeOf returns the size of a cluster's gang. It leaves out the workers that an autoscaler adds, since the
// others must not wait for them.
func sizeOf(c *rayv1.RayCluster, outside map[string]int, o desired.Options) (s size) {
	if rayspec.Suspended(c) {
		return s
	}
	replicas := rayspec.Replicas
	if rayspec.Autoscaled(&c.Spec) {
		replicas = floor
	}
	for _, m := range members(c, replicas, o) {
		if count := m.count - int64(outside[m.group]); count > 0 {
			s.pods = min(s.pods+count, math.MaxInt32)
			s.reserve(m.pod, count)
		}
	}
	s.pods = max(s.pods, 1)
	return s
}

func (s *size) reserve(pod *corev1.PodSpec, count int64) {
	if s.resources == nil {
		s.resources = corev1.ResourceList{}
	}
	for name, amount := range requests(pod) {
		total := s.resources[name]
		amount.Mul(count)
		total.Add(amount)
		s.resources[name] = total
	}
}

// spec returns the fields that the PodGroups of Volcano and of scheduler-plugins share.
func (s size) spec() map[string]any {
	spec, amounts := map[string]any{"minMember": s.pods}, map[string]any{}
	for name, amount := range s.resources {
		amounts[string(name)] = amount.String()
	}
	if len(amounts) > 0 {
		spec["minResources"] = amounts
	}
	return spec
}

// requests returns what a scheduler will count for the Pod.
func requests(spec *corev1.PodSpec) corev1.ResourceList {
	pod := &corev1.Pod{Spec: *spec.DeepCopy()}
	for _, container := range desired.AllContainers(&pod.Spec) {
		container.Resources.Requests = rayspec.Requests(container.Resources)
	}
	if whole := pod.Spec.Resources; whole != nil {
		// The limit of a whole Pod stands in only for what none of its containers requests.
		for name := range podresource.AggregateContainerRequests(pod, podresource.PodResourcesOptions{}) {
			delete(whole.Limits, name)
		}
		whole.Requests = rayspec.Requests(*whole)
	}
	pod.Spec.Overhead = rayspec.Requests(corev1.ResourceRequirements{Requests: pod.Spec.Overhead})
	return podresource.PodRequests(pod, podresource.PodResourcesOptions{})
}
