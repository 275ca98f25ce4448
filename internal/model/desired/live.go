package desired

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/lookup"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// mainVariables identify the main container of a Pod that has no record of its name. The operator and KubeRay
// give the last to a submitter's container, and the others to Ray's.
var mainVariables = []string{startcmd.EnvCommand, "RAY_CLOUD_INSTANCE_ID", "RAY_PORT", EnvSubmissionID}

// RayContainer returns the container in which a live Pod runs Ray, or submits a job. That need not
// be the first, as it is in a template: a service mesh puts its proxy there. A Pod without
// containers gives an empty one.
func RayContainer(pod *corev1.Pod) *corev1.Container {
	main := lookup.Find(pod.Spec.Containers, containerNamed(pod.Annotations[rayv1.AnnotationRayContainer]))
	for i := 0; main == nil && i < len(mainVariables); i++ {
		main = lookup.Find(pod.Spec.Containers, func(c corev1.Container) bool { return hasEnv(&c, mainVariables[i]) })
	}
	return cmp.Or(main, firstContainer(&pod.Spec))
}

// StartEnv returns the variable from which AsStarted reads a head's ports. A cache that trims Pods must keep it.
func StartEnv(env []corev1.EnvVar) []corev1.EnvVar {
	if i := slices.IndexFunc(env, named(startcmd.EnvCommand)); i >= 0 {
		return []corev1.EnvVar{env[i]}
	}
	return nil
}

// AgentPort returns the port of the agent in a live Pod of Ray, which serves that node's logs.
func AgentPort(pod *corev1.Pod) int32 {
	for _, variable := range StartEnv(RayContainer(pod).Env) {
		if port, known := startcmd.PortOf(startcmd.PortParams(variable.Value), "dashboard-agent-listen-port", startcmd.AgentPort); known {
			return port
		}
	}
	return startcmd.AgentPort
}

// AsStarted returns the cluster with the ports that its running head was given, which an edit of
// the spec does not change. The head may be nil. The result shares memory with c, and is only for
// building what leads to the head.
func AsStarted(c *rayv1.RayCluster, head *corev1.Pod) *rayv1.RayCluster {
	if head == nil {
		return c
	}
	env := StartEnv(RayContainer(head).Env)
	if len(env) == 0 {
		return c
	}
	started, params := startcmd.PortParams(env[0].Value), c.Spec.HeadGroupSpec.RayStartParams
	edited := map[string]string{}
	for _, server := range rayServers {
		was, wasKnown := startcmd.PortOf(started, server.option, server.defaultPort)
		is, isKnown := startcmd.PortOf(params, server.option, server.defaultPort)
		if wasKnown && (!isKnown || is != was) {
			edited[server.option] = strconv.Itoa(int(was))
		}
	}
	if len(edited) == 0 {
		return c
	}
	running := *c
	running.Spec.HeadGroupSpec.RayStartParams = merged(params, edited)
	return &running
}
