package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// The objects here are written out as KubeRay 1.7 leaves them, with no help from package desired.

const (
	kubeRayHash        = "0123456789ABCDEFGHIJKLMNOPQRSTUV"
	kubeRayRecreateKey = "ray.io/upgrade-strategy-recreate-hash"
	kubeRayClusterKey  = "ray.io/hash-without-replicas-and-workers-to-delete"

	kubeRaysRole inline = `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [
  {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]},
  {apiGroups: [""], resources: [pods/resize], verbs: [patch]},
  {apiGroups: [ray.io], resources: [rayclusters], verbs: [get, patch]}]}`
)

// takeoverScene is a scene whose operator has yet to start.
type takeoverScene struct {
	*scene
	// pruned is set when the CRDs lack our status fields.
	pruned bool
}

// pruneCRDs gives the shared API server, until the test ends, CRDs without the status fields and the
// default that KubeRay's lack. The test must not be parallel.
func pruneCRDs(t *testing.T) {
	t.Helper()
	s := &scene{T: t}
	for plural, kind := range map[string]struct {
		probe inline
		extra []string
	}{
		"rayclusters": {s.manifest(baseCluster), nil},
		"rayservices": {serviceManifest, nil},
		"rayjobs":     {jobManifest, []string{"conditions", "lastFailure"}},
		"raycronjobs": {cronManifest, []string{"conditions", "observedGeneration"}},
	} {
		ours := s.edited(s.manifest(chart+"/crds/"+plural+".yaml"), nil)
		versions, _, _ := unstructured.NestedSlice(ours.Object, "spec", "versions")
		var edits []edit
		for i := range versions {
			status := fmt.Sprintf("/spec/versions/%d/schema/openAPIV3Schema/properties/status", i)
			edits = append(edits, remove(status+"/default"))
			for _, name := range kind.extra {
				edits = append(edits, remove(status+"/properties/"+name))
			}
		}
		probe := s.edited(kind.probe, []edit{set("/metadata/namespace", releaseNamespace)})
		s.must(admin.Create(t.Context(), probe))
		// The default shows when the API server has begun to use a schema.
		install := func(crd *unstructured.Unstructured, defaulted bool) {
			s.must(admin.Patch(context.Background(), crd.DeepCopy(), client.Merge))
			s.eventually(func() error {
				s.must(admin.Get(context.Background(), client.ObjectKeyFromObject(probe), probe))
				return differ("the default status of "+plural, probe.Object["status"] != nil, defaulted)
			})
		}
		t.Cleanup(func() {
			install(ours, true)
			s.must(admin.Delete(context.Background(), probe))
		})
		install(s.edited(ours, edits), false)
	}
}

// lendGatewayAPI installs it for a test that is not parallel, and leaves no trace of it to the next.
func lendGatewayAPI(t *testing.T) {
	t.Helper()
	s := &scene{T: t}
	t.Cleanup(func() {
		s.eventually(func() error {
			if _, err := adminTyped.Discovery().ServerResourcesForGroupVersion("gateway.networking.k8s.io/v1"); err == nil {
				return errors.New("the Gateway API is still served")
			}
			return nil
		})
	})
	s.installGatewayAPI()
}

func kubeRayTime(ago time.Duration) string { return time.Now().Add(-ago).UTC().Format(time.RFC3339) }

func kubeRayCondition(kind, holds, reason string) map[string]string {
	return map[string]string{"type": kind, "status": holds, "reason": reason, "message": "", "lastTransitionTime": kubeRayTime(time.Hour)}
}

// writeStatus edits the status, as another operator would.
func (o object) writeStatus(edits ...edit) {
	o.s.Helper()
	for i := range edits {
		edits[i].Path = "/status" + edits[i].Path
	}
	o.s.must(o.s.client.Status().Update(o.s.Context(), o.s.edited(o.get(), edits), client.FieldValidation(metav1.FieldValidationStrict)))
}

func kubeRayLabels(c cluster, nodeType string) map[string]string {
	return map[string]string{
		"ray.io/cluster": c.name, "ray.io/node-type": nodeType, "ray.io/identifier": c.name + "-" + nodeType,
		"app.kubernetes.io/name": "kuberay", "app.kubernetes.io/created-by": "kuberay-operator",
	}
}

func kubeRayOrigin(owner object) map[string]string {
	return map[string]string{"ray.io/originated-from-cr-name": owner.name, "ray.io/originated-from-crd": owner.kind.Kind}
}

func withLabels(labels map[string]string, pairs ...string) map[string]string {
	labels = maps.Clone(labels)
	for pair := range slices.Chunk(pairs, 2) {
		labels[pair[0]] = pair[1]
	}
	return labels
}

func (s *takeoverScene) child(manifest inline, owner object, name string, labels map[string]string, edits ...edit) object {
	s.Helper()
	return s.create(manifest, append([]edit{
		nameIs(name), set("/metadata/labels", labels), ownerIs(owner),
	}, edits...)...)
}

func (s *takeoverScene) worker(c cluster, group, suffix string, labels ...string) object {
	s.Helper()
	return s.child(plainPod, c.object, c.name+"-"+group+"-worker-"+suffix,
		withLabels(kubeRayLabels(c, "worker"), append(labels, "ray.io/group", group, "ray.io/is-ray-node", "yes")...))
}

// kubeRayPorts are those that KubeRay gives the head Service of a cluster.
func (c cluster) kubeRayPorts() (ports []map[string]any) {
	var spec rayv1.RayClusterSpec
	c.read("spec", &spec)
	numbers := map[string]int32{"client": 10001, "gcs-server": 6379, "dashboard": 8265, "serve": 8000}
	if declared := spec.HeadGroupSpec.Template.Spec.Containers[0].Ports; len(declared) > 0 {
		numbers = map[string]int32{declared[0].Name: declared[0].ContainerPort}
	}
	numbers["metrics"] = 8080
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		ports = append(ports, map[string]any{"name": name, "port": numbers[name], "appProtocol": "tcp"})
	}
	return ports
}

func (s *takeoverScene) headService(owner object, c cluster) object {
	s.Helper()
	labels := kubeRayLabels(c, "head")
	if owner != c.object {
		labels = withLabels(kubeRayOrigin(owner), "ray.io/node-type", "head", "ray.io/identifier", owner.name+"-head")
	}
	return s.child(plainService, owner, owner.name+"-head-svc", labels,
		set("/spec/selector", kubeRayLabels(c, "head")), set("/spec/publishNotReadyAddresses", true), set("/spec/ports", c.kubeRayPorts()))
}

func (s *takeoverScene) serveService(owner object, c cluster) object {
	s.Helper()
	ports := slices.DeleteFunc(c.kubeRayPorts(), func(port map[string]any) bool { return port["name"] != "serve" })
	selector := map[string]string{"ray.io/cluster": c.name, "ray.io/serve": "true"}
	return s.child(plainService, owner, owner.name+"-serve-svc", withLabels(kubeRayOrigin(owner), "ray.io/serve", owner.name+"-serve"),
		remove("/spec/clusterIP"), set("/spec/selector", selector), set("/spec/ports", ports))
}

// run gives a cluster the Pods, the head Service and the status that it has when it is ready.
func (s *takeoverScene) run(c cluster) cluster {
	s.Helper()
	var spec rayv1.RayClusterSpec
	c.read("spec", &spec)
	var serve []string
	if c.get().GetLabels()["ray.io/originated-from-crd"] == "RayService" {
		serve = []string{"ray.io/serve", "true"}
	}
	edits := []edit{
		annotate(kubeRayRecreateKey, kubeRayHash), annotate("ray.io/kuberay-version", "v1.7.0"), annotate("ray.io/ft-enabled", "false"),
	}
	for _, container := range spec.HeadGroupSpec.Template.Spec.Containers[1:] {
		edits = append(edits, set("/spec/containers/-", container), set("/spec/restartPolicy", "Never"))
	}
	if spec.EnableInTreeAutoscaling != nil {
		sidecar := inline(`{name: autoscaler, image: rayproject/ray}`)
		edits = append(edits, set("/spec/containers/-", sidecar), set("/spec/serviceAccountName", c.name))
		s.grant(c)
	}
	headName := c.name + "-head-k0000"
	headLabels := withLabels(kubeRayLabels(c, "head"), append(serve, "ray.io/group", "headgroup", "ray.io/is-ray-node", "yes")...)
	s.child(plainPod, c.object, headName, headLabels, edits...)
	for _, group := range spec.WorkerGroupSpecs {
		for i := range int(*group.Replicas) {
			labels := append(slices.Clone(serve), "ray.io/worker-group-replica-index", strconv.Itoa(i))
			for host := range int(group.NumOfHosts) {
				if group.NumOfHosts > 1 {
					replica := fmt.Sprint(group.GroupName, "-rrrr", i)
					labels = append(labels, "ray.io/worker-group-replica-name", replica, "ray.io/replica-host-index", strconv.Itoa(host))
				}
				s.worker(c, group.GroupName, fmt.Sprintf("kkk%d%d", i, host), labels...)
			}
		}
	}
	s.headService(c.object, c)
	c.writeStatus(set("", map[string]any{
		"state": "ready", "stateTransitionTimes": map[string]string{"ready": kubeRayTime(-time.Second)}, "observedGeneration": 1,
		"head": map[string]string{"podName": headName, "podIP": podIP, "serviceName": c.name + "-head-svc", "serviceIP": podIP},
		"conditions": []any{
			kubeRayCondition("HeadPodReady", "True", "HeadPodRunningAndReady"),
			kubeRayCondition("RayClusterProvisioned", "True", "AllPodRunningAndReadyFirstTime"),
			kubeRayCondition("RayClusterSuspending", "False", "RayClusterSuspending"),
			kubeRayCondition("RayClusterSuspended", "False", "RayClusterSuspended"),
		},
	}))
	return c
}

func (s *takeoverScene) grant(c cluster) {
	s.Helper()
	labels := kubeRayLabels(c, "head")
	delete(labels, "ray.io/node-type")
	delete(labels, "ray.io/identifier")
	for _, manifest := range []inline{plainAccount, kubeRaysRole, s.kubeRaysBinding(c.name)} {
		s.child(manifest, c.object, c.name, labels)
	}
}

// kubeRaysBinding binds the Role of this name to the account of the same.
func (s *scene) kubeRaysBinding(name string) inline {
	return inline(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: %[1]s},
  subjects: [{kind: ServiceAccount, name: %[1]s, namespace: %[2]s}]}`, name, s.namespace))
}

func (s *takeoverScene) cluster(name string, edits ...edit) cluster {
	s.Helper()
	return s.run(s.createCluster(append(edits, nameIs(name))...))
}

// clusterOf runs the cluster that a job or service describes in this field of its spec.
func (s *takeoverScene) clusterOf(owner object, field, suffix string, edits ...edit) cluster {
	s.Helper()
	spec, _, _ := unstructured.NestedMap(owner.get().Object, "spec", field)
	edits = append([]edit{set("/spec", spec)}, edits...)
	child := s.child(`{apiVersion: ray.io/v1, kind: RayCluster}`, owner, owner.name+"-"+suffix, kubeRayOrigin(owner), edits...)
	return s.run(cluster{child})
}

// takeOver starts the operator once the Pods have their status, and waits for it to come to rest.
// It returns the Pods from before.
func (s *takeoverScene) takeOver(settled func()) (before []corev1.Pod) {
	s.Helper()
	s.eventually(func() error {
		before = s.pods()
		lacksStatus := func(pod corev1.Pod) bool { return diagnose.RayContainer(&pod) == nil }
		return differ("a Pod has no status", slices.ContainsFunc(before, lacksStatus), false)
	})
	s.startOperator()
	settled()
	s.waitQuiet(2 * time.Second)
	return before
}

// wantNoStatusWrites wakes the objects, which must find nothing new to store.
func (s *takeoverScene) wantNoStatusWrites(objects ...object) {
	s.Helper()
	before := len(s.api.requests(isWrite, mentions("/status")))
	for _, o := range objects {
		o.edit(annotate("example.com/wake", "now"))
	}
	s.waitQuiet(time.Second)
	s.equal("status writes", s.api.requests(isWrite, mentions("/status"))[before:].String(), "")
}

// wantChanges checks all that the operator has created and deleted, as "POST pods" or "DELETE pods/NAME". Its records
// of specs change nothing that runs, and are left out.
func (s *takeoverScene) wantChanges(want ...string) {
	s.Helper()
	var got []string
	createsOrDeletes := func(r request) bool { return r.method == http.MethodPost || r.method == http.MethodDelete }
	for _, r := range s.api.requests(succeeded, notEvent, createsOrDeletes) {
		if _, path, found := strings.Cut(r.path, s.namespace+"/"); found && r.resource != "controllerrevisions" {
			got = append(got, r.method+" "+path)
		}
	}
	s.equal("creates and deletes", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// waitDeferred passes over the kinds whose conditions the CRDs prune.
func (s *takeoverScene) waitDeferred(o object, phrases ...string) {
	s.Helper()
	if !s.pruned || o.kind.Kind == "RayCluster" || o.kind.Kind == "RayService" {
		o.waitCondition(rayv1.ConditionDeferred, metav1.ConditionTrue, rayv1.ReasonInherited, phrases...)
	}
}
