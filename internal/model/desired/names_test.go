package desired_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"pgregory.net/rapid"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// everything returns a cluster that has every kind of child.
func everything(t *testing.T) *rayv1.RayCluster {
	t.Helper()
	return decode[rayv1.RayCluster](t, `
metadata: {name: demo, namespace: ns, uid: uid, annotations: {ray.io/enable-serve-service: "true"}}
spec:
  enableInTreeAutoscaling: true
  headGroupSpec:
    enableIngress: true
    ingressOptions: {host: ray.example.com, tls: [{hosts: [ray.example.com]}]}
    headService:
      metadata: {labels: {app.kubernetes.io/created-by: me}}
      spec: {type: NodePort, ports: [{name: serve-grpc, port: 9000, nodePort: 30000}]}
    rayStartParams: {num-cpus: "0"}
    template:
      metadata: {labels: {a: b}, annotations: {a: b}}
      spec: {containers: [{name: ray, env: [{name: RAY_CLUSTER_NAME, value: x}], resources: {limits: {memory: 1.5Gi}}}]}
  workerGroupSpecs:
  - {groupName: pool, numOfHosts: 2, template: {spec: {containers: [{name: ray, env: [{name: RAY_IP, value: x}]}]}}}`)
}

func children(c *rayv1.RayCluster) []metav1.Object {
	all := []metav1.Object{desired.HeadPod(c, desired.Options{FixedHeadName: true}), worker(c)}
	for _, service := range desired.Services(c, defaults) {
		all = append(all, service)
	}
	if ingress := desired.Ingress(c); ingress != nil {
		all = append(all, ingress, desired.ServiceAccount(c))
	}
	return all
}

func TestChildrenAreOwnedAndLeaveTheClusterAlone(t *testing.T) {
	c := everything(t)
	for _, child := range children(c) {
		equal(t, "owned", metav1.IsControlledBy(child, c) && child.GetNamespace() == "ns", true)
		equal(t, "cluster", child.GetLabels()[rayv1.LabelCluster], "demo")
		equal(t, "creator", child.GetLabels()[rayv1.LabelCreatedBy], rayv1.CreatedBy)
		clear(child.GetLabels())
		clear(child.GetAnnotations())
	}
	rayspec.Totals(c)
	equal(t, "cluster", c, everything(t))
}

func TestNamesAreValidAndDistinctOrRefused(t *testing.T) {
	base := everything(t)
	rapid.Check(t, func(t *rapid.T) {
		// Two names that differ in one place, which cutting either end could lose.
		length := rapid.OneOf(rapid.IntRange(1, 53), rapid.IntRange(49, 55), rapid.IntRange(1, 253)).Draw(t, "length")
		name := []byte(strings.Repeat("a", length))
		name[rapid.IntRange(0, length-1).Draw(t, "odd place")] = rapid.SampledFrom([]byte("aa1-.")).Draw(t, "odd")
		other := []byte(string(name))
		other[rapid.SampledFrom([]int{0, length / 2, length - 1}).Draw(t, "differs")] = 'b'
		group := rapid.OneOf(rapid.StringMatching(`[aZ1]([aZ1_.-]{0,62}[aZ1])?`), rapid.Just("headgroup")).Draw(t, "group")

		seen := map[string]bool{}
		for _, name := range []string{string(name), string(other)} {
			c := base.DeepCopy()
			c.Name, pool(c).GroupName = name, group
			if errs := validate.Cluster(c); len(errs) > 0 {
				if at := errs[0].Field; at != "metadata.name" && at != "spec.workerGroupSpecs[0].groupName" {
					t.Fatal(errs)
				}
				continue
			}
			for _, child := range append(children(c), desired.HeadPod(c, defaults)) {
				checkName(t, child, seen)
			}
		}
	})
}

func checkName(t *rapid.T, child metav1.Object, seen map[string]bool) {
	if prefix := child.GetGenerateName(); prefix != "" {
		child.SetName(fmt.Sprintf("%s%05d", prefix, len(seen)))
	}
	rule := apivalidation.NameIsDNSSubdomain
	switch child.(type) {
	case *corev1.Service:
		rule = apivalidation.NameIsDNS1035Label
	case *corev1.Pod:
		equal(t, child.GetName()+" fits a host name", len(child.GetName()) <= 63, true)
	}
	if errs := apivalidation.ValidateObjectMetaAccessor(child, true, rule, field.NewPath("metadata")); len(errs) > 0 {
		t.Fatal(errs)
	}
	key := fmt.Sprintf("%T %s", child, child.GetName())
	equal(t, key+" is taken", seen[key], false)
	seen[key] = true
}

func TestWorkerPrefixes(t *testing.T) {
	prefixes := map[string]bool{}
	for group, want := range map[string]string{
		"GPU": "demo-gpu-worker-", "a.b": "demo-a.b-worker-", "a-b": "demo-a-b-worker-", "a_b": "", "a__b": "", "a.-b": "",
		strings.Repeat("x", 63): "demo-" + strings.Repeat("x", 45) + "-worker-",
	} {
		c := newCluster()
		pool(c).GroupName = group
		prefix := worker(c).GenerateName
		if prefixes[prefix] || want != "" && prefix != want {
			t.Errorf("group %q has the prefix %q", group, prefix)
		}
		prefixes[prefix] = true
	}
}
