package gang

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// submitterGroup is the submitter's name among the groups of a gang.
const submitterGroup = "submittergroup"

// Kinds returns the kinds that ClusterObjects can return under these settings.
func Kinds(o desired.Options) []schema.GroupVersionKind {
	return map[string][]schema.GroupVersionKind{
		Volcano:    {VolcanoKind},
		Plugins:    {PluginsKind},
		Kubernetes: {PodGroupKind, WorkloadKind},
	}[Scheduler(o)]
}

// ClusterObjects returns the objects that must exist before the cluster's Pods, in that order.
// outside counts, by group, the Pods for which Outside holds; it may be nil.
func ClusterObjects(c *rayv1.RayCluster, outside map[string]int, o desired.Options) []desired.Partial {
	if rayspec.Suspended(c) || !formsGang(c, o) {
		return nil
	}
	switch Scheduler(o) {
	case Volcano:
		if jobOf(c) == "" {
			return []desired.Partial{volcanoGroup(c, desired.ChildMeta(c, volcanoName(c.Name)), sizeOf(c, outside, o))}
		}
	case Plugins:
		return []desired.Partial{pluginsGroup(c, sizeOf(c, outside, o))}
	case Kubernetes:
		return workloadAndGroup(c, sizeOf(c, outside, o))
	}
	return nil
}

// formsGang reports whether the scheduler is to start the cluster's Pods together.
func formsGang(c *rayv1.RayCluster, o desired.Options) bool {
	value, labelled := c.Labels[rayv1.LabelGangScheduling]
	switch Scheduler(o) {
	case Volcano, KAI:
		return true
	case YuniKorn, Plugins:
		return labelled
	case Kubernetes:
		return value == "true" && !rayspec.Autoscaled(&c.Spec)
	}
	return false
}

// Outside reports whether a Pod was made before its cluster became a gang. It cannot join, so a
// gang that counted it would never be complete.
func Outside(pod *corev1.Pod, o desired.Options) bool {
	switch Scheduler(o) {
	case Volcano:
		return pod.Spec.SchedulerName != Volcano
	case Plugins:
		return pod.Labels[labelPluginsGroup] == ""
	case Kubernetes:
		return pod.Spec.SchedulingGroup == nil && pod.Annotations[rayv1.AnnotationPodGroup] == ""
	}
	return false
}

// SchedulerName returns what MarkPod writes into spec.schedulerName, or "".
func SchedulerName(c *rayv1.RayCluster, o desired.Options) string {
	switch scheduler := Scheduler(o); {
	case scheduler == Plugins:
		return pluginsScheduler
	case scheduler != Kubernetes:
		return scheduler
	case formsGang(c, o):
		return corev1.DefaultSchedulerName
	}
	return ""
}

// MarkPod hands a Pod from desired.HeadPod or desired.WorkerPod to the scheduler.
func MarkPod(pod *corev1.Pod, c *rayv1.RayCluster, o desired.Options) {
	name := SchedulerName(c, o)
	if name == "" {
		return
	}
	pod.Spec.SchedulerName = name
	switch group := pod.Labels[rayv1.LabelGroup]; Scheduler(o) {
	case Volcano:
		markVolcano(&pod.ObjectMeta, c.Labels, volcanoOwner(c), group)
	case YuniKorn:
		markYuniKorn(&pod.ObjectMeta, c, group, o)
	case KAI:
		copyLabel(&pod.ObjectMeta, LabelKAIQueue, c.Labels, LabelKAIQueue)
	case Plugins:
		if formsGang(c, o) {
			metav1.SetMetaDataLabel(&pod.ObjectMeta, labelPluginsGroup, c.Name)
		}
	case Kubernetes:
		markWorkload(pod, c)
	}
}

func copyLabel(to *metav1.ObjectMeta, as string, from map[string]string, key string) {
	if value := from[key]; value != "" {
		metav1.SetMetaDataLabel(to, as, value)
	}
}

// jobOf names the RayJob that owns the cluster, if any.
func jobOf(c *rayv1.RayCluster) string {
	if owner := metav1.GetControllerOfNoCopy(c); owner != nil && owner.Kind == "RayJob" {
		return owner.Name
	}
	return ""
}
