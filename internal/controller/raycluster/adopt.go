package raycluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// isOrphan reports whether a Pod with the cluster's label has no owner, and a name that an operator
// would give it in this cluster and group.
func isOrphan(c *rayv1.RayCluster, pod *corev1.Pod) bool {
	return children.Ownerless(pod) && desired.NamedAsOurs(c, pod)
}

// adoptPods takes back the Pods that a restore or an orphaning deletion left without an owner.
// A head that was restored after the cluster got its own is a copy with no work, and is deleted.
func (p *pass) adoptPods(ctx context.Context, seen observed) {
	if len(seen.orphans) == 0 {
		return
	}
	p.try(ctx, "adopt", "", func() *diagnose.Finding {
		var orphans []client.Object
		for _, pod := range seen.orphans {
			if !isCopyOfHead(pod, seen) {
				orphans = append(orphans, pod)
			} else if err := p.client.Remove(ctx, pod); err != nil {
				return diagnose.Refused("head: cannot delete Pod "+pod.Name+", a restored copy of the head", err)
			}
		}
		adopted, err := children.Adopt(ctx, p.client, p.object, orphans...)
		if adopted > 0 {
			p.event(ctx, corev1.EventTypeNormal, "AdoptedPod", "adopted %s that had no owner", diagnose.Count(adopted, "Pod"))
		}
		return diagnose.Refused("cannot adopt a Pod that has no owner", err)
	})
}

func isCopyOfHead(pod *corev1.Pod, seen observed) bool {
	return isHead(pod) && slices.ContainsFunc(seen.heads(), func(head *corev1.Pod) bool {
		return !owed(head) && !terminating(head) && !pod.CreationTimestamp.Before(&head.CreationTimestamp)
	})
}
