package validate

import (
	"cmp"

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

func autoscalerErrors(spec *rayv1.RayClusterSpec, annotations map[string]string, path *field.Path) errorList {
	options := cmp.Or(spec.AutoscalerOptions, &rayv1.AutoscalerOptions{})
	groups := groupsOf(spec, nil, path)
	errs := autoscalerOptionErrors(options, path.Child("autoscalerOptions"))
	mode := rayspec.ModeOf(spec, annotations)
	if mode == rayv1.AutoscalerSidecar {
		errs.add(sidecarNameErrors(groups[0]))
	}

	v2 := options.Version == rayv1.AutoscalerV2
	env := groups[0].Container.Env
	if i := envIndex(env, desired.EnvAutoscalerV2); i >= 0 {
		at := groups[0].variablePath(i)
		on := isOn(env[i].Value)
		if on && !rayspec.Autoscaled(spec) {
			errs.forbid(at,
				desired.EnvAutoscalerV2+" needs an autoscaler; set enableInTreeAutoscaling, or remove the variable")
		} else if options.Version != "" {
			errs.forbid(at,
				desired.EnvAutoscalerV2+" cannot be combined with autoscalerOptions.version; remove the variable")
		}
		v2 = v2 || on
	}
	for _, g := range groups {
		if rayspec.Autoscaled(spec) && options.Version == rayv1.AutoscalerV2 && g.restarts() {
			errs.invalid(g.podPath().Child("restartPolicy"), string(g.Template.Spec.RestartPolicy),
				"version 2 of the autoscaler replaces Pods and cannot follow a restart; set it to Never, or remove it")
		}
		if g.worker != nil {
			errs.add(g.scalingErrors(spec, v2, mode == rayv1.AutoscalerNative))
		}
	}
	return errs
}

func sidecarNameErrors(head group) (errs errorList) {
	const taken = "is the name of the sidecar that the operator adds; rename the container, or remove it and use autoscalerOptions"
	pod, at := &head.Template.Spec, head.podPath()
	if i := containerIndex(pod.Containers, rayv1.AutoscalerContainer); i >= 0 {
		errs.invalid(at.Child("containers").Index(i).Child("name"), rayv1.AutoscalerContainer, taken)
	}
	if i := containerIndex(pod.InitContainers, rayv1.AutoscalerContainer); i >= 0 {
		errs.invalid(at.Child("initContainers").Index(i).Child("name"), rayv1.AutoscalerContainer, taken)
	}
	return errs
}

func autoscalerOptionErrors(options *rayv1.AutoscalerOptions, path *field.Path) (errs errorList) {
	if idle := ptr.Deref(options.IdleTimeoutSeconds, 0); idle < 0 {
		errs.invalid(path.Child("idleTimeoutSeconds"), idle, "must be 0 or more")
	}
	if i := envIndex(options.Env, desired.EnvAutoscalerCommand); i >= 0 {
		errs.forbid(path.Child("env").Index(i),
			"the operator sets "+desired.EnvAutoscalerCommand+"; remove it, and use command and args")
	}
	if options.Resources != nil {
		errs.add(requirementErrors(options.Resources, path))
	}
	return errs
}

func (g group) scalingErrors(spec *rayv1.RayClusterSpec, v2, native bool) (errs errorList) {
	if ptr.Deref(g.worker.Suspend, false) && rayspec.Autoscaled(spec) {
		errs.forbid(g.path.Child("suspend"),
			"a group of an autoscaled cluster cannot be suspended; set its minReplicas and maxReplicas to 0")
	}
	switch idle, at := g.worker.IdleTimeoutSeconds, g.path.Child("idleTimeoutSeconds"); {
	case idle == nil:
	case *idle < 0:
		errs.invalid(at, *idle, "must be 0 or more")
	case !v2 && !native:
		errs.forbid(at, needsV2)
	}
	switch at := g.path.Child("priority"); {
	case ptr.Deref(g.worker.Priority, 0) == 0, native:
	case !v2:
		errs.forbid(at, needsV2)
	case !startcmd.AtLeast(spec.RayVersion, prioritySince):
		errs.forbid(at, "needs Ray 2.56.0 or later; say so in rayVersion, or remove the field")
	}
	return errs
}

// restarts reports whether the template itself asks for its containers to be restarted.
func (g group) restarts() bool {
	policy := g.Template.Spec.RestartPolicy
	return policy != "" && policy != corev1.RestartPolicyNever
}
