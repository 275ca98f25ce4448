package pods

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// removeAll deletes the workers, and then the head. If the whole cluster is to go, the head stays
// until they have all been deleted. It returns the first refusal.
func (a *applier) removeAll(ctx context.Context, removals []removal) (first *diagnose.Finding) {
	if len(removals) == 0 {
		return nil
	}
	whole := slices.Contains([]cause{causeSuspended, causeRecreate, causeRestart}, removals[0].why)
	if slices.ContainsFunc(removals, endsRay) && !a.copied(ctx, removals) {
		removals = slices.DeleteFunc(slices.Clone(removals), func(r removal) bool { return whole || endsRay(r) })
	}
	var gone []removal
	for _, step := range []struct {
		heads          bool
		failure, event string
	}{
		{false, rayv1.ReasonFailedDeleteWorkerPod, "FailedToDeleteWorkerPod"},
		{true, rayv1.ReasonFailedDeleteHeadPod, "FailedToDeleteHeadPod"},
	} {
		batch := slices.DeleteFunc(slices.Clone(removals), func(r removal) bool { return raypod.IsHead(r.pod) != step.heads })
		if len(batch) == 0 || (whole && first != nil) {
			continue
		}
		if whole {
			step.failure, step.event = rayv1.ReasonFailedDeleteAllPods, "FailedToDeletePod"
		}
		refusal := a.pass.Try(ctx, step.failure, step.event, func() *diagnose.Finding {
			done, err := inBatches(slices.Values(batch), func(r removal) error { return a.remove(ctx, r.pod) })
			gone = append(gone, done...)
			return diagnose.Refused("cannot delete a Pod", err)
		})
		a.noteFailure(step.failure, refusal)
		first = cmp.Or(first, refusal)
	}
	a.recordRemoved(gone)
	announceRemoved(ctx, a.pass, gone)
	return first
}

// endsRay reports whether a removal would end a Ray that can still be asked for its logs.
func endsRay(r removal) bool { return diagnose.Reachable(r.pod) && !diagnose.Unreachable(r.pod) }

// copied reports whether the history has its last copy of the Pods in which these removals end Ray.
func (a *applier) copied(ctx context.Context, removals []removal) bool {
	var names []string
	for _, r := range removals {
		if endsRay(r) {
			names = append(names, r.pod.Name)
		}
	}
	return a.pass.Copied(ctx, a.seen.RayCluster, names...)
}

func (a *applier) recordRemoved(gone []removal) {
	for _, r := range gone {
		if r.why == causeDead {
			a.crashes.record(r.pod, a.pass.Now)
		}
		if r.why == causeDead && raypod.IsHead(r.pod) {
			a.failedStarts = diagnose.FailedStarts(r.pod)
		}
		if raypod.Reserved(r.pod) {
			a.pass.WakeAt(a.pass.Now) // No watch event follows.
		}
	}
}

func (a *applier) remove(ctx context.Context, pod *corev1.Pod) error {
	if raypod.Reserved(pod) {
		return a.giveUp(ctx, pod)
	}
	if err := a.pass.Client.Remove(ctx, pod); err != nil {
		return err
	}
	a.Tracker.deleted(pod)
	return nil
}

// giveUp forgets a reserved Pod, unless an uncertain create turns out to have made it. Then the next
// pass sees it as it is.
func (a *applier) giveUp(ctx context.Context, reserved *corev1.Pod) error {
	if a.Tracker.uncertain(reserved) && a.Tracker.sending(reserved) {
		var pod corev1.Pod
		err := a.pass.Client.Live.Get(ctx, client.ObjectKeyFromObject(reserved), &pod)
		if client.IgnoreNotFound(err) != nil {
			a.Tracker.failed(reserved, true)
			return err
		}
		if controlledBy(&pod, a.seen.UID) {
			a.Tracker.created(reserved, raypod.Trim(&pod))
			return nil
		}
	}
	a.Tracker.drop(reserved)
	return nil
}
