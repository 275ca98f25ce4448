package preview

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
)

// surroundings are what a controller would read beside the object itself.
type surroundings struct {
	// clusters and pods are by the cluster's name.
	clusters map[string]*apiclient.RayCluster
	pods     map[string][]*corev1.Pod
	jobs     []*apiclient.RayJob
}

func (d Differ) observe(ctx context.Context, live *unstructured.Unstructured) (surroundings, error) {
	around := surroundings{clusters: map[string]*apiclient.RayCluster{}, pods: map[string][]*corev1.Pod{}}
	named := func(path ...string) error {
		name, _, _ := unstructured.NestedString(live.Object, path...)
		return d.readCluster(ctx, client.ObjectKey{Namespace: live.GetNamespace(), Name: name}, around)
	}
	switch live.GetKind() {
	case kindCluster:
		return around, d.readPods(ctx, client.ObjectKeyFromObject(live), around)
	case kindJob:
		return around, named("status", "rayClusterName")
	case kindService:
		if err := named("status", "activeServiceStatus", "rayClusterName"); err != nil {
			return around, err
		}
		return around, named("status", "pendingServiceStatus", "rayClusterName")
	}
	jobs := &unstructured.UnstructuredList{}
	jobs.SetGroupVersionKind(rayv1.GroupVersion.WithKind(kindJob + "List"))
	if err := d.Client.List(ctx, jobs, client.InNamespace(live.GetNamespace()), client.MatchingLabels{rayv1.LabelCronJob: live.GetName()}); err != nil {
		return around, fmt.Errorf("listing its RayJobs: %w", err)
	}
	for _, item := range jobs.Items {
		job, err := decode[apiclient.RayJob](item.Object)
		if err != nil {
			return around, err
		}
		if metav1.IsControlledBy(job, live) {
			around.jobs = append(around.jobs, job)
		}
	}
	return around, nil
}

func (d Differ) readCluster(ctx context.Context, key client.ObjectKey, into surroundings) error {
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

func (d Differ) readPods(ctx context.Context, cluster client.ObjectKey, into surroundings) error {
	var pods corev1.PodList
	if err := d.Client.List(ctx, &pods, client.InNamespace(cluster.Namespace), client.MatchingLabels{rayv1.LabelCluster: cluster.Name}); err != nil {
		return fmt.Errorf("listing the Pods of RayCluster %s: %w", cluster.Name, err)
	}
	for i := range pods.Items {
		into.pods[cluster.Name] = append(into.pods[cluster.Name], &pods.Items[i])
	}
	return nil
}

func (d Differ) predictor(live *unstructured.Unstructured, around surroundings) (predictor, error) {
	p := prediction{Settings: d.Settings, surroundings: around, now: d.Now}
	if deferred := condition(live, rayv1.ConditionDeferred); deferred != nil {
		p.deferred, _ = deferred["message"].(string)
	}
	switch live.GetKind() {
	case kindCluster:
		return predictAs(live, p.cluster)
	case kindJob:
		return predictAs(live, p.job)
	case kindService:
		return predictAs(live, p.service)
	case kindCronJob:
		return predictAs(live, p.cronJob)
	}
	return nil, fmt.Errorf("the operator does not run a %s", live.GetKind())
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
