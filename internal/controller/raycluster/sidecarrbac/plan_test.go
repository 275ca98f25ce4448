package sidecarrbac

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/kube/children"
)

const (
	autoscaled = `spec: {enableInTreeAutoscaling: true}`
	native     = autoscaled + "\nmetadata: {annotations: {raykeeper.io/autoscaler: native}}"
	namesMine  = `spec: {enableInTreeAutoscaling: true, headGroupSpec: {template: {spec: {serviceAccountName: mine}}}}`
	grant      = ", ensure Role c, ensure RoleBinding c"

	ours    = `{apiVersion: ray.io/v1, kind: RayCluster, name: c, uid: c, controller: true}`
	earlier = `{apiVersion: ray.io/v1, kind: RayCluster, name: c, uid: earlier, controller: true}`
	sharer  = `{apiVersion: ray.io/v1, kind: RayCluster, name: other, uid: other}`
	somePod = `{apiVersion: v1, kind: Pod, name: p, uid: p}`
)

// kubeRaysSidecar is a head that runs a sidecar as this account. Ours also has an annotation.
func kubeRaysSidecar(account string) *corev1.Pod {
	return clustertest.Head(`spec: {serviceAccountName: ` + account + `, containers: [{name: ray}, {name: autoscaler}]}`)
}

func sidecar(account string) *corev1.Pod {
	head := kubeRaysSidecar(account)
	head.Annotations[rayv1.AnnotationAutoscaler] = rayv1.AutoscalerSidecar
	return head
}

// generatedFor is the metadata of an object that an operator made for the cluster of that name.
func generatedFor(name, owners string) string {
	return fmt.Sprintf(`metadata: {name: %[1]s, labels: {ray.io/cluster: %[1]s, %s: %s}, ownerReferences: [%s]}`,
		name, rayv1.LabelCreatedBy, rayv1.CreatedBy, owners)
}

func TestPlan(t *testing.T) {
	found := clustertest.Annotation(rayv1.AnnotationFoundAccount, "true")
	for name, tc := range map[string]struct {
		spec             string
		head             *corev1.Pod
		account, binding string
		shared           bool
		want             string
	}{
		"no autoscaler":                    {},
		"the native autoscaler":            {spec: native},
		"a new cluster":                    {spec: autoscaled, want: "ensure ServiceAccount c" + grant},
		"turned off under a sidecar":       {head: sidecar("c"), want: "ensure ServiceAccount c" + grant},
		"a named account, before the head": {spec: namesMine, want: "look up ServiceAccount mine" + grant},
		"a named account, under the head":  {spec: namesMine, head: sidecar("mine"), want: "leave ServiceAccount mine" + grant},
		"a named account, under an older head": {
			spec: namesMine, head: sidecar("c"), want: "ensure ServiceAccount c, leave ServiceAccount mine" + grant,
		},
		"another cluster's account": {
			spec: namesMine, account: generatedFor("mine", sharer), want: "share ServiceAccount mine" + grant,
		},
		"the user's account, as recorded": {
			spec: autoscaled, head: sidecar("c"), binding: found, want: "accept ServiceAccount c" + grant,
		},
		"that record, before a new head": {spec: autoscaled, binding: found, want: "ensure ServiceAccount c" + grant},
		"an account left by an earlier self": {
			spec: autoscaled, account: generatedFor("c", earlier), want: "await ServiceAccount c" + grant,
		},
		"one that another cluster shares": {
			spec: autoscaled, account: generatedFor("c", earlier+","+sharer), shared: true, want: "share ServiceAccount c" + grant,
		},
		"and that has lost its controller": {
			spec: autoscaled, account: generatedFor("c", sharer), shared: true, want: "take over ServiceAccount c" + grant,
		},
		"a binding left by an earlier self": {
			spec: autoscaled, binding: generatedFor("c", somePod), want: "ensure ServiceAccount c, ensure Role c, await RoleBinding c",
		},
		"the user's own container of that name": {
			spec: `spec: {headGroupSpec: {template: {spec: {containers: [{name: ray}, {name: autoscaler}]}}}}`,
			head: kubeRaysSidecar("mine"), want: "leave ServiceAccount mine",
		},
	} {
		c := clustertest.Cluster(tc.spec)
		if tc.head != nil {
			c = clustertest.Cluster(tc.spec, tc.head)
		}
		seen := withHeads(c)
		seen.accountShared = tc.shared
		if tc.account != "" {
			account := clustertest.Decode[corev1.ServiceAccount](tc.account)
			seen.accounts = map[string]*corev1.ServiceAccount{account.Name: account}
		}
		if tc.binding != "" {
			seen.binding = clustertest.Decode[rbacv1.RoleBinding](tc.binding)
		}
		var steps []string
		plan := makePlan(seen)
		for _, s := range slices.Concat(plan.accounts, plan.grant) {
			steps = append(steps, fmt.Sprint(s.action, " ", children.Kind(s.object), " ", s.object.GetName()))
		}
		if got := strings.Join(steps, ", "); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, tc.want)
		}
	}
}

func TestWhoIsBound(t *testing.T) {
	for name, tc := range map[string]struct {
		cluster feature.Cluster
		want    []string
	}{
		"the old account beside the new": {clustertest.Cluster(namesMine, sidecar("c")), []string{"mine", "c"}},
		"not a head without a sidecar": {
			clustertest.Cluster(namesMine, clustertest.Head(`spec: {serviceAccountName: c}`)), []string{"mine"},
		},
		"a sidecar with no account": {clustertest.Cluster("", sidecar(`""`)), []string{"default"}},
	} {
		if got := withHeads(tc.cluster).accountsToBind(); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestObjectsThatThePlanDoesNotCover(t *testing.T) {
	account := func(owners string) client.Object {
		return clustertest.Decode[corev1.ServiceAccount](generatedFor("c", owners))
	}
	role := clustertest.Decode[rbacv1.Role](generatedFor("cut", ours))
	for name, tc := range map[string]struct {
		pod     *corev1.Pod
		object  client.Object
		foreign bool
		want    action
	}{
		"an unused account":           {clustertest.Head(), account(ours + "," + somePod), false, remove},
		"a worker runs as it":         {clustertest.Worker("a", `spec: {serviceAccountName: c}`), account(ours), false, leave},
		"another cluster shares it":   {clustertest.Head(), account(ours + "," + sharer), false, leave},
		"another cluster's head does": {clustertest.Head(), account(ours + "," + somePod), true, leave},
		"a Role under our sidecar":    {sidecar("c"), role, false, remove},
		"a Role under KubeRay's":      {kubeRaysSidecar("c"), role, false, share},
	} {
		seen := withHeads(clustertest.Cluster("", tc.pod))
		if got := planSurplus(seen, tc.object, func(metav1.OwnerReference) bool { return tc.foreign }); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}
