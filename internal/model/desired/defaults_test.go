package desired_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestPodDefaultsYieldToTheManifest(t *testing.T) {
	const text = `{
  headSidecarContainers: [{name: logs, image: a, args: [x]}], workerSidecarContainers: [{name: logs, image: b}, {name: own, image: c}],
  defaultContainerEnvs: [{name: A, value: default}, {name: B, value: default}, {name: RAY_CLUSTER_NAMESPACE, value: default}],
  defaultPodLabels: {a: default, b: default, ray.io/cluster: default}, defaultPodAnnotations: {a: default, b: default}}`
	options, c := desired.Options{Defaults: *decode[desired.PodDefaults](t, text)}, newCluster()
	template := &pool(c).Template
	template.Labels, template.Annotations = texts{"a": "own"}, texts{"a": "own"}
	template.Spec.Containers = append(template.Spec.Containers, corev1.Container{Name: "own", Image: "own"})
	poolRay(c).Env = []corev1.EnvVar{{Name: "A", Value: "own"}}
	images := func(pod *corev1.Pod) (all []string) {
		for _, container := range pod.Spec.Containers {
			all = append(all, container.Image)
		}
		return all
	}

	pod := desired.WorkerPod(c, pool(c), options)
	equal(t, "a worker's images", images(pod), []string{"ray", "own", "b"})
	equal(t, "metadata",
		[]string{pod.Labels["a"], pod.Labels["b"], pod.Labels[rayv1.LabelCluster], pod.Annotations["a"], pod.Annotations["b"]},
		[]string{"own", "default", "demo", "own", "default"})
	given := slices.DeleteFunc(pod.Spec.Containers[0].Env, func(e corev1.EnvVar) bool { return e.Value != "own" && e.Value != "default" })
	equal(t, "variables", given, []corev1.EnvVar{{Name: "A", Value: "own"}, {Name: "B", Value: "default"}})
	equal(t, "the hash", pod.Annotations[rayv1.AnnotationSpecHash], worker(c).Annotations[rayv1.AnnotationSpecHash])

	pod = desired.HeadPod(c, options)
	equal(t, "the head's images", images(pod), []string{"ray", "a"})
	pod.Spec.Containers[1].Args[0] = "edited"
	equal(t, "the defaults", options.Defaults, *decode[desired.PodDefaults](t, text))
}
