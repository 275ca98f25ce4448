package rayspec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

const (
	// KueueQueueLabel puts an object in one of Kueue's queues. The clusters of a RayJob or RayService get it too.
	KueueQueueLabel = "kueue.x-k8s.io/queue-name"
	// KueueElasticAnnotation has Kueue follow an object's size instead of queueing it again, if it is true.
	KueueElasticAnnotation = "kueue.x-k8s.io/elastic-job"
)

// InKueue reports whether Kueue counts the object's Pods against a quota.
func InKueue(object metav1.Object) bool { return object.GetLabels()[KueueQueueLabel] != "" }

// FixedByKueue reports whether Kueue holds the object to the Pods that it admitted. Of a cluster that belongs to a
// RayJob or RayService, Kueue looks only at the owner.
func FixedByKueue(object metav1.Object) bool {
	labels := object.GetLabels()
	owned := labels[rayv1.LabelOriginKind] == "RayJob" || labels[rayv1.LabelOriginKind] == "RayService"
	return InKueue(object) && !owned && object.GetAnnotations()[KueueElasticAnnotation] != "true"
}

// KueueRequeues reports whether Kueue answers this edit of a running object by suspending it and queueing it again.
func KueueRequeues(object metav1.Object, before, after *rayv1.RayClusterSpec) bool {
	return FixedByKueue(object) && before != nil && after != nil && !equality.Semantic.DeepEqual(podSetsOf(before), podSetsOf(after))
}

// podSet is what Kueue 0.17 compares of a group.
type podSet struct {
	Pods                       int32
	InitContainers, Containers []corev1.Container
}

func podSetsOf(spec *rayv1.RayClusterSpec) []podSet {
	head := &spec.HeadGroupSpec.Template.Spec
	sets := []podSet{{1, head.InitContainers, head.Containers}}
	for i := range spec.WorkerGroupSpecs {
		group := &spec.WorkerGroupSpecs[i]
		pod := &group.Template.Spec
		sets = append(sets, podSet{ptr.Deref(group.Replicas, 1) * Hosts(group), pod.InitContainers, pod.Containers})
	}
	return sets
}
