package pods

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// abandonedIdentifier, in rayv1.LabelIdentifier, takes a head out of the Services that select it.
const abandonedIdentifier = "abandoned"

// abandons reports whether a Pod no longer counts, though it is still there. That is a Pod past its
// grace period, as on a lost node, unless it is a head that no other may start beside.
func abandons(c feature.Cluster, pod *corev1.Pod) bool {
	return diagnose.Overdue(pod, c.Now) && (!raypod.IsHead(pod) || headObstacle(c, pod) == "")
}

// headObstacle says why no head may start while this one exists, or returns "". A node that is only
// cut off goes on running its Pods.
func headObstacle(c feature.Cluster, head *corev1.Pod) string {
	switch {
	case c.Options.FixedHeadName && head.Name == desired.FixedHeadName(c.RayCluster):
		return "the next head needs its name"
	case diagnose.PodDead(head):
		return ""
	case desired.MayStoreOutsideHead(c.RayCluster, c.Options) || head.Annotations[rayv1.AnnotationFaultTolerance] == "true":
		return "a second head could write to the same Redis or volume"
	}
	return ""
}

// Abandon announces each abandoned Pod once, and takes a head out of its Service, which publishes even
// addresses that are not ready.
func (k *Keeper) Abandon(ctx context.Context, pass *feature.Pass, seen Observed) {
	var unannounced []*corev1.Pod
	all := sets.New[types.UID]()
	for _, pod := range seen.abandoned {
		all.Insert(pod.UID)
		if !k.announced.Has(pod.UID) {
			unannounced = append(unannounced, pod)
		}
		if raypod.IsHead(pod) && pod.Labels[rayv1.LabelIdentifier] != abandonedIdentifier {
			pass.Request(ctx, "cannot take the old head Pod "+pod.Name+" out of its Service", "", func() error {
				return pass.Client.LabelPod(ctx, pod, rayv1.LabelIdentifier, abandonedIdentifier)
			})
		}
	}
	k.announced = all
	if len(unannounced) > 0 {
		pass.Warn(ctx, "AbandonedPod", "no longer waiting for %s to go. %s",
			diagnose.Count(len(unannounced), "Pod"), diagnose.Lingering(unannounced[0]).Message)
	}
}
