package validate

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

const (
	// nativeSince is the oldest minor version of Ray 2 that the native autoscaler is tested with.
	nativeSince   = 39
	backToSidecar = "set the annotation " + rayv1.AnnotationAutoscaler + " to sidecar, then delete the head Pod"
)

// NativeObstacle returns why the native autoscaler cannot scale the cluster at all, or nil. It does
// not ask which autoscaler the cluster has chosen.
func NativeObstacle(c *rayv1.RayCluster) *Note {
	check := newClusterCheck(c, newSpec())
	head := check.head
	obstacle := func(at place, problem, fix string) *Note {
		return &Note{Field: at.path.String(), Message: "the native autoscaler " + problem + "; " + fix + ", or " + backToSidecar}
	}
	if version, at := check.rayVersion(); startcmd.Before(version, nativeSince) {
		return obstacle(at, fmt.Sprintf("needs Ray 2.%d or later, not %s", nativeSince, shortened(version)), "upgrade Ray")
	}
	for i, variable := range head.Container.Env {
		if problem := nativeEnvProblem(variable); problem != "" {
			return obstacle(head.variable(i), problem, "remove "+variable.Name)
		}
	}
	if problem := nativeAuthProblem(c); problem != "" {
		if i := envIndex(head.Container.Env, desired.EnvAuthMode); i >= 0 {
			return obstacle(head.variable(i), problem, "use authOptions with a shared token")
		}
		return obstacle(check.field("authOptions"), problem, "use a shared token from a Secret")
	}
	if _, known := startcmd.PortOf(head.Params, "port", startcmd.GCSPort); !known {
		return obstacle(head.param("port"),
			"cannot find a GCS whose port is chosen in the container", "write a number")
	}
	return nil
}

// nativeEnvProblem assumes the worst of a value that only the container knows.
func nativeEnvProblem(variable corev1.EnvVar) string {
	hidden := desired.Hidden(variable)
	switch {
	case variable.Name == "RAY_USE_TLS" && (hidden || desired.IsOn(variable.Value)):
		return "has no certificate for a GCS that uses TLS"
	case variable.Name == desired.EnvAutoscalerV2 && !hidden && !desired.IsOn(variable.Value):
		return "needs version 2 of Ray's autoscaler protocol, which this turns off"
	}
	return ""
}

// Unsupported returns a note for each field that is set but has no effect under the cluster's autoscaler.
func Unsupported(c *rayv1.RayCluster) []Note {
	if rayspec.AutoscalerMode(c) != rayv1.AutoscalerNative {
		return nil
	}
	spec := newSpec()
	o := cmp.Or(c.Spec.AutoscalerOptions, &rayv1.AutoscalerOptions{})
	set := map[string]bool{
		"image":           o.Image != "",
		"imagePullPolicy": o.ImagePullPolicy != "",
		"resources":       o.Resources != nil,
		"securityContext": o.SecurityContext != nil,
		"command":         len(o.Command) > 0,
		"args":            len(o.Args) > 0,
		"env":             len(o.Env) > 0,
		"envFrom":         len(o.EnvFrom) > 0,
		"volumeMounts":    len(o.VolumeMounts) > 0,
		"version":         o.Version == rayv1.AutoscalerV1,
	}
	if c.Annotations[rayv1.AnnotationResize] != "" {
		spec.annotation(rayv1.AnnotationResize).warn(
			"is for the sidecar, and the native autoscaler resizes no Pod; remove it, or " + backToSidecar)
	}
	for _, name := range setFields(set) {
		spec.field("autoscalerOptions", name).warn(
			"is for the sidecar, and the native autoscaler has none; remove it, or " + backToSidecar)
	}
	return spec.notes
}
