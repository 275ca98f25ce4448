package validate

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

const (
	needsV2 = "needs version 2 of the autoscaler; set autoscalerOptions.version to v2, or remove the field"
	// prioritySince is the minor version of Ray 2 whose autoscaler first reads a group's priority.
	prioritySince = 56
)

func (c clusterCheck) checkAutoscaler() {
	checkAutoscalerOptions(c.scaling, c.field("autoscalerOptions"))
	if c.autoscaler == rayv1.AutoscalerSidecar {
		const taken = "is the name of the sidecar that the operator adds; rename the container, or remove it and use autoscalerOptions"
		pod := &c.head.Template.Spec
		forbidContainer(pod.Containers, rayv1.AutoscalerContainer, c.head.pod().field("containers"), taken)
		forbidContainer(pod.InitContainers, rayv1.AutoscalerContainer, c.head.pod().field("initContainers"), taken)
	}

	v2 := c.scaling.Version == rayv1.AutoscalerV2
	env := c.head.Container.Env
	if i := envIndex(env, desired.EnvAutoscalerV2); i >= 0 {
		at := c.head.variable(i)
		on := desired.IsOn(env[i].Value)
		if on && c.autoscaler == "" {
			at.forbid(
				desired.EnvAutoscalerV2 + " needs an autoscaler; set enableInTreeAutoscaling, or remove the variable")
		} else if c.scaling.Version != "" {
			at.forbid(
				desired.EnvAutoscalerV2 + " cannot be combined with autoscalerOptions.version; remove the variable")
		}
		v2 = v2 || on
	}
	for _, g := range c.groups {
		if c.autoscaler != "" && c.scaling.Version == rayv1.AutoscalerV2 && g.restarts() {
			g.pod().field("restartPolicy").invalid(string(g.Template.Spec.RestartPolicy),
				"version 2 of the autoscaler replaces Pods and cannot follow a restart; set it to Never, or remove it")
		}
		if g.worker != nil {
			c.checkScaling(g, v2)
		}
	}
}

func checkAutoscalerOptions(options *rayv1.AutoscalerOptions, path place) {
	if idle := ptr.Deref(options.IdleTimeoutSeconds, 0); idle < 0 {
		path.field("idleTimeoutSeconds").invalid(idle, "must be 0 or more")
	}
	if i := envIndex(options.Env, desired.EnvAutoscalerCommand); i >= 0 {
		path.item("env", i).forbid(
			"the operator sets " + desired.EnvAutoscalerCommand + "; remove it, and use command and args")
	}
	if options.Resources != nil {
		checkRequirements(options.Resources, path)
	}
}

func (c clusterCheck) checkScaling(g group, v2 bool) {
	native := c.autoscaler == rayv1.AutoscalerNative
	if ptr.Deref(g.worker.Suspend, false) && c.autoscaler != "" {
		g.field("suspend").forbid(
			"a group of an autoscaled cluster cannot be suspended; set its minReplicas and maxReplicas to 0")
	}
	switch idle, at := g.worker.IdleTimeoutSeconds, g.field("idleTimeoutSeconds"); {
	case idle == nil:
	case *idle < 0:
		at.invalid(*idle, "must be 0 or more")
	case !v2 && !native:
		at.forbid(needsV2)
	}
	switch at := g.field("priority"); {
	case ptr.Deref(g.worker.Priority, 0) == 0, native:
	case !v2:
		at.forbid(needsV2)
	case !startcmd.AtLeast(c.Spec.RayVersion, prioritySince):
		at.forbid("needs Ray 2.56.0 or later; say so in rayVersion, or remove the field")
	}
}

// restarts reports whether the template itself asks for its containers to be restarted.
func (g group) restarts() bool {
	policy := g.Template.Spec.RestartPolicy
	return policy != "" && policy != corev1.RestartPolicyNever
}
