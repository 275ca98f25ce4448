package validate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/raykeeper/raykeeper/internal/model/desired"
)

// PodDefaults finds the mistakes in the operator's config file that would get every Pod refused.
func PodDefaults(d desired.PodDefaults) field.ErrorList {
	return slices.Concat[[]*field.Error](
		defaultSidecars(d.HeadSidecars, field.NewPath("headSidecarContainers")),
		defaultSidecars(d.WorkerSidecars, field.NewPath("workerSidecarContainers")),
		defaultVariables(d.Env, field.NewPath("defaultContainerEnvs")),
		metavalidation.ValidateLabels(d.Labels, field.NewPath("defaultPodLabels")),
		apivalidation.ValidateAnnotations(d.Annotations, field.NewPath("defaultPodAnnotations")),
	)
}

func defaultSidecars(sidecars []corev1.Container, path *field.Path) (errs errorList) {
	for i, c := range sidecars {
		if len(validation.IsDNS1123Label(c.Name)) > 0 {
			errs.invalid(path.Index(i).Child("name"), c.Name, "give a name of lower-case letters, digits and '-'")
		} else if slices.ContainsFunc(sidecars[:i], func(other corev1.Container) bool { return other.Name == c.Name }) {
			errs.invalid(path.Index(i).Child("name"), c.Name, "is taken by an earlier sidecar; choose another name")
		}
		if c.Image == "" {
			errs.require(path.Index(i).Child("image"), "name the sidecar's image")
		}
		errs.add(defaultVariables(c.Env, path.Index(i).Child("env")))
	}
	return errs
}

func defaultVariables(env []corev1.EnvVar, path *field.Path) (errs errorList) {
	for i, variable := range env {
		if len(validation.IsRelaxedEnvVarName(variable.Name)) > 0 {
			errs.invalid(path.Index(i).Child("name"), variable.Name,
				"give a name of printable ASCII characters, without '='")
		}
		if variable.Value != "" && variable.ValueFrom != nil {
			errs.forbid(path.Index(i).Child("valueFrom"), "value is set too; keep one of them")
		}
	}
	return errs
}
