package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

// world is a source that holds a cluster as KubeRay leaves one: with none of our conditions.
type world struct {
	cluster    *rayv1.RayCluster
	jobs       []*rayv1.RayJob
	services   []*rayv1.RayService
	crons      []*rayv1.RayCronJob
	nodes      []corev1.Pod
	submitters []corev1.Pod
	happened   []corev1.Event
	bound      *rbacv1.RoleBinding
	accountAge time.Duration
	denies     bool
	logs       map[string]string
	status     string
	// refused are the resources that the caller may not read.
	refused []string
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ml", Name: name, UID: types.UID(name), CreationTimestamp: ago(time.Hour)}
}

func ownedBy(name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{UID: types.UID(name), Controller: new(true)}}
}

func raySpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "ray", Image: "rayproject/ray:2.54.0"}}}
}

func readyPod(name, nodeType, group string) corev1.Pod {
	pod := corev1.Pod{ObjectMeta: named(name), Spec: raySpec(), Status: corev1.PodStatus{
		Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		ContainerStatuses: []corev1.ContainerStatus{
			{Name: "ray", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		},
	}}
	pod.Labels = map[string]string{rayv1.LabelCluster: "demo", rayv1.LabelNodeType: nodeType, rayv1.LabelGroup: group}
	pod.OwnerReferences = ownedBy("demo")
	return pod
}

func healthyWorld() *world {
	c := &rayv1.RayCluster{ObjectMeta: named("demo")}
	c.Spec.HeadGroupSpec.Template.Spec = raySpec()
	c.Spec.HeadGroupSpec.RayStartParams = map[string]string{"num-cpus": "0"}
	c.Spec.WorkerGroupSpecs = []rayv1.WorkerGroupSpec{{
		GroupName: "cpu", Replicas: new(int32(1)), Template: corev1.PodTemplateSpec{Spec: raySpec()},
		RayStartParams: map[string]string{"num-cpus": "2"},
	}}
	c.Status.State = rayv1.ClusterReady
	return &world{
		cluster: c, logs: map[string]string{}, accountAge: 2 * time.Hour,
		nodes: []corev1.Pod{readyPod("head", rayv1.NodeTypeHead, rayv1.HeadGroupName), readyPod("worker", rayv1.NodeTypeWorker, "cpu")},
	}
}

func (w *world) may(resource string) error {
	if slices.Contains(w.refused, resource) {
		return apierrors.NewForbidden(schema.GroupResource{Resource: resource}, "", errors.New("no"))
	}
	return nil
}

func (w *world) list(_ context.Context, resource, _, _ string, into any) error {
	if err := w.may(resource); err != nil {
		return err
	}
	items := map[string]any{"rayclusters": []any{w.cluster}, "rayjobs": w.jobs, "rayservices": w.services, "raycronjobs": w.crons}[resource]
	text, err := json.Marshal(map[string]any{"items": items})
	return errors.Join(err, json.Unmarshal(text, into))
}

func (w *world) pods(_ context.Context, _, selector string) ([]corev1.Pod, error) {
	if selector != rayv1.LabelCluster {
		return w.submitters, w.may("pods")
	}
	return w.nodes, w.may("pods")
}

func (w *world) events(context.Context, string, string) ([]corev1.Event, error) {
	return w.happened, w.may("events")
}

func (w *world) quotas(context.Context, string) ([]corev1.ResourceQuota, error) { return nil, nil }

func (w *world) account(context.Context, string, string) (*corev1.ServiceAccount, error) {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: ago(w.accountAge)}}, nil
}

func (w *world) binding(_ context.Context, _, name string) (*rbacv1.RoleBinding, error) {
	if w.bound == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	return w.bound, w.may("rolebindings")
}

func (w *world) allows(context.Context, string, authorizationv1.ResourceAttributes) (bool, error) {
	return !w.denies, w.may("reviews")
}

func (w *world) log(_ context.Context, _ *corev1.Pod, container string, _ bool) (string, error) {
	return w.logs[container], w.may("pods/log")
}

func (w *world) rayStatus(context.Context, *corev1.Pod, int32) (string, error) {
	return w.status, w.may("pods/proxy")
}
