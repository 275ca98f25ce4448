// Package portforward reaches Ray's Pods from outside their Kubernetes cluster, through its API server.
package portforward

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Head is a cluster's head Pod, in which Ray is ready.
type Head struct {
	Cluster *rayv1.RayCluster
	Pod     *corev1.Pod
}

// Clusters names the clusters of a RayCluster, RayJob or RayService, the one in use first.
func Clusters(object client.Object) []string {
	names, _ := statusOf(object)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func statusOf(object client.Object) (clusters []string, _ []metav1.Condition) {
	switch o := object.(type) {
	case *rayv1.RayCluster:
		return []string{o.Name}, o.Status.Conditions
	case *rayv1.RayJob:
		return []string{o.Status.RayClusterName}, o.Status.Conditions
	case *rayv1.RayService:
		return []string{o.Status.ActiveServiceStatus.RayClusterName, o.Status.PendingServiceStatus.RayClusterName}, o.Status.Conditions
	}
	return nil, nil
}

// FindHead returns the head of the object's cluster, or else the reason that there is none.
func FindHead(ctx context.Context, reader client.Reader, object client.Object) (head *Head, why string, err error) {
	names := Clusters(object)
	if len(names) == 0 {
		return nil, object.GetName() + " has no RayCluster" + reason(object), nil
	}
	cluster := new(rayv1.RayCluster)
	if err := reader.Get(ctx, client.ObjectKey{Namespace: object.GetNamespace(), Name: names[0]}, cluster); err != nil {
		return nil, fmt.Sprintf("RayCluster %s does not exist%s", names[0], reason(object)), client.IgnoreNotFound(err)
	}
	var pods corev1.PodList
	err = reader.List(ctx, &pods, client.InNamespace(cluster.Namespace),
		client.MatchingLabels{rayv1.LabelCluster: cluster.Name, rayv1.LabelNodeType: rayv1.NodeTypeHead})
	if err != nil {
		return nil, "", err
	}
	head, why = HeadAmong(cluster, pods.Items)
	return head, why, nil
}

// HeadAmong is FindHead for a cluster whose Pods have been read.
func HeadAmong(cluster *rayv1.RayCluster, pods []corev1.Pod) (head *Head, why string) {
	for i := range pods {
		if pod := &pods[i]; pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeHead && rayIsReady(pod) {
			return &Head{cluster, pod}, ""
		}
	}
	return nil, fmt.Sprintf("RayCluster %s has no ready head%s", cluster.Name, reason(cluster))
}

// rayIsReady ignores the other containers: the dashboard is most wanted when one of them fails.
func rayIsReady(pod *corev1.Pod) bool {
	ray := diagnose.RayContainer(pod)
	return pod.DeletionTimestamp == nil && ray != nil && ray.Ready
}

func reason(object client.Object) string {
	_, conditions := statusOf(object)
	if ready := meta.FindStatusCondition(conditions, rayv1.ConditionReady); ready != nil && ready.Status != metav1.ConditionTrue {
		return ": " + ready.Message
	}
	return ""
}
