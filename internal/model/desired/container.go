package desired

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/lookup"
)

// cpuAndMemory returns a new list with these two amounts.
func cpuAndMemory(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

// guaranteed returns resources whose limits equal their requests.
func guaranteed(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: cpuAndMemory(cpu, memory), Limits: cpuAndMemory(cpu, memory)}
}

func containerNamed(name string) func(corev1.Container) bool {
	return func(c corev1.Container) bool { return c.Name == name }
}

func hasVolume(pod *corev1.PodSpec, name string) bool {
	return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == name })
}

func addVolume(pod *corev1.PodSpec, name string, source corev1.VolumeSource) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source})
}

// bash returns the command that runs the next argument as a script.
func bash(login bool) []string {
	if login {
		return []string{"/bin/bash", "-cl", "--"}
	}
	return []string{"/bin/bash", "-c", "--"}
}

// firstContainer returns the container in which a template runs Ray, or an empty one if it has none.
func firstContainer(pod *corev1.PodSpec) *corev1.Container {
	if len(pod.Containers) == 0 {
		return &corev1.Container{}
	}
	return &pod.Containers[0]
}

// mountAt returns the container's mount at a directory, or nil.
func mountAt(container *corev1.Container, dir string) *corev1.VolumeMount {
	return lookup.Find(container.VolumeMounts, func(m corev1.VolumeMount) bool { return path.Clean(m.MountPath) == dir })
}

// headContainer returns the Ray container of the head's template.
func headContainer(c *rayv1.RayCluster) *corev1.Container {
	return firstContainer(&c.Spec.HeadGroupSpec.Template.Spec)
}

// mount mounts a volume in a container. The Pod gets the volume unless it has one of that name.
func mount(pod *corev1.PodSpec, container *corev1.Container, at corev1.VolumeMount, source corev1.VolumeSource) {
	container.VolumeMounts = append(container.VolumeMounts, at)
	if !hasVolume(pod, at.Name) {
		addVolume(pod, at.Name, source)
	}
}

// AllContainers returns the Pod's init containers, and then its others.
func AllContainers(pod *corev1.PodSpec) (all []*corev1.Container) {
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}

// scriptContainer returns a container that runs a bash script with the image, variables and mounts of the Ray container.
func (b *podBuilder) scriptContainer(name string, args ...string) corev1.Container {
	ray := b.ray().DeepCopy()
	return corev1.Container{
		Name:            name,
		Image:           ray.Image,
		ImagePullPolicy: ray.ImagePullPolicy,
		Command:         bash(b.options.LoginShell),
		Args:            args,
		Env:             ray.Env,
		VolumeMounts:    ray.VolumeMounts,
		SecurityContext: ray.SecurityContext,
		Resources:       guaranteed("200m", "256Mi"),

		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}
