package raycluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// placeLabels say where a Pod belongs. A Pod that is stored with others is missing from its place,
// and would be made again without end.
var placeLabels = []string{rayv1.LabelCluster, rayv1.LabelNodeType, rayv1.LabelGroup, rayv1.LabelReplicaName}

// displaced returns a *diagnose.Altered if admission has moved a Pod out of the place that it was sent for.
func displaced(place, stored *corev1.Pod) error {
	for _, key := range placeLabels {
		if sent, got := place.Labels[key], stored.Labels[key]; got != sent {
			return &diagnose.Altered{What: "the label " + key, From: sent, To: got}
		}
	}
	if owner := metav1.GetControllerOfNoCopy(place); !controlledBy(stored, owner.UID) {
		return &diagnose.Altered{What: "the owner", From: owner.Name}
	}
	return nil
}

// checkAdmission tries a create without storing anything. It precedes real ones while admission
// displaces Pods.
func (p *pass) checkAdmission(ctx context.Context, place, model *corev1.Pod) error {
	pod := fillIn(place, model)
	if err := p.client.Create(ctx, pod, client.DryRunAll); err != nil {
		return client.IgnoreAlreadyExists(err) // The real create deals with a Pod that exists.
	}
	return displaced(place, pod)
}
