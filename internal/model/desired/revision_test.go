package desired_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestChangedFields(t *testing.T) {
	const (
		ray      = "template: {spec: {containers: [{name: ray, image: ray}]}}"
		newImage = "template: {spec: {containers: [{name: ray, image: other}]}}"
		image    = "template.spec.containers[0].image"
	)
	pool := func(fields string) string { return "workerGroupSpecs: [{groupName: pool, " + fields + "}]" }
	for edit, want := range map[string][2]string{
		pool(newImage):                                 {"", "workerGroupSpecs[pool]." + image},
		pool(ray + ", numOfHosts: 2"):                  {"", "workerGroupSpecs[pool].numOfHosts"},
		"workerGroupSpecs: []":                         {"", "workerGroupSpecs[pool]"},
		"headGroupSpec: {" + newImage + "}":            {"headGroupSpec." + image, ""},
		"enableInTreeAutoscaling: true":                {"enableInTreeAutoscaling", ""},
		"rayVersion: 2.55.0":                           {"rayVersion", "rayVersion"},
		"tlsOptions: {enabled: true}":                  {"tlsOptions.enabled", "tlsOptions.enabled"},
		"authOptions: {mode: token}":                   {"authOptions.mode", "authOptions.mode"},
		"headGroupSpec: {rayStartParams: {port: '1'}}": {"headGroupSpec.rayStartParams.port", "headGroupSpec.rayStartParams.port"},

		// These reach no Pod.
		pool(ray + ", replicas: 3, maxReplicas: 5, idleTimeoutSeconds: 1, priority: 2"): {},
		"workerGroupSpecs: [{groupName: first}, {groupName: pool, " + ray + "}]":        {},
		"headGroupSpec: {enableIngress: true, serviceType: NodePort}":                   {},
		"networkPolicy: {mode: DenyAll}\nheadServiceAnnotations: {a: b}\nsuspend: true": {},
	} {
		old, updated := newCluster(), newCluster()
		if strings.HasPrefix(edit, "workerGroupSpecs") {
			updated.Spec.WorkerGroupSpecs = nil
		}
		if err := yaml.UnmarshalStrict([]byte(edit), &updated.Spec); err != nil {
			t.Fatal(err)
		}
		for i, group := range []string{rayv1.HeadGroupName, "pool"} {
			equal(t, edit+" for "+group, strings.Join(desired.ChangedFields(&old.Spec, &updated.Spec, group), " "), want[i])
		}
	}
}

// A new field of the spec has to be put in one of the two lists, and if it shapes a Pod, in the function shaping.
func TestEveryFieldIsKnownToShapePodsOrNot(t *testing.T) {
	known := sets.New(
		"HeadGroupSpec", "WorkerGroupSpecs", "RayVersion", "EnableInTreeAutoscaling", "AutoscalerOptions",
		"GCSFaultToleranceOptions", "AuthOptions", "TLSOptions", "HistoryServerOptions",
	).Insert("Suspend", "ManagedBy", "UpgradeStrategy", "HeadServiceAnnotations", "NetworkPolicy")
	for field := range reflect.TypeFor[rayv1.RayClusterSpec]().Fields() {
		equal(t, field.Name+" is known", known.Has(field.Name), true)
	}
}

func TestRevisionHoldsNoPasswordButShowsItsChange(t *testing.T) {
	withPassword := func(password string) *rayv1.RayCluster {
		c := newCluster()
		redisByOptions(c, password)
		head(c).RayStartParams, pool(c).RayStartParams = texts{"redis-password": password}, texts{"redis-password": password}
		poolRay(c).Env = []corev1.EnvVar{{Name: "REDIS_PASSWORD", Value: password}}
		return c
	}
	c := withPassword("hunter2")
	equal(t, "the revision holds the password", bytes.Contains(desired.Revision(c, "r", defaults).Data.Raw, []byte("hunter2")), false)
	equal(t, "the cluster itself", c, withPassword("hunter2"))
	changed := desired.ChangedFields(desired.Recorded(c), desired.Recorded(withPassword("other")), rayv1.HeadGroupName)
	equal(t, "changes", changed, []string{"gcsFaultToleranceOptions.redisPassword.value", "headGroupSpec.rayStartParams.redis-password"})
}

func TestWorkersOfAnOlderSpec(t *testing.T) {
	older, present := newCluster(), newCluster()
	present.Spec.RayVersion, present.Spec.TLSOptions = "2.55.0", &rayv1.TLSOptions{Enabled: new(true)}
	poolRay(present).Image, pool(present).Replicas = "other", new(int32(7))
	held := desired.WithWorkersOf(&present.Spec, &older.Spec)
	equal(t, "changes", desired.ChangedFields(&older.Spec, held, "pool"), nil)
	equal(t, "replicas", *held.WorkerGroupSpecs[0].Replicas, 7)
	equal(t, "the present image", poolRay(present).Image, "other")
}
