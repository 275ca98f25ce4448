package doctor

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

// world is an API server that holds a cluster as KubeRay leaves one: with none of our conditions.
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

// RoundTrip answers the doctor's requests, with no network between.
func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	_, path, _ := strings.Cut(request.URL.Path, "/namespaces/ml/")
	resource, name, _ := strings.Cut(path, "/")
	if _, sub, found := strings.Cut(name, "/"); found {
		resource += "/" + strings.TrimSuffix(sub, "/api/cluster_status")
	}
	resource = strings.TrimPrefix(resource, "localsubjectaccess")
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", "application/json")
	var err error
	switch body := w.answer(resource, name, request.URL.Query()); {
	case slices.Contains(w.refused, resource):
		http.Error(reply, "no", http.StatusForbidden)
	case body == nil:
		http.NotFound(reply, request)
	case resource == "pods/log":
		_, err = fmt.Fprint(reply, body)
	default:
		err = json.NewEncoder(reply).Encode(body)
	}
	return reply.Result(), err
}

// answer returns nil for what does not exist.
func (w *world) answer(resource, name string, query url.Values) any {
	type fields = map[string]any
	switch {
	case resource == "pods/log":
		return w.logs[query.Get("container")]
	case resource == "pods/proxy":
		return fields{"data": fields{"clusterStatus": w.status}}
	case resource == "reviews":
		return fields{"status": fields{"allowed": !w.denies}}
	case resource == "serviceaccounts":
		return fields{"metadata": fields{"creationTimestamp": ago(w.accountAge)}}
	case resource == "rolebindings" && w.bound != nil:
		return w.bound
	case resource == "rayservices" && name == "chat":
		return w.services[0]
	case name != "":
		return nil
	case resource == "pods" && query.Get("labelSelector") != rayv1.LabelCluster:
		return fields{"items": w.submitters}
	}
	return fields{"items": fields{
		"rayclusters": []any{w.cluster}, "rayjobs": w.jobs, "rayservices": w.services, "raycronjobs": w.crons,
		"pods": w.nodes, "events": w.happened,
	}[resource]}
}

func (w *world) examine(t *testing.T, target Ref) (*Report, error) {
	return examine(t.Context(), &rest.Config{Host: "http://world.invalid", Transport: w}, target, now)
}

// reportAfter examines the namespace of a healthy world that has undergone the changes.
func reportAfter(t *testing.T, changes ...change) *Report {
	t.Helper()
	w := healthyWorld()
	for _, change := range changes {
		change(w)
	}
	report, err := w.examine(t, Ref{Namespace: "ml"})
	if err != nil {
		t.Fatal(err)
	}
	return report
}
