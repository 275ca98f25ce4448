package charts_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const bareHead = "headGroupSpec: {template: {}}"

// holders put the fields of a cluster's spec where each kind holds them.
var holders = map[string]string{
	"RayCluster": "%s",
	"RayJob":     "rayClusterSpec: {%s}",
	"RayService": "rayClusterConfig: {%s}",
	"RayCronJob": "schedule: '@daily', jobTemplate: {rayClusterSpec: {%s}}",
}

// manifest builds an object from the fields of its spec, in YAML's flow style.
func manifest(t *testing.T, namespace, kind, spec string) *unstructured.Unstructured {
	t.Helper()
	const format = "{apiVersion: ray.io/v1, kind: %s, metadata: {generateName: a-, namespace: %s}, spec: {%s}}"
	return parse(t, fmt.Sprintf(format, kind, namespace, spec))[0]
}

func mergePatch(t *testing.T, text string) client.Patch {
	t.Helper()
	patch, err := yaml.YAMLToJSON([]byte(text))
	check(t, err)
	return client.RawPatch(types.MergePatchType, patch)
}

func wantError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got the error %v, want %q", what, err, want)
	}
}

func TestManagedBy(t *testing.T) {
	t.Parallel()
	c, namespace := apiServer(t)
	specs := map[string]string{"RayCluster": bareHead, "RayJob": "entrypoint: ls", "RayService": "rayClusterConfig: {" + bareHead + "}"}
	for kind, rest := range specs {
		wantError(t, kind, c.Create(t.Context(), manifest(t, namespace, kind, rest+", managedBy: example.com/other")), "managedBy must be")
		check(t, c.Create(t.Context(), manifest(t, namespace, kind, rest+", managedBy: ray.io/kuberay-operator")))
		object := manifest(t, namespace, kind, rest+", managedBy: kueue.x-k8s.io/multikueue")
		check(t, c.Create(t.Context(), object))
		check(t, c.Patch(t.Context(), object, mergePatch(t, "spec: {suspend: true}")))
		err := c.Patch(t.Context(), object, mergePatch(t, "spec: {managedBy: ray.io/kuberay-operator}"))
		wantError(t, kind, err, "managedBy cannot be changed")
	}
}

func TestGCSBackendCannotChange(t *testing.T) {
	t.Parallel()
	c, namespace := apiServer(t)
	for kind, holder := range holders {
		spec := func(backend string) string {
			return fmt.Sprintf(holder, bareHead+", gcsFaultToleranceOptions: {backend: "+backend+"}")
		}
		object := manifest(t, namespace, kind, spec("redis"))
		check(t, c.Create(t.Context(), object))
		wantError(t, kind, c.Patch(t.Context(), object, mergePatch(t, "spec: {"+spec("rocksdb")+"}")), "backend cannot be changed")
	}
}

func TestDeletionStrategy(t *testing.T) {
	t.Parallel()
	c, namespace := apiServer(t)
	rule := func(condition string) string {
		return "deletionRules: [{policy: DeleteSelf, condition: {" + condition + "}}]"
	}
	for strategy, want := range map[string]string{
		"onSuccess: {policy: DeleteSelf}, onFailure: {policy: DeleteNone}": "",
		rule("jobStatus: FAILED"):           "",
		rule("jobDeploymentStatus: Failed"): "",
		"":                                  "set deletionRules, or both",
		"onSuccess: {}":                     "set deletionRules, or both",
		"onFailure: {}":                     "set deletionRules, or both",
		rule("jobStatus: FAILED") + ", onSuccess: {}":          "cannot be combined",
		rule("jobStatus: FAILED") + ", onFailure: {}":          "cannot be combined",
		rule("jobStatus: FAILED, jobDeploymentStatus: Failed"): "set only one of",
		rule("ttlSeconds: 1"):                                  "set jobStatus or jobDeploymentStatus",
	} {
		spec := "deletionStrategy: {" + strategy + "}"
		wantError(t, spec, c.Create(t.Context(), manifest(t, namespace, "RayJob", spec)), want)
		wantError(t, spec, c.Create(t.Context(), manifest(t, namespace, "RayCronJob", "schedule: '@daily', jobTemplate: {"+spec+"}")), want)
	}
}

func TestEmbeddedMetadataSurvives(t *testing.T) {
	t.Parallel()
	c, namespace := apiServer(t)
	const embedded = "{metadata: {name: a, namespace: b, labels: {c: d}, annotations: {e: f}, finalizers: [g]}}"
	const groups = "headGroupSpec: {template: @, headService: @}, workerGroupSpecs: [{groupName: a, template: @}]"
	cluster := strings.ReplaceAll(groups, "@", embedded)
	extra := map[string]string{"RayJob": ", submitterPodTemplate: " + embedded, "RayService": ", serveService: " + embedded}
	for kind, holder := range holders {
		spec := fmt.Sprintf(holder, cluster) + extra[kind]
		object := manifest(t, namespace, kind, spec)
		check(t, c.Create(t.Context(), object))
		stored, err := object.MarshalJSON()
		check(t, err)
		const whole = `{"annotations":{"e":"f"},"finalizers":["g"],"labels":{"c":"d"},"name":"a","namespace":"b"}`
		if got, want := strings.Count(string(stored), whole), strings.Count(spec, embedded); got != want {
			t.Errorf("%s kept %d of %d embedded metadata: %s", kind, got, want, stored)
		}
	}
}

// kstatus takes an object with no observedGeneration and no conditions as Current.
func TestUnseenObjectsAreNotCurrent(t *testing.T) {
	t.Parallel()
	c, namespace := apiServer(t)
	for kind, holder := range holders {
		object := manifest(t, namespace, kind, fmt.Sprintf(holder, bareHead))
		check(t, c.Create(t.Context(), object))
		if got, _, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration"); got != -1 {
			t.Errorf("a new %s has the status %v, want observedGeneration -1", kind, object.Object["status"])
		}
	}
}

func TestWriteThroughV1alpha1DropsNothing(t *testing.T) {
	t.Parallel()
	c, namespace := apiServer(t)
	// Clients of v1alpha1 know none of these fields but the head's template.
	const cluster = `headGroupSpec: {template: {}, labels: {a: b}}, authOptions: {mode: token}, upgradeStrategy: {type: Recreate},
		workerGroupSpecs: [{groupName: a, template: {}, numOfHosts: 4, suspend: true}]`
	const status = `status: {conditions: [{type: Ready, status: "True", reason: Ready, message: "",
		lastTransitionTime: "2026-01-01T00:00:00Z"}]}`
	for kind, extra := range map[string]string{"RayCluster": "", "RayJob": ", submissionMode: HTTPMode", "RayService": ", suspend: true"} {
		object := manifest(t, namespace, kind, fmt.Sprintf(holders[kind], cluster)+extra)
		check(t, c.Create(t.Context(), object))
		check(t, c.Status().Patch(t.Context(), object, mergePatch(t, status)))
		want := object.DeepCopy()

		object.SetAPIVersion("ray.io/v1alpha1")
		check(t, c.Patch(t.Context(), object, mergePatch(t, "metadata: {labels: {patched: a}}")))
		object.SetLabels(map[string]string{"updated": "a"})
		check(t, c.Update(t.Context(), object))
		check(t, c.Status().Update(t.Context(), object))

		object.SetAPIVersion("ray.io/v1")
		check(t, c.Get(t.Context(), client.ObjectKeyFromObject(object), object))
		want.Object["metadata"] = object.Object["metadata"]
		if diff := cmp.Diff(want, object); diff != "" {
			t.Errorf("%s (-before +after):\n%s", kind, diff)
		}
	}
}
