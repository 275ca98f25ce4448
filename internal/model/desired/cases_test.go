package desired_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

func accepted(t *testing.T, name string) *rayv1.RayCluster {
	t.Helper()
	c := load[rayv1.RayCluster](t, name)
	c.Namespace = "ns"
	if errs := validate.Cluster(c); len(errs) > 0 {
		t.Fatal(errs)
	}
	return c
}

func TestCaseNameLong(t *testing.T) {
	c := accepted(t, "name-long")
	const service = "a-cluster-name-that-is-exactly-fifty-three-chars-long-head-svc"
	equal(t, "Service", desired.HeadService(c, defaults).Name, service)
	equal(t, "address", newImage(t).start(t, worker(c))["address"], service+".ns.svc.cluster.local:6379")
}

func TestCaseReplicasOverMax(t *testing.T) {
	c := accepted(t, "replicas-over-max")
	equal(t, "replicas", rayspec.Replicas(pool(c)), 2)
	equal(t, "total", rayspec.Totals(c).Desired, 2)
}

func TestCaseResourcesPlainJSON(t *testing.T) {
	got := newImage(t).start(t, desired.HeadPod(accepted(t, "resources-plain-json"), defaults))
	equal(t, "resources", got["resources"], `{"widget": 1, "gadget": 2}`)
}

func TestCaseResourcesOverwriteCommand(t *testing.T) {
	pod := desired.HeadPod(accepted(t, "resources-overwrite-command"), defaults)
	for _, script := range []string{pod.Spec.Containers[0].Args[0], `eval "$KUBERAY_GEN_RAY_START_CMD"`} {
		pod.Spec.Containers[0].Args[0] = script
		equal(t, script, newImage(t).start(t, pod), texts{
			"RAY_OVERRIDE_RESOURCES": `{"widget": 1, "gadget": 2}`, "head": "", "block": "",
			"dashboard-agent-listen-port": "52365", "dashboard-host": "0.0.0.0", "metrics-export-port": "8080",
		})
	}
}

func TestCaseLabelOverride(t *testing.T) {
	svc := load[rayv1.RayService](t, "label-override")
	c := desired.ServiceCluster(svc, "relabel-abcde")
	pod := desired.HeadPod(c, defaults)
	equal(t, "label", pod.Labels[rayv1.LabelAppName], "storefront")
	for _, service := range []*corev1.Service{desired.HeadService(c, defaults), desired.ServiceHeadService(svc, c, defaults)} {
		if selector := service.Spec.Selector; !labels.SelectorFromSet(selector).Matches(labels.Set(pod.Labels)) {
			t.Errorf("%s: %v does not select %v", service.Name, selector, pod.Labels)
		}
	}
}
