package raycluster

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

const kind = "RayCluster"

// LeftByKubeRay implements takeover.Rules.
func (c *controller) LeftByKubeRay(ctx context.Context, object *apiclient.RayCluster) (left, settled bool, err error) {
	if err := c.awaitPods(ctx, object); err != nil {
		return false, false, err
	}
	return leftByKubeRay(&object.RayCluster, &c.tracker), false, nil
}

// leftByKubeRay goes by Ready, which is in every status of ours and in none of KubeRay's. One that is
// False without status.reason was written for a missing permission, before any pass of ours.
func leftByKubeRay(c *rayv1.RayCluster, tracker *pods.Tracker) bool {
	ready := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionReady)
	if ready != nil && (ready.Status == metav1.ConditionTrue || c.Status.Reason != "") {
		return false
	}
	head := tracker.Head(c)
	return c.Status.ObservedGeneration > 0 || meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionProvisioned) != nil ||
		(head != nil && head.Annotations[rayv1.AnnotationSpecHash] == "")
}

// Revision implements takeover.Rules. It leaves out the sizes of groups, since a change to those may be an autoscaler's.
func (c *controller) Revision(object *apiclient.RayCluster, _ bool) string {
	hash := desired.SpecHash(&object.Spec)
	if object.Spec.Suspend == nil {
		return hash
	}
	return fmt.Sprintf("%s,suspend=%t", hash, *object.Spec.Suspend)
}

// deferredSteps lists what waits for the next edit of an inherited spec.
func deferredSteps(seen observed, done outcome) []string {
	steps := slices.Concat(seen.verdict.Deferred, done.deferred)
	if seen.staysSuspended {
		steps = append(steps, "resuming it")
	}
	for _, group := range seen.StrayGroups() {
		steps = append(steps, fmt.Sprintf("deleting the Pods of group %q, which is not in the spec", group))
	}
	slices.Sort(steps)
	return slices.Compact(steps)
}
