package validate

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/annotation"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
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

// onAutoscaler warns of settings that no autoscaler, or not the chosen one, will act on.
func (n *notes) onAutoscaler(c *rayv1.RayCluster, groups []group, path *field.Path) {
	switch rayspec.AutoscalerMode(c) {
	case "":
		n.onUnusedScaling(c, groups, path)
	case rayv1.AutoscalerSidecar:
		n.onSidecar(&c.Spec, groups, path)
	}
	head := groups[0]
	text := strings.Join(slices.Concat(head.Container.Command, head.Container.Args), " ")
	if rayspec.Autoscaled(&c.Spec) && strings.Contains(text, "ray start") && !strings.Contains(text, "--no-monitor") {
		n.add(head.containerPath().Child("command"),
			"starts Ray with a monitor of its own, whose reports hide the autoscaler's; add --no-monitor to `ray start`")
	}
}

func (n *notes) onUnusedScaling(c *rayv1.RayCluster, groups []group, path *field.Path) {
	const message = "has no effect without enableInTreeAutoscaling: true"
	if _, set := c.Annotations[rayv1.AnnotationAutoscaler]; set {
		n.add(annotation.Path(rayv1.AnnotationAutoscaler), message)
	}
	if c.Spec.AutoscalerOptions != nil {
		n.add(path.Child("autoscalerOptions"), message)
	}
	for _, g := range groups[1:] {
		if g.worker.IdleTimeoutSeconds != nil {
			n.add(g.path.Child("idleTimeoutSeconds"), message)
		}
		if ptr.Deref(g.worker.Priority, 0) != 0 {
			n.add(g.path.Child("priority"), message)
		}
	}
}

func (n *notes) onSidecar(spec *rayv1.RayClusterSpec, groups []group, path *field.Path) {
	head := groups[0]
	version, _ := rayVersion(spec, head)
	options := ptr.Deref(spec.AutoscalerOptions, rayv1.AutoscalerOptions{})
	if options.Image != "" {
		version = ImageVersion(options.Image)
	}
	if port, known := startcmd.PortOf(head.Params, "port", startcmd.GCSPort); known && port != startcmd.GCSPort {
		n.addf(head.path.Child("rayStartParams", "port"),
			"Ray's sidecar looks for the GCS only on port %d; use that port%s", startcmd.GCSPort, orNative)
	}
	if spec.WorkerGroupSpecs == nil {
		n.add(path.Child("workerGroupSpecs"), "Ray's sidecar fails without this list; add a worker group")
	}
	if len(options.Command)+len(options.Args) > 0 && startcmd.Before(version, tokenRereadSince) {
		n.add(path.Child("autoscalerOptions"),
			"with a command or args of your own, nothing restarts the sidecar when its token rotates, "+
				"and Ray before 2.42 reads the token only once; remove them, or upgrade Ray")
	}
	for _, g := range groups {
		if len(*n) >= MaxNotes || g.tooManyParams() {
			return
		}
		strict := startcmd.Before(version, strictBefore)
		n.onSidecarParams(g)
		n.onSidecarResources(g, strict)
		if strict {
			n.onStrictSidecar(g)
		}
	}
}

// onSidecarParams warns of values that reach Ray through a shell, but its sidecar as they are written.
func (n *notes) onSidecarParams(g group) {
	path := g.path.Child("rayStartParams")
	for _, name := range []string{"memory", "num-cpus", "num-gpus"} {
		value, set := g.Params[name]
		if _, ok := startcmd.ParseInt(value); set && !ok {
			n.add(path.Child(name), "Ray's sidecar fails on anything but a plain integer here; write one")
		}
	}
	if value, set := g.Params["resources"]; set && !preQuoted(value) {
		n.add(path.Child("resources"),
			`Ray's sidecar fails unless this is in quotes of its own and holds whole numbers; write '"{\"name\": 1}"'`+orNative)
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

func (n *notes) onSidecarResources(g group, strict bool) {
	_, param := g.Params["num-cpus"]
	_, limit := g.Container.Resources.Limits[corev1.ResourceCPU]
	_, request := g.Container.Resources.Requests[corev1.ResourceCPU]
	_, stated := g.Resources["CPU"]
	if !param && !limit && (strict || !request && !stated) {
		n.add(g.containerPath().Child("resources", "limits"),
			"Ray's sidecar fails on a group whose CPUs it cannot count; set a cpu limit, or rayStartParams.num-cpus")
	}
	if strict {
		return
	}
	for _, name := range keys(g.Resources) {
		option := startcmd.OptionFor(name)
		for _, spelling := range keys(startcmd.BuiltIn) {
			if startcmd.BuiltIn[spelling] == option && spelling != name {
				n.add(g.path.Child("resources", name), "Ray's sidecar takes this for a custom resource; write "+spelling)
			}
		}
	}
}

func (n *notes) onStrictSidecar(g group) {
	const old = "the sidecar of Ray 2.39 and older "
	if g.Params == nil {
		n.add(g.path.Child("rayStartParams"), old+"fails without it; add rayStartParams: {}")
	}
	if len(g.Resources) > 0 {
		n.add(g.path.Child("resources"), old+"does not read it; move the amounts to rayStartParams"+orNative)
	}
	if shape := g.Shape(); shape.Resources["TPU"] > 0 && shape.FirstHost == nil {
		n.add(g.podPath().Child("nodeSelector"),
			old+"fails on TPUs unless cloud.google.com/gke-tpu-accelerator and gke-tpu-topology name a slice; set both"+orNative)
	}
}
