package rayservice

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	webApp   = "applications: [{name: web, import_path: 'web:app'}]\n"
	manifest = `
metadata: {name: shop, namespace: ns}
spec:
  rayClusterConfig:
    enableInTreeAutoscaling: true
    headGroupSpec:
      template: {spec: {containers: [{name: ray, image: first}]}}
    workerGroupSpecs:
    - groupName: pool
      template: {spec: {containers: [{name: ray, image: first}]}}
`
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world is a service and its clusters. Tests edit it, and ask for the next step.
type world struct {
	t *testing.T
	facts
	object *apiclient.RayService
}

type change func(*world)

// newWorld is a service that runs on the cluster "old".
func newWorld(t *testing.T, changes ...change) *world {
	t.Helper()
	w := &world{t: t, object: &apiclient.RayService{}}
	if err := yaml.UnmarshalStrict([]byte(manifest), &w.object.RayService); err != nil {
		t.Fatal(err)
	}
	w.facts = facts{service: &w.object.RayService, now: start, suffix: "next"}
	w.service.Spec.ServeConfigV2 = webApp
	w.change(changes...)
	w.create("old")
	w.active, w.pending = w.pending, side{}
	w.service.Status.ActiveServiceStatus, w.service.Status.PendingServiceStatus = w.service.Status.PendingServiceStatus, rayv1.ServeClusterStatus{}
	w.run(&w.active)
	return w
}

// upgrading is a service between the healthy clusters "old" and "new".
func upgrading(t *testing.T, changes ...change) *world {
	t.Helper()
	w := newWorld(t, changes...)
	w.change(image("second"))
	w.create("new")
	w.run(&w.pending)
	return w
}

func (w *world) change(changes ...change) {
	for _, apply := range changes {
		apply(w)
	}
	w.invalid, w.config = nil, ""
	w.judge(w.object, desired.Options{})
	w.weighSpec()
}

func (w *world) create(name string) {
	w.pending.name, w.service.Status.PendingServiceStatus.RayClusterName = name, name
	w.pending.take(&apiclient.RayCluster{RayCluster: *w.newPending()})
	w.weighSpec()
}

// run gives a cluster ready Pods, and has its Serve run the service's present config.
func (w *world) run(s *side) {
	w.t.Helper()
	s.setPods([]corev1.Pod{readyPod(rayv1.NodeTypeHead), readyPod(rayv1.NodeTypeWorker)})
	s.cluster.Status.Conditions = []metav1.Condition{{Type: rayv1.ConditionReady, Status: metav1.ConditionTrue}}
	if w.config == "" {
		return
	}
	s.order = &order{config: w.config, digest: "taken"}
	s.serve = serveRecord{Config: w.config, Digest: "taken"}
	s.word = &word{taken: receipt{config: w.config, digest: "taken"}, status: &ray.ServeStatus{}}
	s.cluster.Annotations[rayv1.AnnotationServe] = encode(s.serve)
	says(s, "RUNNING", 1)
}

// sync stores on each cluster what a pass would.
func (w *world) sync() {
	for _, s := range []*side{&w.active, &w.pending} {
		if s.cluster != nil {
			s.take(&apiclient.RayCluster{RayCluster: *w.synced(s)})
		}
	}
	w.weighSpec()
}

func readyPod(nodeType string) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: nodeType, Labels: map[string]string{rayv1.LabelNodeType: nodeType, rayv1.LabelServe: "true"}},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		},
	}
}

// says sets the state of the one application, which wants one replica.
func says(s *side, status string, running int) {
	s.word.status.Apps = map[string]ray.ServeApp{
		"web": {Status: status, Deployments: map[string]ray.ServeDeployment{"Model": {Target: 1, Running: running}}},
	}
}

func image(name string) change {
	return func(w *world) {
		w.service.Spec.RayClusterConfig.HeadGroupSpec.Template.Spec.Containers[0].Image = name
	}
}

func serveConfig(text string) change { return func(w *world) { w.service.Spec.ServeConfigV2 = text } }

func noUpgrades(w *world) {
	w.service.Spec.UpgradeStrategy = &rayv1.ServiceUpgradeStrategy{Type: rayv1.ServiceUpgradeNone}
}

func inSteps(w *world) {
	w.service.Spec.UpgradeStrategy = &rayv1.ServiceUpgradeStrategy{
		Type: rayv1.ServiceUpgradeIncremental,
		ClusterUpgradeOptions: &rayv1.ClusterUpgradeOptions{
			GatewayClassName: "edge", MaxSurgePercent: new(int32(50)), StepSizePercent: 30, IntervalSeconds: 3600,
		},
	}
}
