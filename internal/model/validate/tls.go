package validate

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

const setByTLS = "the operator sets this under tlsOptions; remove it, or turn tlsOptions off to bring your own certificates"

func tlsErrors(spec *rayv1.RayClusterSpec, at *field.Path) errorList {
	if !rayspec.WantsTLS(spec) {
		return nil
	}
	var errs errorList
	for _, g := range groupsOf(spec, nil, at) {
		pod, podPath := &g.Template.Spec, g.podPath()
		for i, volume := range pod.Volumes {
			if volume.Name == desired.TLSVolume {
				errs.invalid(podPath.Child("volumes").Index(i).Child("name"), volume.Name, setByTLS)
			}
		}
		for i := range pod.InitContainers {
			if name := pod.InitContainers[i].Name; name == desired.TLSWaitContainerName {
				errs.invalid(podPath.Child("initContainers").Index(i).Child("name"), name, setByTLS)
			}
		}
		for i := range pod.Containers {
			if c := &pod.Containers[i]; i == 0 || (g.Head && c.Name == rayv1.AutoscalerContainer) {
				errs.add(tlsClashes(c.Env, c.VolumeMounts, podPath.Child("containers").Index(i)))
			}
		}
	}
	if options := spec.AutoscalerOptions; options != nil {
		errs.add(tlsClashes(options.Env, options.VolumeMounts, at.Child("autoscalerOptions")))
	}
	return errs
}

func tlsClashes(env []corev1.EnvVar, mounts []corev1.VolumeMount, container *field.Path) (errs errorList) {
	ours := desired.TLSEnv()
	for i, variable := range env {
		if slices.ContainsFunc(ours, func(e corev1.EnvVar) bool { return e.Name == variable.Name }) {
			errs.invalid(container.Child("env").Index(i).Child("name"), variable.Name, setByTLS)
		}
	}
	for i, mount := range mounts {
		if strings.HasPrefix(path.Clean(mount.MountPath)+"/", desired.TLSPath+"/") {
			errs.invalid(container.Child("volumeMounts").Index(i).Child("mountPath"), mount.MountPath, setByTLS)
		}
	}
	return errs
}
