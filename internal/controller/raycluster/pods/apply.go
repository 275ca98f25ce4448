package pods

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Outcome is what applying a plan found.
type Outcome struct {
	// ReplicaFailure is the first refused create or delete of a Pod, under KubeRay's reason.
	ReplicaFailure *diagnose.Finding
	// RefusedGroups holds why a worker group's Pods cannot be created.
	RefusedGroups map[string]diagnose.Finding
}

// applier carries out one plan.
type applier struct {
	*Keeper
	pass *feature.Pass
	seen Observed
	Outcome
}

// Apply carries out a plan. With hold it creates no Pod.
func (k *Keeper) Apply(ctx context.Context, pass *feature.Pass, seen Observed, plan Plan, hold bool) Outcome {
	a := &applier{Keeper: k, pass: pass, seen: seen}
	pass.WakeAt(plan.due)
	// A Pod that has gone has given back its share of a quota, which no watch shows.
	existing := len(seen.Pods.Filter(exists))
	if existing < k.existing {
		pass.RetryNow()
	}
	k.existing = existing
	k.Abandon(ctx, pass, seen)
	if seen.Refusal == nil && len(seen.orphans) > 0 {
		pass.Try(ctx, "adopt", "", func() *diagnose.Finding { return a.adopt(ctx) })
	}
	if plan.stamp != nil {
		pass.Request(ctx, "head: cannot record its spec", "", func() error {
			return pass.Client.AnnotatePod(ctx, plan.stamp, rayv1.AnnotationSpecHash, seen.Options.SpecHash)
		})
	}
	a.removeAll(ctx, plan.remove)
	if !hold && seen.ForeignHead == nil {
		a.createAll(ctx, plan.create)
	}
	return a.Outcome
}

// Clear deletes every Pod of a cluster that is being deleted, and returns what refuses that.
func (k *Keeper) Clear(ctx context.Context, pass *feature.Pass, seen Observed) *diagnose.Finding {
	var plan Plan
	plan.removeAll(seen, causeDeleted)
	return (&applier{Keeper: k, pass: pass, seen: seen}).removeAll(ctx, plan.remove)
}

// noteFailure keeps the first refusal, which may be nil, for the condition ReplicaFailure.
func (a *applier) noteFailure(reason string, refusal *diagnose.Finding) {
	if refusal != nil && a.ReplicaFailure == nil {
		a.ReplicaFailure = &diagnose.Finding{Reason: reason, Message: refusal.Message, Fix: refusal.Fix}
	}
}

// adopt takes back the Pods that a restore or an orphaning deletion left without an owner.
func (a *applier) adopt(ctx context.Context) *diagnose.Finding {
	var orphans []client.Object
	for _, pod := range a.seen.orphans {
		if !copiesHead(pod, a.seen.Pods) {
			orphans = append(orphans, pod)
		} else if err := a.pass.Client.Remove(ctx, pod); err != nil {
			return diagnose.Refused("head: cannot delete Pod "+pod.Name+", a restored copy of the head", err)
		}
	}
	adopted, err := children.Adopt(ctx, a.pass.Client, a.pass.Object, orphans...)
	if adopted > 0 {
		a.pass.Note(ctx, "AdoptedPod", "adopted %s that had no owner", diagnose.Count(adopted, "Pod"))
	}
	return diagnose.Refused("cannot adopt a Pod that has no owner", err)
}

// copiesHead reports whether an orphan is a head that was restored after the cluster got its own. It holds no work.
func copiesHead(orphan *corev1.Pod, pods raypod.Groups) bool {
	return raypod.IsHead(orphan) && slices.ContainsFunc(pods.Heads(), func(head *corev1.Pod) bool {
		return exists(head) && !raypod.Terminating(head) && !orphan.CreationTimestamp.Before(&head.CreationTimestamp)
	})
}
