package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func (j jobCheck) submitterErrors() errorList {
	switch j.mode {
	case rayv1.K8sJobMode:
		return j.submitterJobErrors()
	case rayv1.SidecarMode:
		return j.submitterSidecarErrors()
	default:
		return nil
	}
}

func (j jobCheck) submitterJobErrors() (errs errorList) {
	if config := j.SubmitterConfig; config != nil && ptr.Deref(config.BackoffLimit, 0) < 0 {
		errs.invalid(j.path.Child("submitterConfig", "backoffLimit"), *config.BackoffLimit,
			"must be 0 or more; raise or remove it")
	}
	template, path := j.SubmitterPodTemplate, j.path.Child("submitterPodTemplate")
	if template == nil {
		return errs
	}
	errs.add(labelErrors(template.Labels, path.Child("metadata", "labels")),
		annotationErrors(template.Annotations, path.Child("metadata", "annotations")))
	policies := []corev1.RestartPolicy{corev1.RestartPolicyNever, corev1.RestartPolicyOnFailure}
	if policy := template.Spec.RestartPolicy; policy != "" && !slices.Contains(policies, policy) {
		errs = append(errs, field.NotSupported(path.Child("spec", "restartPolicy"), string(policy), policies))
	}
	for i := range template.Spec.Containers {
		container, at := &template.Spec.Containers[i], path.Child("spec", "containers").Index(i)
		errs.add(requirementErrors(&container.Resources, at))
		if i == 0 && len(container.Args) > 0 && len(container.Command) == 0 {
			errs.forbid(at.Child("args"),
				"without a command, the operator's submitter runs, and it takes no arguments; add a command, or remove args")
		}
		if i > 0 && container.Image == "" {
			errs.require(at.Child("image"), "only the first container gets the head's image; name one")
		}
	}
	return errs
}

func (j jobCheck) submitterSidecarErrors() (errs errorList) {
	const noPod = "SidecarMode has no submitter Pod; remove it, or use K8sJobMode"
	if j.SubmitterPodTemplate != nil {
		errs.forbid(j.path.Child("submitterPodTemplate"), noPod)
	}
	if j.SubmitterConfig != nil {
		errs.forbid(j.path.Child("submitterConfig"), noPod)
	}
	if j.RayClusterSpec == nil {
		return errs
	}
	pod, path := &j.RayClusterSpec.HeadGroupSpec.Template.Spec, j.path.Child("rayClusterSpec", "headGroupSpec", "template", "spec")
	if pod.RestartPolicy != "" && pod.RestartPolicy != corev1.RestartPolicyNever {
		errs.invalid(path.Child("restartPolicy"), string(pod.RestartPolicy),
			"would restart the submitter in SidecarMode; set it to Never")
	}
	const taken = "is the name that SidecarMode gives its own; choose another"
	if i := containerIndex(pod.Containers, rayv1.SubmitterContainer); i >= 0 {
		errs.invalid(path.Child("containers").Index(i).Child("name"), rayv1.SubmitterContainer, taken)
	}
	if i := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == desired.SubmitterVolume }); i >= 0 {
		errs.invalid(path.Child("volumes").Index(i).Child("name"), desired.SubmitterVolume, taken)
	}
	return errs
}
