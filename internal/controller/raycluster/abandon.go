package raycluster

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// abandonedIdentifier, in rayv1.LabelIdentifier, takes a head out of the Services that select it.
const abandonedIdentifier = "abandoned"

// abandons reports whether a Pod no longer counts, though it is still there. That is a Pod past its
// grace period, as on a lost node, unless it is a head that no other may start beside.
func abandons(c *rayv1.RayCluster, pod *corev1.Pod, o desired.Options, now time.Time) bool {
	return diagnose.Overdue(pod, now) && (!isHead(pod) || headObstacle(c, pod, o) == "")
}

// headObstacle says why no head may start while this one exists, or returns "". A node that is only
// cut off goes on running its Pods.
func headObstacle(c *rayv1.RayCluster, head *corev1.Pod, o desired.Options) string {
	switch {
	case o.FixedHeadName && head.Name == desired.FixedHeadName(c):
		return "the next head needs its name"
	case diagnose.PodDead(head):
		return ""
	case desired.MayStoreOutsideHead(c, o) || head.Annotations[rayv1.AnnotationFaultTolerance] == "true":
		return "a second head could write to the same Redis or volume"
	}
	return ""
}

// keepAbandoned announces each abandoned Pod once, and takes a head out of its Service, which
// publishes even addresses that are not ready.
func (p *pass) keepAbandoned(ctx context.Context, abandoned []*corev1.Pod) {
	var news []*corev1.Pod
	known := sets.New[types.UID]()
	for _, pod := range abandoned {
		known.Insert(pod.UID)
		if !p.memory.abandoned.Has(pod.UID) {
			news = append(news, pod)
		}
		if isHead(pod) && pod.Labels[rayv1.LabelIdentifier] != abandonedIdentifier {
			p.try(ctx, "abandon", "", func() *diagnose.Finding {
				err := p.client.LabelPod(ctx, pod, rayv1.LabelIdentifier, abandonedIdentifier)
				return diagnose.Refused("cannot take the old head Pod "+pod.Name+" out of its Service", err)
			})
		}
	}
	p.memory.abandoned = known
	if len(news) > 0 {
		p.event(ctx, corev1.EventTypeWarning, "AbandonedPod", "no longer waiting for %s to go. %s",
			diagnose.Count(len(news), "Pod"), diagnose.Lingering(news[0]).Message)
	}
}

// explainStuckHead says what the user must do about a head that is overdue and still counts.
func (p *pass) explainStuckHead(seen observed) *diagnose.Finding {
	at := slices.IndexFunc(seen.heads(), func(head *corev1.Pod) bool { return diagnose.Overdue(head, p.now) })
	if at < 0 {
		return nil
	}
	head := seen.heads()[at]
	f := diagnose.Lingering(head)
	f.Message = "head: " + f.Message + ". It is not replaced, since " + headObstacle(p.cluster, head, p.options)
	return &f
}
