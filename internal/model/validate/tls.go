package validate

import (
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

const setByTLS = "the operator sets this under tlsOptions; remove it, or turn tlsOptions off to bring your own certificates"

func (c clusterCheck) checkTLS() {
	if !rayspec.WantsTLS(&c.Spec) {
		return
	}
	for _, g := range c.groups {
		pod, podPath := &g.Template.Spec, g.pod()
		for i, volume := range pod.Volumes {
			if volume.Name == desired.TLSVolume {
				podPath.item("volumes", i).field("name").invalid(volume.Name, setByTLS)
			}
		}
		for i := range pod.InitContainers {
			if name := pod.InitContainers[i].Name; name == desired.TLSWaitContainerName {
				podPath.item("initContainers", i).field("name").invalid(name, setByTLS)
			}
		}
		for i := range pod.Containers {
			if container := &pod.Containers[i]; i == 0 || (g.Head && container.Name == rayv1.AutoscalerContainer) {
				checkTLSClashes(container.Env, container.VolumeMounts, podPath.item("containers", i))
			}
		}
	}
	checkTLSClashes(c.scaling.Env, c.scaling.VolumeMounts, c.field("autoscalerOptions"))
}

func checkTLSClashes(env []corev1.EnvVar, mounts []corev1.VolumeMount, container place) {
	for i, variable := range env {
		if envIndex(desired.TLSEnv(), variable.Name) >= 0 {
			container.item("env", i).field("name").invalid(variable.Name, setByTLS)
		}
	}
	for i, mount := range mounts {
		if strings.HasPrefix(path.Clean(mount.MountPath)+"/", desired.TLSPath+"/") {
			container.item("volumeMounts", i).field("mountPath").invalid(mount.MountPath, setByTLS)
		}
	}
}
