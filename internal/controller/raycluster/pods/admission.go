package pods

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// placeLabels say where a Pod belongs. A Pod that is stored with other values would seem to be
// missing, and would be made again without end.
var placeLabels = []string{rayv1.LabelCluster, rayv1.LabelNodeType, rayv1.LabelGroup, rayv1.LabelReplicaName}

// altered returns a *diagnose.Altered if admission has changed one of those labels, or the Pod's owner.
func altered(reserved, stored *corev1.Pod) error {
	for _, key := range placeLabels {
		if sent, got := reserved.Labels[key], stored.Labels[key]; got != sent {
			return &diagnose.Altered{What: "the label " + key, From: sent, To: got}
		}
	}
	if owner := metav1.GetControllerOfNoCopy(reserved); !controlledBy(stored, owner.UID) {
		return &diagnose.Altered{What: "the owner", From: owner.Name}
	}
	return nil
}

// dryRun finds out whether admission would alter a Pod, without storing it.
func (a *applier) dryRun(ctx context.Context, reserved, template *corev1.Pod) error {
	pod := fillIn(reserved, template)
	if err := a.pass.Client.Create(ctx, pod, client.DryRunAll); err != nil {
		return client.IgnoreAlreadyExists(err) // The real create deals with a Pod that exists.
	}
	return altered(reserved, pod)
}

// discard deletes a Pod that admission has altered. If that fails, the next create finds it again.
func (a *applier) discard(ctx context.Context, reserved, pod *corev1.Pod) error {
	if err := a.pass.Client.Remove(ctx, pod); err != nil {
		a.Tracker.failed(reserved, true)
		return err
	}
	a.Tracker.drop(reserved)
	a.Tracker.deleted(pod)
	return nil
}
