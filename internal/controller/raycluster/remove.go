package raycluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// removePods deletes workers first, and the head only once they have all been deleted.
func (p *pass) removePods(ctx context.Context, removals []removal) {
	if len(removals) == 0 {
		return
	}
	workers := slices.DeleteFunc(slices.Clone(removals), func(r removal) bool { return isHead(r.pod) })
	heads := slices.DeleteFunc(slices.Clone(removals), func(r removal) bool { return !isHead(r.pod) })
	var gone []removal
	for _, step := range []struct {
		removals []removal
		failure  string
	}{{workers, rayv1.ReasonFailedDeleteWorkerPod}, {heads, rayv1.ReasonFailedDeleteHeadPod}} {
		all := removals[0].why == causeSuspended || removals[0].why == causeRecreate
		if all {
			step.failure = rayv1.ReasonFailedDeleteAllPods
		}
		if len(step.removals) > 0 && p.try(ctx, step.failure, step.failure, func() *diagnose.Finding {
			done, err := inBatches(slices.Values(step.removals), func(r removal) error { return p.removePod(ctx, r.pod) })
			gone = append(gone, done...)
			return diagnose.Refused("cannot delete a Pod", err)
		}) && all {
			break
		}
	}
	for _, r := range gone {
		if r.why == causeDead {
			p.memory.replaced(r.pod, p.now)
		}
		if owed(r.pod) {
			p.wakeAt(p.now) // No watch event follows.
		}
	}
	p.announceRemoved(ctx, gone)
}

func (p *pass) removePod(ctx context.Context, pod *corev1.Pod) error {
	if owed(pod) {
		return p.giveUp(ctx, pod)
	}
	if err := p.client.Remove(ctx, pod); err != nil {
		return err
	}
	p.census.deleted(pod)
	return nil
}

// giveUp forgets an owed Pod, unless an uncertain create turns out to have made it. Then the next
// pass sees it as it is.
func (p *pass) giveUp(ctx context.Context, place *corev1.Pod) error {
	if p.census.uncertain(place) && p.census.sending(place) {
		var pod corev1.Pod
		err := p.client.Live.Get(ctx, client.ObjectKeyFromObject(place), &pod)
		if err == nil && controlledBy(&pod, p.cluster.UID) {
			p.census.sent(place, TrimPod(&pod), false, p.now)
			return nil
		}
		if err != nil && !apierrors.IsNotFound(err) {
			p.census.sent(place, nil, true, p.now)
			return err
		}
	}
	p.census.drop(place)
	return nil
}

// stampHead makes the present spec the baseline of a head that has none.
func (p *pass) stampHead(ctx context.Context, head *corev1.Pod) {
	p.try(ctx, "stamp", "", func() *diagnose.Finding {
		return diagnose.Refused("head: cannot record its spec", p.client.AnnotatePod(ctx, head, rayv1.AnnotationSpecHash, p.memory.hash))
	})
}
