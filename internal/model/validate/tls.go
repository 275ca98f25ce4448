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

func mutualTLS(spec *rayv1.RayClusterSpec, annotations map[string]string, at *field.Path) field.ErrorList {
	if !rayspec.WantsTLS(spec) {
		return nil
	}
	var errs field.ErrorList
	for _, g := range groupsOf(spec, annotations, at) {
		pod, podPath := &g.Template.Spec, g.path.Child("template", "spec")
		for i, volume := range pod.Volumes {
			if volume.Name == desired.TLSVolume {
				errs = append(errs, field.Invalid(podPath.Child("volumes").Index(i).Child("name"), volume.Name, setByTLS))
			}
		}
		for i := range pod.InitContainers {
			if name := pod.InitContainers[i].Name; name == desired.TLSWaitContainerName {
				errs = append(errs, field.Invalid(podPath.Child("initContainers").Index(i).Child("name"), name, setByTLS))
			}
		}
		for i := range pod.Containers {
			if c := &pod.Containers[i]; i == 0 || (g.Head && c.Name == rayv1.AutoscalerContainer) {
				errs = append(errs, tlsClashes(c.Env, c.VolumeMounts, podPath.Child("containers").Index(i))...)
			}
		}
	}
	if options := spec.AutoscalerOptions; options != nil {
		errs = append(errs, tlsClashes(options.Env, options.VolumeMounts, at.Child("autoscalerOptions"))...)
	}
	return errs
}

func tlsClashes(env []corev1.EnvVar, mounts []corev1.VolumeMount, container *field.Path) field.ErrorList {
	var errs field.ErrorList
	ours := desired.TLSEnv()
	for i, variable := range env {
		if slices.ContainsFunc(ours, func(e corev1.EnvVar) bool { return e.Name == variable.Name }) {
			errs = append(errs, field.Invalid(container.Child("env").Index(i).Child("name"), variable.Name, setByTLS))
		}
	}
	for i, mount := range mounts {
		if strings.HasPrefix(path.Clean(mount.MountPath)+"/", desired.TLSPath+"/") {
			errs = append(errs, field.Invalid(container.Child("volumeMounts").Index(i).Child("mountPath"), mount.MountPath, setByTLS))
		}
	}
	return errs
}
