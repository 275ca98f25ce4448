package preview

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/rayservice"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

// observation is what a controller would read beside the object itself.
type observation struct {
	// clusters and pods are by the cluster's name.
	clusters map[string]*apiclient.RayCluster
	pods     map[string][]*corev1.Pod
	jobs     []*apiclient.RayJob
	// revisions are those of a RayCluster, if they may be read.
	revisions []appsv1.ControllerRevision
}

func (d Differ) observe(ctx context.Context, live *unstructured.Unstructured) (observation, error) {
	seen := observation{clusters: map[string]*apiclient.RayCluster{}, pods: map[string][]*corev1.Pod{}}
	readClusterNamedAt := func(path ...string) error {
		name, _, _ := unstructured.NestedString(live.Object, path...)
		return d.readCluster(ctx, client.ObjectKey{Namespace: live.GetNamespace(), Name: name}, seen)
	}
	switch live.GetKind() {
	case kindCluster:
		var revisions appsv1.ControllerRevisionList
		ofCluster := client.MatchingLabels{rayv1.LabelCluster: live.GetName()}
		err := d.Client.List(ctx, &revisions, client.InNamespace(live.GetNamespace()), ofCluster)
		if err != nil && !apierrors.IsForbidden(err) {
			return seen, fmt.Errorf("listing its revisions: %w", err)
		}
		seen.revisions = revisions.Items
		return seen, d.readPods(ctx, client.ObjectKeyFromObject(live), seen)
	case kindJob:
		return seen, readClusterNamedAt("status", "rayClusterName")
	case kindService:
		active, _, _ := unstructured.NestedString(live.Object, "status", "activeServiceStatus", "rayClusterName")
		if err := d.readWithPredecessors(ctx, client.ObjectKey{Namespace: live.GetNamespace(), Name: active}, seen); err != nil {
			return seen, err
		}
		return seen, readClusterNamedAt("status", "pendingServiceStatus", "rayClusterName")
	}
	jobs := &unstructured.UnstructuredList{}
	jobs.SetGroupVersionKind(rayv1.GroupVersion.WithKind(kindJob + "List"))
	ofCronJob := client.MatchingLabels{rayv1.LabelCronJob: live.GetName()}
	if err := d.Client.List(ctx, jobs, client.InNamespace(live.GetNamespace()), ofCronJob); err != nil {
		return seen, fmt.Errorf("listing its RayJobs: %w", err)
	}
	for _, item := range jobs.Items {
		job, err := decode[apiclient.RayJob](item.Object)
		if err != nil {
			return seen, err
		}
		if metav1.IsControlledBy(job, live) {
			seen.jobs = append(seen.jobs, job)
		}
	}
	return seen, nil
}

// readWithPredecessors also reads the retiring clusters that a service's cluster has replaced, which a revert goes back to.
func (d Differ) readWithPredecessors(ctx context.Context, key client.ObjectKey, into observation) error {
	for into.clusters[key.Name] == nil {
		if err := d.readCluster(ctx, key, into); err != nil || into.clusters[key.Name] == nil {
			return err
		}
		key.Name = rayservice.Replaced(&into.clusters[key.Name].RayCluster)
	}
	return nil
}

func (d Differ) readCluster(ctx context.Context, key client.ObjectKey, into observation) error {
	if key.Name == "" {
		return nil
	}
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(rayv1.GroupVersion.WithKind(kindCluster))
	if err := d.Client.Get(ctx, key, found); err != nil || found.GetDeletionTimestamp() != nil {
		return client.IgnoreNotFound(err)
	}
	cluster, err := decode[apiclient.RayCluster](found.Object)
	if err != nil {
		return err
	}
	into.clusters[key.Name] = cluster
	return d.readPods(ctx, key, into)
}

func (d Differ) readPods(ctx context.Context, cluster client.ObjectKey, into observation) error {
	var pods corev1.PodList
	ofCluster := client.MatchingLabels{rayv1.LabelCluster: cluster.Name}
	if err := d.Client.List(ctx, &pods, client.InNamespace(cluster.Namespace), ofCluster); err != nil {
		return fmt.Errorf("listing the Pods of RayCluster %s: %w", cluster.Name, err)
	}
	for i := range pods.Items {
		into.pods[cluster.Name] = append(into.pods[cluster.Name], &pods.Items[i])
	}
	return nil
}

func (d Differ) predictor(live *unstructured.Unstructured, seen observation) (predictor, error) {
	p := prediction{Settings: d.Settings, observation: seen, now: d.Now}
	if deferred := condition(live, rayv1.ConditionDeferred); deferred != nil {
		p.deferred, _ = deferred["message"].(string)
	}
	switch live.GetKind() {
	case kindCluster:
		return predictAs(live, besideKueue(p.cluster, requeuesCluster))
	case kindJob:
		return predictAs(live, besideKueue(p.job, requeuesJob))
	case kindService:
		return predictAs(live, besideKueue(p.service, requeuesService))
	}
	return predictAs(live, p.cronJob)
}

func predictAs[T any](live *unstructured.Unstructured, predict func(live, edited *T) []Change) (predictor, error) {
	before, err := decode[T](live.Object)
	return func(edited map[string]any) ([]Change, error) {
		after, err := decode[T](edited)
		if err != nil {
			return nil, err
		}
		return predict(before, after), nil
	}, err
}
