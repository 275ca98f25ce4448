package desired

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// mainVariables tell the main container of a Pod that has no record of its name. The operator and
// KubeRay give the last to a submitter's container, and the others to Ray's.
var mainVariables = []string{startcmd.EnvCommand, "RAY_CLOUD_INSTANCE_ID", "RAY_PORT", EnvSubmissionID}

// RayContainer returns the container in which a live Pod runs Ray, or submits a job. That need not
// be the first, as it is in a template: a service mesh puts its proxy there. A Pod without
// containers gives an empty one.
func RayContainer(pod *corev1.Pod) *corev1.Container {
	containers := pod.Spec.Containers
	if len(containers) == 0 {
		return &corev1.Container{}
	}
	recorded := pod.Annotations[rayv1.AnnotationRayContainer]
	for i := range containers {
		if containers[i].Name == recorded {
			return &containers[i]
		}
	}
	for _, variable := range mainVariables {
		for i := range containers {
			if slices.ContainsFunc(containers[i].Env, named(variable)) {
				return &containers[i]
			}
		}
	}
	return &containers[0]
}
