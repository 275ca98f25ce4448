package pods

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
)

// WatchPatience is how long a created Pod may go unseen before we ask for it. A watch that drops
// and lists again never shows a Pod that came and went in between.
const WatchPatience = 20 * time.Second

// livePods asks the API server itself for the cluster's Pods of one node type, but for the abandoned ones.
func livePods(ctx context.Context, pass *feature.Pass, seen Observed, nodeType string) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	labels := client.MatchingLabels{rayv1.LabelCluster: seen.Name, rayv1.LabelNodeType: nodeType}
	if err := pass.Client.Live.List(ctx, &list, client.InNamespace(seen.Namespace), labels); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(live metav1.PartialObjectMetadata) bool {
		return slices.ContainsFunc(seen.abandoned, func(pod *corev1.Pod) bool { return pod.UID == live.UID })
	}), nil
}

// HeadExists reports whether the API server has a head. If so, the watch is about to show it.
func HeadExists(ctx context.Context, pass *feature.Pass, seen Observed) (bool, error) {
	heads, err := livePods(ctx, pass, seen, rayv1.NodeTypeHead)
	return len(heads) > 0, err
}

// ConfirmAbsence reports whether the API server agrees that the cluster has no running Pod besides those seen.
func ConfirmAbsence(ctx context.Context, pass *feature.Pass, seen Observed) (confirmed bool, err error) {
	known := sets.New[string]()
	for pod := range seen.Pods.All() {
		known.Insert(pod.Name)
	}
	unknown := func(pod metav1.PartialObjectMetadata) bool {
		return controlledBy(&pod, seen.UID) && pod.DeletionTimestamp == nil && !known.Has(pod.Name)
	}
	for _, nodeType := range []string{rayv1.NodeTypeHead, rayv1.NodeTypeWorker} {
		live, err := livePods(ctx, pass, seen, nodeType)
		if err != nil {
			return false, fmt.Errorf("confirming that a Pod is gone: %w", err)
		}
		if slices.ContainsFunc(live, unknown) {
			return false, nil
		}
	}
	return true, nil
}

// CheckUnseen asks the API server about created Pods that the watch should have shown by now.
func (k *Keeper) CheckUnseen(ctx context.Context, pass *feature.Pass) error {
	late, waiting := k.Tracker.unseen(client.ObjectKeyFromObject(pass.Object), pass.Now)
	if waiting {
		pass.WakeAt(pass.Now.Add(WatchPatience))
	}
	for _, pod := range late {
		var live corev1.Pod
		err := pass.Client.Live.Get(ctx, client.ObjectKeyFromObject(pod), &live)
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("looking for Pod %s: %w", pod.Name, err)
		}
		if live.UID != pod.UID {
			k.Tracker.drop(pod)
			pass.WakeAt(pass.Now)
		}
	}
	return nil
}
