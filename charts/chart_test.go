package charts_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

func render(t *testing.T, values string) []*unstructured.Unstructured {
	t.Helper()
	out, err := helm(t, values, "template", "raykeeper", "./raykeeper", "--namespace=own")
	check(t, err)
	return parse(t, string(out))
}

// all returns the objects whose kind is among kinds, refusing fields that T lacks.
func all[T any](t *testing.T, objects []*unstructured.Unstructured, kinds ...string) []T {
	t.Helper()
	var found []T
	for _, object := range objects {
		if slices.Contains(kinds, object.GetKind()) {
			var typed T
			check(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &typed, true))
			found = append(found, typed)
		}
	}
	return found
}

func TestLint(t *testing.T) {
	t.Parallel()
	_, err := helm(t, "", "lint", "--strict", "./raykeeper", "./ray-cluster")
	check(t, err)
}

func TestInstall(t *testing.T) {
	t.Parallel()
	c, namespace := apiServer(t)
	values := "{replicas: 2, configuration: {enabled: true}, logging: {baseDir: /logs, fileName: a.log}}"
	_, err := helm(t, values, "install", "raykeeper", "./raykeeper", "--namespace", namespace, "--set=fullnameOverride="+namespace)
	check(t, err)

	var release corev1.Secret
	check(t, c.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "sh.helm.release.v1.raykeeper.v1"}, &release))
	// The API server refuses a Secret above 1 MiB. The margin is for the user's values.
	if size := len(release.Data["release"]); size == 0 || size > mebibyte*3/4 {
		t.Errorf("the release has %d bytes, want at most three quarters of 1 MiB", size)
	}

	key := client.ObjectKey{Namespace: namespace, Name: namespace}
	var deployment appsv1.Deployment
	var service corev1.Service
	check(t, c.Get(t.Context(), key, &deployment))
	check(t, c.Get(t.Context(), key, &service))
	if !labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(deployment.Spec.Template.Labels)) {
		t.Errorf("the Service's selector %v misses the operator", service.Spec.Selector)
	}
	var budget policyv1.PodDisruptionBudget
	check(t, c.Get(t.Context(), key, &budget))
	spread := deployment.Spec.Template.Spec.TopologySpreadConstraints
	if len(spread) != 2 {
		t.Fatalf("want a spread over nodes and zones, got %v", spread)
	}
	for _, selector := range []*metav1.LabelSelector{budget.Spec.Selector, spread[0].LabelSelector, spread[1].LabelSelector} {
		if diff := cmp.Diff(deployment.Spec.Selector, selector); diff != "" {
			t.Errorf("a selector differs from the Deployment's:\n%s", diff)
		}
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "operator"}, Spec: deployment.Spec.Template.Spec}
	wantError(t, "the operator's Pod", c.Create(t.Context(), pod.DeepCopy()), "")
	pod.Spec.SecurityContext = nil
	wantError(t, "the same Pod unrestricted", c.Create(t.Context(), pod), "violates PodSecurity")

	// One replica has another strategy, and a budget would block every drain.
	_, err = helm(t, "fullnameOverride: "+namespace, "upgrade", "raykeeper", "./raykeeper", "--namespace", namespace)
	check(t, err)
	wantError(t, "the budget of one replica", c.Get(t.Context(), key, &budget), "not found")
}

func TestWorkloadValuesArrive(t *testing.T) {
	t.Parallel()
	for values, wants := range map[string][]string{
		"": {
			"  name: raykeeper\n    namespace: own\n", "serviceAccountName: raykeeper\n", "app.kubernetes.io/name: raykeeper\n",
			"image: raykeeper:0.", "imagePullPolicy: IfNotPresent",
		},
		`{image: {repository: a/b, tag: 20260101, pullPolicy: Never}, imagePullSecrets: [{name: pull}], operatorCommand: /other,
		  nameOverride: short, componentOverride: part, replicas: 3, labels: {team: "a: b"}, annotations: {note: "1"},
		  env: [{name: VARIABLE}], nodeSelector: {disk: ssd}, affinity: {nodeAffinity: {}}, tolerations: [{key: taint}],
		  priorityClassName: high, resources: {limits: {memory: 3Gi}}, podSecurityContext: {fsGroup: 7}, securityContext: {runAsUser: 8},
		  livenessProbe: {periodSeconds: 41}, readinessProbe: {failureThreshold: 42}, service: {type: NodePort, port: 43},
		  topologySpreadConstraints: [{topologyKey: rack}], logging: {baseDir: /logs/, fileName: a.log, sizeLimit: 44Mi}}`: {
			"image: a/b:20260101\n", "imagePullPolicy: Never", "name: pull", "- /other", "name: raykeeper-short", "component: part",
			"replicas: 3", "team: 'a: b'", `note: "1"`, "name: VARIABLE", "disk: ssd", "nodeAffinity", "key: taint",
			"priorityClassName: high", "memory: 3Gi", "fsGroup: 7", "runAsUser: 8", "periodSeconds: 41", "failureThreshold: 42",
			"type: NodePort", "port: 43", "topologyKey: rack", "mountPath: /logs\n", "sizeLimit: 44Mi",
		},
	} {
		objects := render(t, values)
		text, err := yaml.Marshal(map[string]any{
			"deployment": all[appsv1.Deployment](t, objects, "Deployment")[0],
			"service":    all[corev1.Service](t, objects, "Service")[0],
		})
		check(t, err)
		for _, want := range wants {
			if !strings.Contains(string(text), want) {
				t.Errorf("no %q in:\n%s", want, text)
			}
		}
	}
}
