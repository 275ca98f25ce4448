package disruption

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/rollout"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// labelsPerPass bounds the writes of one pass, so that an edit is noticed soon. Each brings a watch event, and so another pass.
const labelsPerPass = 200

// Reconcile keeps the budget and the labels. unreadable is why cordons cannot be seen, or nil. A cluster runs without
// protection, so what refuses it shows in the condition Protected, and not in Ready.
func Reconcile(ctx context.Context, pass *feature.Pass, seen rollout.Observed, unreadable *diagnose.Finding) feature.Result {
	protected, p := rayspec.Protected(seen.Annotations), makePlan(seen)
	pass.WakeAt(p.due)
	// A cluster that never was protected starts no watch of budgets.
	if !protected && meta.FindStatusCondition(seen.Status.Conditions, rayv1.ConditionProtected) == nil && len(p.uncover) == 0 {
		return feature.Result{}
	}
	refusal := cmp.Or(
		pass.TryQuietly("budget", func() *diagnose.Finding {
			return diagnose.Refused("cannot keep the PodDisruptionBudget", keepBudget(ctx, pass, seen.RayCluster, protected))
		}),
		pass.TryQuietly("busy labels", func() *diagnose.Finding {
			return diagnose.Refused("cannot label a Pod for the PodDisruptionBudget", relabel(ctx, pass, p))
		}),
	)
	return feature.Result{Status: func(_ *rayv1.RayClusterStatus, conditions diagnose.Conditions) {
		if !protected && (refusal == nil || refusal.Reason == rayv1.ReasonPermissionDenied) {
			conditions.Show(rayv1.ConditionProtected, false, nil)
			return
		}
		f, works := explain(seen, refusal, unreadable)
		conditions.Show(rayv1.ConditionProtected, works, &f)
	}}
}

func keepBudget(ctx context.Context, pass *feature.Pass, c *rayv1.RayCluster, wanted bool) error {
	want := desired.DisruptionBudget(c)
	if wanted {
		have, action, err := children.Ensure(ctx, pass.Client, want)
		if err == nil {
			pass.Announce(ctx, action, have)
		}
		return err
	}
	have := children.Blank(want)
	if err := pass.Client.Fresh(ctx, client.ObjectKeyFromObject(want), have); err != nil || !metav1.IsControlledBy(have, c) {
		return client.IgnoreNotFound(err)
	}
	_, err := pass.Delete(ctx, have)
	return err
}

// relabel covers before it uncovers.
func relabel(ctx context.Context, pass *feature.Pass, p plan) error {
	all := slices.Concat(p.cover, p.expired, p.uncover)
	for _, pod := range all[:min(len(all), labelsPerPass)] {
		if slices.Contains(p.expired, pod) && !pass.Client.Behind(pod) {
			pass.Warn(ctx, "ProtectionEnded", "Pod %s holds work, but may now be evicted: node %s has been cordoned for all of %s",
				pod.Name, pod.Spec.NodeName, rayv1.AnnotationDrainTimeout)
		}
		if err := pass.Client.LabelPod(ctx, pod, rayv1.LabelBusy, strconv.FormatBool(!covered(pod))); err != nil {
			return err
		}
	}
	return nil
}
