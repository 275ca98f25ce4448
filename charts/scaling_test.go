package charts_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const autoscaled = "--set=head.enableInTreeAutoscaling=true"

// release is one release of the cluster chart, with replicas: 2 in its values.
type release struct {
	*testing.T
	client  client.Client
	cluster *unstructured.Unstructured
	// flags go to every upgrade.
	flags []string
}

func newRelease(t *testing.T, flags ...string) *release {
	t.Helper()
	c, namespace := apiServer(t)
	cluster := parse(t, "{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: demo-kuberay, namespace: "+namespace+"}}")[0]
	return &release{t, c, cluster, append(flags, "--namespace", namespace)}
}

func (r *release) try(flags ...string) (notes string, err error) {
	r.Helper()
	args := slices.Concat([]string{"upgrade", "--install", "demo", "./ray-cluster"}, r.flags, flags)
	out, err := helm(r.T, "worker: {replicas: 2}", args...)
	return string(out), err
}

// upgrade checks each group's name and replicas afterwards.
func (r *release) upgrade(want string, flags ...string) (notes string) {
	r.Helper()
	notes, err := r.try(flags...)
	check(r.T, err)
	check(r.T, r.client.Get(r.Context(), client.ObjectKeyFromObject(r.cluster), r.cluster))
	groups, _, _ := unstructured.NestedSlice(r.cluster.Object, "spec", "workerGroupSpecs")
	var sizes []string
	for _, item := range groups {
		group, _ := item.(map[string]any)
		sizes = append(sizes, fmt.Sprint(group["groupName"], "=", group["replicas"]))
	}
	if got := strings.Join(sizes, " "); got != want {
		r.Errorf("after an upgrade with %q: got %s, want %s", flags, got, want)
	}
	return notes
}

// scale sends the patch that Ray's autoscaler does.
func (r *release) scale(replicas int) {
	r.Helper()
	patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/workerGroupSpecs/0/replicas", "value": %d},
		{"op": "replace", "path": "/spec/workerGroupSpecs/0/scaleStrategy", "value": {"workersToDelete": []}}]`, replicas)
	check(r.T, r.client.Patch(r.Context(), r.cluster, client.RawPatch(types.JSONPatchType, patch)))
}

// keyGroups installs the RayCluster's CRD, or the same with an atomic list of groups, as KubeRay's has.
func (r *release) keyGroups(keyed bool) {
	r.Helper()
	crd := parse(r.T, read(r.T, "raykeeper/crds/rayclusters.yaml"))[0]
	versions, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	for _, version := range versions.([]any) {
		list := strings.Fields("schema openAPIV3Schema properties spec properties workerGroupSpecs")
		if !keyed {
			unstructured.RemoveNestedField(version.(map[string]any), append(list, "x-kubernetes-list-type")...)
			unstructured.RemoveNestedField(version.(map[string]any), append(list, "x-kubernetes-list-map-keys")...)
		}
	}
	// This also runs after the test, when its context has ended.
	ctx := context.Background()
	check(r.T, r.client.Patch(ctx, crd, client.Merge))
	twins := bareHead + ", workerGroupSpecs: [{groupName: a, template: {}}, {groupName: a, template: {}}]"
	check(r.T, wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		err := r.client.Create(ctx, manifest(r.T, r.cluster.GetNamespace(), "RayCluster", twins), client.DryRunAll)
		return keyed == (err != nil && strings.Contains(err.Error(), "Duplicate value")), nil
	}))
}

func TestUpgradesLeaveTheSizeToAnAutoscaler(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	r.upgrade("workergroup=0", autoscaled)
	r.scale(3)
	r.upgrade("workergroup=3", autoscaled, "--set=worker.maxReplicas=9", "--set=image.tag=2.54.0")
	r.scale(4)
	_, err := helm(t, "", "rollback", "demo", "--namespace", r.cluster.GetNamespace())
	check(t, err)
	r.upgrade("workergroup=4", autoscaled)

	// Without an autoscaler the values' size would end workers, so the user has to force it.
	_, err = r.try()
	wantError(t, "turning autoscaling off", err, "replicas")
	r.upgrade("workergroup=2", "--force-conflicts")
	r.upgrade("workergroup=2", autoscaled)
	r.scale(5)
	r.upgrade("workergroup=5", autoscaled)
	r.upgrade("", autoscaled, "--set=worker.disabled=true")
}

// Helm 3 upgrades in this way, and so does Helm 4 for a release that Helm 3 made.
func TestClientSideUpgradeKeepsTheSize(t *testing.T) {
	t.Parallel()
	r := newRelease(t, "--server-side=false", autoscaled)
	r.upgrade("workergroup=0")
	r.scale(3)
	r.upgrade("workergroup=3", "--set=image.tag=2.54.0")
}

// This test changes a CRD that the others use, so it is not parallel.
func TestUpgradeFromAnAtomicList(t *testing.T) {
	const extra = "--set=additionalWorkerGroups.extra.replicas=1"
	scaled, unscaled := newRelease(t), newRelease(t)
	t.Cleanup(func() { scaled.keyGroups(true) })
	scaled.keyGroups(false)
	// With autoscaling off the chart writes replicas, as that of release 0.1.0 always did.
	scaled.upgrade("workergroup=2 extra=1", extra, "--set=worker.nodeSelector.disk=ssd")
	unscaled.upgrade("workergroup=2")
	unscaled.upgrade("workergroup=2", autoscaled)
	scaled.scale(4)
	_, err := scaled.try(autoscaled)
	wantError(t, "while the list is atomic", err, "conflict")

	scaled.keyGroups(true)
	unscaled.upgrade("workergroup=2", autoscaled)
	notes := scaled.upgrade("workergroup=4 extra=1", autoscaled)
	if !strings.Contains(notes, "The worker group extra is not in your values") {
		t.Errorf("the notes do not name the group that stays:\n%s", notes)
	}
	if spec := asJSON(t, scaled.cluster.Object["spec"]); strings.Contains(spec, "ssd") {
		t.Errorf("the dropped nodeSelector stays: %s", spec)
	}
	scaled.scale(5)
	scaled.upgrade("workergroup=5 extra=1", autoscaled, extra)
	scaled.upgrade("workergroup=5", autoscaled)
}
