package validate

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
)

// What Ray's sidecar can read follows ray/autoscaler/_private/kuberay/autoscaling_config.py.
const (
	// strictBefore is the minor version of Ray 2 before which the sidecar is known to be strict:
	// it needs rayStartParams and a CPU limit in every group, and ignores the resources field.
	strictBefore = 40
	// tokenRereadSince is the minor version of Ray 2 whose sidecar first reads a rotated token.
	tokenRereadSince = 42
	orNative         = ", or use the native autoscaler"
)

// warnAutoscaler warns of settings that no autoscaler, or not the chosen one, will act on.
func (c clusterCheck) warnAutoscaler() {
	switch c.autoscaler {
	case "":
		c.warnUnusedScaling()
	case rayv1.AutoscalerSidecar:
		c.warnSidecar()
	}
	text := strings.Join(slices.Concat(c.head.Container.Command, c.head.Container.Args), " ")
	if c.autoscaler != "" && strings.Contains(text, "ray start") && !strings.Contains(text, "--no-monitor") {
		c.head.container().field("command").warn(
			"starts Ray with a monitor of its own, whose reports hide the autoscaler's; add --no-monitor to `ray start`")
	}
}

func (c clusterCheck) warnUnusedScaling() {
	const message = "has no effect without enableInTreeAutoscaling: true"
	if _, set := c.Annotations[rayv1.AnnotationAutoscaler]; set {
		c.annotation(rayv1.AnnotationAutoscaler).warn(message)
	}
	if c.Spec.AutoscalerOptions != nil {
		c.field("autoscalerOptions").warn(message)
	}
	for _, g := range c.groups[1:] {
		if g.worker.IdleTimeoutSeconds != nil {
			g.field("idleTimeoutSeconds").warn(message)
		}
		if ptr.Deref(g.worker.Priority, 0) != 0 {
			g.field("priority").warn(message)
		}
	}
}

func (c clusterCheck) warnSidecar() {
	version, _ := c.rayVersion()
	if c.scaling.Image != "" {
		version = ImageVersion(c.scaling.Image)
	}
	if port, known := startcmd.PortOf(c.head.Params, "port", startcmd.GCSPort); known && port != startcmd.GCSPort {
		c.head.param("port").warnf(
			"Ray's sidecar looks for the GCS only on port %d; use that port%s", startcmd.GCSPort, orNative)
	}
	if c.Spec.WorkerGroupSpecs == nil {
		c.field("workerGroupSpecs").warn("Ray's sidecar fails without this list; add a worker group")
	}
	if len(c.scaling.Command)+len(c.scaling.Args) > 0 && startcmd.Before(version, tokenRereadSince) {
		c.field("autoscalerOptions").warn(
			"with a command or args of your own, nothing restarts the sidecar when its token rotates, " +
				"and Ray before 2.42 reads the token only once; remove them, or upgrade Ray")
	}
	for _, g := range c.groups {
		if len(c.notes) >= MaxNotes || g.tooManyParams() {
			return
		}
		strict := startcmd.Before(version, strictBefore)
		g.warnSidecarParams()
		g.warnSidecarResources(strict)
		if strict {
			g.warnStrictSidecar()
		}
	}
}

// warnSidecarParams warns of values that reach Ray through a shell, but its sidecar as they are written.
func (g group) warnSidecarParams() {
	for _, name := range []string{"memory", "num-cpus", "num-gpus"} {
		value, set := g.Params[name]
		if _, ok := startcmd.ParseInt(value); set && !ok {
			g.param(name).warn("Ray's sidecar fails on anything but a plain integer here; write one")
		}
	}
	if value, set := g.Params["resources"]; set && !preQuoted(value) {
		g.param("resources").warn(
			`Ray's sidecar fails unless this is in quotes of its own and holds whole numbers; write '"{\"name\": 1}"'` + orNative)
	}
}

// preQuoted reports whether value is an object of integers once its first and last character, and
// every backslash, are dropped.
func preQuoted(value string) bool {
	if len(value) <= 2 {
		return false
	}
	unquoted := strings.ReplaceAll(value[1:len(value)-1], `\`, "")
	var amounts map[string]int64
	return json.Unmarshal([]byte(unquoted), &amounts) == nil && amounts != nil
}

func (g group) warnSidecarResources(strict bool) {
	_, param := g.Params["num-cpus"]
	_, limit := g.Container.Resources.Limits[corev1.ResourceCPU]
	_, request := g.Container.Resources.Requests[corev1.ResourceCPU]
	_, stated := g.Resources["CPU"]
	if !param && !limit && (strict || !request && !stated) {
		g.container().field("resources", "limits").warn(
			"Ray's sidecar fails on a group whose CPUs it cannot count; set a cpu limit, or rayStartParams.num-cpus")
	}
	if strict {
		return
	}
	for _, name := range keys(g.Resources) {
		option := startcmd.OptionFor(name)
		for _, spelling := range keys(startcmd.BuiltIn) {
			if startcmd.BuiltIn[spelling] == option && spelling != name {
				g.field("resources", name).warn("Ray's sidecar takes this for a custom resource; write " + spelling)
			}
		}
	}
}

func (g group) warnStrictSidecar() {
	const old = "the sidecar of Ray 2.39 and older "
	if g.Params == nil {
		g.field("rayStartParams").warn(old + "fails without it; add rayStartParams: {}")
	}
	if len(g.Resources) > 0 {
		g.field("resources").warn(old + "does not read it; move the amounts to rayStartParams" + orNative)
	}
	if shape := g.Shape(); shape.Resources["TPU"] > 0 && shape.FirstHost == nil {
		g.pod().field("nodeSelector").warn(
			old + "fails on TPUs unless cloud.google.com/gke-tpu-accelerator and gke-tpu-topology name a slice; set both" + orNative)
	}
}
