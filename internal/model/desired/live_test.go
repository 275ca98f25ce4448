package desired

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestRayContainerIsFoundWhereverAdmissionPutsIt(t *testing.T) {
	with := func(name string, variables ...string) corev1.Container {
		container := corev1.Container{Name: name}
		for _, variable := range variables {
			container.Env = append(container.Env, corev1.EnvVar{Name: variable})
		}
		return container
	}
	for name, c := range map[string]struct {
		recorded   string
		containers []corev1.Container
		want       string
	}{
		"a recorded name":               {"ray", []corev1.Container{with("other", "KUBERAY_GEN_RAY_START_CMD"), with("ray")}, "ray"},
		"a name that admission changed": {"ray", []corev1.Container{with("main", "KUBERAY_GEN_RAY_START_CMD")}, "main"},
		"a Pod without the record": {
			"", []corev1.Container{with("other", "RAY_PORT"), with("ray", "KUBERAY_GEN_RAY_START_CMD")}, "ray",
		},
		"a Pod of an early KubeRay": {"", []corev1.Container{with("ray", "RAY_PORT")}, "ray"},
		"a submitter's Pod":         {"", []corev1.Container{with("submitter", "RAY_JOB_SUBMISSION_ID")}, "submitter"},
		"a head with a submitter": {
			"", []corev1.Container{with("submitter", "RAY_JOB_SUBMISSION_ID"), with("ray", "RAY_PORT")}, "ray",
		},
	} {
		for at := range len(c.containers) + 1 {
			pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: slices.Insert(slices.Clone(c.containers), at, with("proxy"))}}
			pod.Annotations = map[string]string{rayv1.AnnotationRayContainer: c.recorded}
			if got := RayContainer(pod).Name; got != c.want {
				t.Errorf("%s, with a proxy at index %d: got %q, want %q", name, at, got, c.want)
			}
		}
	}
}
