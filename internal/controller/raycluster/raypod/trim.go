package raypod

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// Trim returns the parts of a Pod that the operator reads. The cache holds no more than that,
// so a cached Pod may be patched but never updated.
func Trim(pod *corev1.Pod) *corev1.Pod {
	out := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: pod.Name, Namespace: pod.Namespace, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp,
			DeletionGracePeriodSeconds: pod.DeletionGracePeriodSeconds,

			Labels: pod.Labels, OwnerReferences: pod.OwnerReferences, Finalizers: pod.Finalizers,
		},
		Spec: corev1.PodSpec{
			NodeName: pod.Spec.NodeName, RestartPolicy: pod.Spec.RestartPolicy, ServiceAccountName: pod.Spec.ServiceAccountName,
			SchedulerName: pod.Spec.SchedulerName, SchedulingGroup: pod.Spec.SchedulingGroup,
			InitContainers: trimContainers(pod.Spec.InitContainers), Containers: trimContainers(pod.Spec.Containers),
		},
		Status: corev1.PodStatus{
			Phase: pod.Status.Phase, Reason: pod.Status.Reason, Message: pod.Status.Message, PodIP: pod.Status.PodIP,
			InitContainerStatuses: trimStatuses(pod.Status.InitContainerStatuses),
			ContainerStatuses:     trimStatuses(pod.Status.ContainerStatuses),
		},
	}
	if len(pod.Status.PodIPs) > 1 {
		out.Status.PodIPs = pod.Status.PodIPs
	}
	for key, value := range pod.Annotations {
		if strings.HasPrefix(key, "ray.io/") || strings.HasPrefix(key, "raykeeper.io/") {
			metav1.SetMetaDataAnnotation(&out.ObjectMeta, key, value)
		}
	}
	// The variables that tell Ray's container are dropped, so its name is kept.
	ray := desired.RayContainer(pod)
	metav1.SetMetaDataAnnotation(&out.ObjectMeta, rayv1.AnnotationRayContainer, ray.Name)
	if IsHead(pod) {
		desired.RayContainer(out).Env = append(desired.AuthEnv(ray.Env), desired.StartEnv(ray.Env)...)
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady || condition.Type == corev1.PodScheduled || condition.Type == corev1.DisruptionTarget {
			out.Status.Conditions = append(out.Status.Conditions, condition)
		}
	}
	return out
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	out := make([]corev1.Container, len(containers))
	for i := range containers {
		out[i].Name, out[i].Image = containers[i].Name, containers[i].Image
	}
	return out
}

func trimStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	out := make([]corev1.ContainerStatus, len(statuses))
	for i, s := range statuses {
		out[i] = corev1.ContainerStatus{
			Name: s.Name, Ready: s.Ready, Started: s.Started, RestartCount: s.RestartCount,
			State: s.State, LastTerminationState: s.LastTerminationState,
		}
	}
	return out
}
