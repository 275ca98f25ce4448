package gang

import (
	"cmp"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// Labels that users set for Volcano.
const (
	LabelVolcanoQueue = "volcano.sh/queue-name"
	LabelTopologyMode = "volcano.sh/network-topology-mode"
	LabelTopologyTier = "volcano.sh/network-topology-highest-tier-allowed"
)

// VolcanoKind is Volcano's PodGroup.
var VolcanoKind = schema.GroupVersionKind{Group: "scheduling.volcano.sh", Version: "v1beta1", Kind: "PodGroup"}

func volcanoName(owner string) string { return "ray-" + owner + "-pg" }

// volcanoOwner names the object that has the cluster's PodGroup.
func volcanoOwner(c *rayv1.RayCluster) string { return cmp.Or(jobOf(c), c.Name) }

func volcanoGroup(owner metav1.Object, meta metav1.ObjectMeta, s size) desired.Partial {
	spec, labels := s.spec(), owner.GetLabels()
	for field, key := range map[string]string{"queue": LabelVolcanoQueue, "priorityClassName": rayv1.LabelPriorityClass} {
		if labels[key] != "" {
			spec[field] = labels[key]
		}
	}
	if mode := labels[LabelTopologyMode]; mode != "" {
		topology := map[string]any{"mode": mode}
		if tier, err := strconv.ParseInt(labels[LabelTopologyTier], 10, 32); err == nil {
			topology["highestTierAllowed"] = tier
		}
		spec["networkTopology"] = topology
	}
	meta.Annotations = desired.PassedOn(owner.GetAnnotations())
	group := desired.NewPartial(VolcanoKind, meta, spec)
	// The queue is not listed, since Volcano fills in a missing one.
	group.Optional = []string{"minResources", "priorityClassName", "networkTopology"}
	return group
}

func markVolcano(pod *metav1.ObjectMeta, labels map[string]string, owner, group string) {
	copyLabel(pod, LabelVolcanoQueue, labels, LabelVolcanoQueue)
	copyLabel(pod, rayv1.LabelPriorityClass, labels, rayv1.LabelPriorityClass)
	metav1.SetMetaDataAnnotation(pod, "scheduling.k8s.io/group-name", volcanoName(owner))
	metav1.SetMetaDataAnnotation(pod, "volcano.sh/task-spec", group)
}
