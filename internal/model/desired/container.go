package desired

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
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

// rayContainer returns the template's first container, or an empty one if it has none.
func rayContainer(template *corev1.PodTemplateSpec) *corev1.Container {
	if len(template.Spec.Containers) == 0 {
		return &corev1.Container{}
	}
	return &template.Spec.Containers[0]
}

// mountAt returns the container's mount at a directory, or nil.
func mountAt(container *corev1.Container, dir string) *corev1.VolumeMount {
	for i := range container.VolumeMounts {
		if path.Clean(container.VolumeMounts[i].MountPath) == dir {
			return &container.VolumeMounts[i]
		}
	}
	return nil
}
