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
	file := place{findings: &findings{}}
	checkDefaultSidecars(d.HeadSidecars, file.top("headSidecarContainers"))
	checkDefaultSidecars(d.WorkerSidecars, file.top("workerSidecarContainers"))
	checkDefaultVariables(d.Env, file.top("defaultContainerEnvs"))
	return slices.Concat(file.errs,
		metavalidation.ValidateLabels(d.Labels, field.NewPath("defaultPodLabels")),
		apivalidation.ValidateAnnotations(d.Annotations, field.NewPath("defaultPodAnnotations")))
}

func checkDefaultSidecars(sidecars []corev1.Container, path place) {
	for i, c := range sidecars {
		if len(validation.IsDNS1123Label(c.Name)) > 0 {
			path.index(i).field("name").invalid(c.Name, "give a name of lower-case letters, digits and '-'")
		} else if containerIndex(sidecars, c.Name) < i {
			path.index(i).field("name").invalid(c.Name, "is taken by an earlier sidecar; choose another name")
		}
		if c.Image == "" {
			path.index(i).field("image").require("name the sidecar's image")
		}
		checkDefaultVariables(c.Env, path.index(i).field("env"))
	}
}

func checkDefaultVariables(env []corev1.EnvVar, path place) {
	for i, variable := range env {
		if len(validation.IsRelaxedEnvVarName(variable.Name)) > 0 {
			path.index(i).field("name").invalid(variable.Name, "give a name of printable ASCII characters, without '='")
		}
		if variable.Value != "" && variable.ValueFrom != nil {
			path.index(i).field("valueFrom").forbid("value is set too; keep one of them")
		}
	}
}
