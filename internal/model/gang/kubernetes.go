package gang

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// The kinds of workload-aware scheduling, as Kubernetes 1.36 serves them.
var (
	WorkloadKind = schema.GroupVersionKind{Group: "scheduling.k8s.io", Version: "v1alpha2", Kind: "Workload"}
	PodGroupKind = WorkloadKind.GroupVersion().WithKind("PodGroup")
)

const workloadTemplate = "cluster"

func podGroupName(c *rayv1.RayCluster) string { return c.Name + "-" + workloadTemplate }

func workloadAndGroup(c *rayv1.RayCluster, s size) []desired.Partial {
	policy := func() map[string]any { return map[string]any{"gang": map[string]any{"minCount": s.pods}} }
	workload := desired.NewPartial(WorkloadKind, desired.ChildMeta(c, c.Name), map[string]any{
		"controllerRef":     map[string]any{"apiGroup": rayv1.GroupVersion.Group, "kind": "RayCluster", "name": c.Name},
		"podGroupTemplates": []any{map[string]any{"name": workloadTemplate, "schedulingPolicy": policy()}},
	})
	group := desired.NewPartial(PodGroupKind, desired.ChildMeta(c, podGroupName(c)), map[string]any{
		"podGroupTemplateRef": map[string]any{"workload": map[string]any{"workloadName": c.Name, "podGroupTemplateName": workloadTemplate}},
		"schedulingPolicy":    policy(),
	})
	workload.Immutable, group.Immutable, group.Protection = true, true, "scheduling.k8s.io/podgroup-protection"
	return []desired.Partial{workload, group}
}

func markWorkload(pod *corev1.Pod, c *rayv1.RayCluster) {
	pod.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: new(podGroupName(c))}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, rayv1.AnnotationPodGroup, podGroupName(c))
}
