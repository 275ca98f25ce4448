package raycluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// livePods asks the API server itself for the cluster's Pods of these node types. It leaves out those
// that have been abandoned.
func (p *pass) livePods(ctx context.Context, nodeTypes ...string) (pods []metav1.PartialObjectMetadata, err error) {
	for _, nodeType := range nodeTypes {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
		labels := client.MatchingLabels{rayv1.LabelCluster: p.cluster.Name, rayv1.LabelNodeType: nodeType}
		if err := p.client.Live.List(ctx, &list, client.InNamespace(p.cluster.Namespace), labels); err != nil {
			return nil, err
		}
		pods = append(pods, list.Items...)
	}
	return slices.DeleteFunc(pods, func(pod metav1.PartialObjectMetadata) bool { return p.memory.abandoned.Has(pod.UID) }), nil
}

// headExists reports whether the API server has a head. If so, the watch is about to show it.
func (p *pass) headExists(ctx context.Context) (bool, error) {
	heads, err := p.livePods(ctx, rayv1.NodeTypeHead)
	return len(heads) > 0, err
}

// missesPods reports whether the API server has a running Pod of the cluster that the pass has not
// seen. It comes before a plan that ends work because a Pod seems gone.
func (p *pass) missesPods(ctx context.Context, seen observed) (bool, error) {
	live, err := p.livePods(ctx, rayv1.NodeTypeHead, rayv1.NodeTypeWorker)
	if err != nil {
		return false, fmt.Errorf("confirming that a Pod is gone: %w", err)
	}
	known := sets.New[string]()
	for _, pods := range seen.groups {
		for _, pod := range pods {
			known.Insert(pod.Name)
		}
	}
	return slices.ContainsFunc(live, func(pod metav1.PartialObjectMetadata) bool {
		return controlledBy(&pod, p.cluster.UID) && pod.DeletionTimestamp == nil && !known.Has(pod.Name)
	}), nil
}
