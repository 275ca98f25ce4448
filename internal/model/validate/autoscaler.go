package validate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

const (
	needsV2 = "needs version 2 of the autoscaler; set autoscalerOptions.version to v2, or remove the field"
	// prioritySince is the minor version of Ray 2 whose autoscaler first reads a group's priority.
	prioritySince = 56
)

func autoscaler(spec *rayv1.RayClusterSpec, annotations map[string]string, path *field.Path) field.ErrorList {
	options := cmp.Or(spec.AutoscalerOptions, &rayv1.AutoscalerOptions{})
	groups := groupsOf(spec, nil, path)
	errs := autoscalerOptionErrors(options, path.Child("autoscalerOptions"))
	errs = append(errs, modeErrors(spec, annotations, groups[0])...)
	native := rayspec.ModeOf(spec, annotations) == rayv1.AutoscalerNative

	v2 := options.Version == rayv1.AutoscalerV2
	env := groups[0].Container.Env
	if i := envIndex(env, desired.EnvAutoscalerV2); i >= 0 {
		at := groups[0].containerPath().Child("env").Index(i)
		on := isOn(env[i].Value)
		if on && !rayspec.Autoscaled(spec) {
			errs = append(errs, field.Forbidden(at, desired.EnvAutoscalerV2+" needs an autoscaler; set enableInTreeAutoscaling, or remove the variable"))
		} else if options.Version != "" {
			errs = append(errs, field.Forbidden(at, desired.EnvAutoscalerV2+" cannot be combined with autoscalerOptions.version; remove the variable"))
		}
		v2 = v2 || on
	}
	for _, g := range groups {
		if rayspec.Autoscaled(spec) && options.Version == rayv1.AutoscalerV2 && g.restarts() {
			errs = append(errs, field.Invalid(g.path.Child("template", "spec", "restartPolicy"), string(g.Template.Spec.RestartPolicy),
				"version 2 of the autoscaler replaces Pods and cannot follow a restart; set it to Never, or remove it"))
		}
		if g.worker != nil {
			errs = append(errs, g.scalingErrors(spec, v2, native)...)
		}
	}
	return errs
}

func modeErrors(spec *rayv1.RayClusterSpec, annotations map[string]string, head group) field.ErrorList {
	modes := []string{rayv1.AutoscalerNative, rayv1.AutoscalerSidecar}
	if mode, set := annotations[rayv1.AnnotationAutoscaler]; set && !slices.Contains(modes, mode) {
		return field.ErrorList{field.NotSupported(annotationPath(rayv1.AnnotationAutoscaler), mode, modes)}
	}
	if rayspec.ModeOf(spec, annotations) != rayv1.AutoscalerSidecar {
		return nil
	}
	var errs field.ErrorList
	lists := map[string][]corev1.Container{"containers": head.Template.Spec.Containers, "initContainers": head.Template.Spec.InitContainers}
	for _, list := range keys(lists) {
		if i := slices.IndexFunc(lists[list], func(c corev1.Container) bool { return c.Name == rayv1.AutoscalerContainer }); i >= 0 {
			errs = append(errs, field.Invalid(head.path.Child("template", "spec", list).Index(i).Child("name"), rayv1.AutoscalerContainer,
				"is the name of the sidecar that the operator adds; rename the container, or remove it and use autoscalerOptions"))
		}
	}
	return errs
}

func autoscalerOptionErrors(options *rayv1.AutoscalerOptions, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if idle := ptr.Deref(options.IdleTimeoutSeconds, 0); idle < 0 {
		errs = append(errs, field.Invalid(path.Child("idleTimeoutSeconds"), idle, "must be 0 or more"))
	}
	if i := envIndex(options.Env, desired.EnvAutoscalerCommand); i >= 0 {
		errs = append(errs, field.Forbidden(path.Child("env").Index(i), "the operator sets "+desired.EnvAutoscalerCommand+"; remove it, and use command and args"))
	}
	if options.Resources != nil {
		errs = append(errs, requirementErrors(options.Resources, path)...)
	}
	return errs
}

func (g group) scalingErrors(spec *rayv1.RayClusterSpec, v2, native bool) field.ErrorList {
	var errs field.ErrorList
	if ptr.Deref(g.worker.Suspend, false) && rayspec.Autoscaled(spec) {
		errs = append(errs, field.Forbidden(g.path.Child("suspend"), "a group of an autoscaled cluster cannot be suspended; set its minReplicas and maxReplicas to 0"))
	}
	switch idle, at := g.worker.IdleTimeoutSeconds, g.path.Child("idleTimeoutSeconds"); {
	case idle == nil:
	case *idle < 0:
		errs = append(errs, field.Invalid(at, *idle, "must be 0 or more"))
	case !v2 && !native:
		errs = append(errs, field.Forbidden(at, needsV2))
	}
	switch at := g.path.Child("priority"); {
	case ptr.Deref(g.worker.Priority, 0) == 0, native:
	case !v2:
		errs = append(errs, field.Forbidden(at, needsV2))
	case !startcmd.AtLeast(spec.RayVersion, prioritySince):
		errs = append(errs, field.Forbidden(at, "needs Ray 2.56.0 or later; say so in rayVersion, or remove the field"))
	}
	return errs
}

// restarts reports whether the template itself asks for its containers to be restarted.
func (g group) restarts() bool {
	policy := g.Template.Spec.RestartPolicy
	return policy != "" && policy != corev1.RestartPolicyNever
}

func (g group) containerPath() *field.Path {
	return g.path.Child("template", "spec", "containers").Index(0)
}

func envIndex(env []corev1.EnvVar, name string) int {
	return slices.IndexFunc(env, func(e corev1.EnvVar) bool { return e.Name == name })
}
