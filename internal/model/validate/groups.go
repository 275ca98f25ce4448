package validate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray/startcmd"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const labelValueRule = "be at most 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit"

// group is the head group or a worker group, with its place in the manifest.
type group struct {
	desired.Group
	place
	worker *rayv1.WorkerGroupSpec // nil for the head
}

// param is the place of one of the group's rayStartParams.
func (g group) param(name string) place { return g.field("rayStartParams", name) }

// pod is the place of the template's Pod spec.
func (g group) pod() place { return g.field("template", "spec") }

// container is the place of the Ray container.
func (g group) container() place { return g.pod().item("containers", 0) }

// ports is the place of the Ray container's ports.
func (g group) ports() place { return g.container().field("ports") }

// variable is the place of one of the Ray container's environment variables.
func (g group) variable(i int) place { return g.container().item("env", i) }

// containers yields the template's containers and then its init containers, each with its place.
func (g group) containers(yield func(*corev1.Container, place) bool) {
	pod := &g.Template.Spec
	for i := range pod.Containers {
		if !yield(&pod.Containers[i], g.pod().item("containers", i)) {
			return
		}
	}
	for i := range pod.InitContainers {
		if !yield(&pod.InitContainers[i], g.pod().item("initContainers", i)) {
			return
		}
	}
}

func envIndex(env []corev1.EnvVar, name string) int {
	return slices.IndexFunc(env, func(e corev1.EnvVar) bool { return e.Name == name })
}

func volumeIndex(volumes []corev1.Volume, name string) int {
	return slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == name })
}

func containerIndex(containers []corev1.Container, name string) int {
	return slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })
}

// forbidContainer refuses a container that has the name of one that the operator adds.
func forbidContainer(containers []corev1.Container, name string, at place, why string) {
	if i := containerIndex(containers, name); i >= 0 {
		at.index(i).field("name").invalid(name, why)
	}
}

// forbidVolume refuses a volume that has the name of one that the operator adds.
func (g group) forbidVolume(name, why string) {
	if i := volumeIndex(g.Template.Spec.Volumes, name); i >= 0 {
		g.pod().item("volumes", i).field("name").invalid(name, why)
	}
}

func (c clusterCheck) checkGroupNames() {
	first := map[string]int{}
	for i, g := range c.groups[1:] {
		name, at := g.worker.GroupName, g.field("groupName")
		earlier, taken := first[name]
		switch {
		case name == "":
			at.require("give the group a name")
		case name == rayv1.HeadGroupName:
			at.invalid(name, "is the name of the head's group; choose another")
		case len(validation.IsValidLabelValue(name)) > 0:
			at.invalid(name, "becomes a Pod label, so it must "+labelValueRule)
		case taken:
			at.invalidf(name, "is also the name of workerGroupSpecs[%d]; give each group its own name", earlier)
		default:
			first[name] = i
		}
	}
}

func (g group) checkReplicas() {
	if g.worker == nil {
		return
	}
	low, high := ptr.Deref(g.worker.MinReplicas, 0), ptr.Deref(g.worker.MaxReplicas, rayspec.MaxReplicas(g.worker))
	if low < 0 {
		g.field("minReplicas").invalid(low, "must be 0 or more")
	}
	if high < 0 {
		g.field("maxReplicas").invalid(high, "must be 0 or more")
	} else if low > high {
		g.field("minReplicas").invalidf(low, "is above maxReplicas (%d); lower it or raise maxReplicas", high)
	}
}

func (g group) checkTemplate() {
	checkLabels(g.Labels, g.field("labels"))
	checkMetadata(&g.Template.ObjectMeta, g.field("template"))
	pod, path := &g.Template.Spec, g.pod()
	if len(pod.Containers) == 0 {
		path.field("containers").require("add a container with a Ray image; Ray runs in the first one")
	}
	for container, at := range g.containers {
		checkRequirements(&container.Resources, at)
	}
	if pod.Resources != nil {
		checkRequirements(pod.Resources, path)
	}
	checkQuantities(pod.Overhead, path.field("overhead"))
}

func checkRequirements(r *corev1.ResourceRequirements, owner place) {
	checkQuantities(r.Limits, owner.field("resources", "limits"))
	checkQuantities(r.Requests, owner.field("resources", "requests"))
}

func checkMetadata(meta *metav1.ObjectMeta, owner place) {
	checkLabels(meta.Labels, owner.field("metadata", "labels"))
	checkAnnotations(meta.Annotations, owner.field("metadata", "annotations"))
}

func checkQuantities(list corev1.ResourceList, path place) {
	for _, name := range keys(list) {
		if err := startcmd.CheckQuantity(list[name]); err != nil {
			path.field(string(name)).invalid(omitted, err.Error())
		}
	}
}

func (g group) checkResources() {
	for _, name := range keys(g.Resources) {
		path := g.field("resources", name)
		if _, err := startcmd.ParseQuantity(g.Resources[name]); err != nil {
			path.invalid(g.Resources[name], err.Error())
		}
		if name == "object_store_memory" {
			path.forbid("Ray refuses it as a custom resource; set rayStartParams.object-store-memory")
		}
	}
	for _, name := range []string{"memory", "num-cpus", "num-gpus", "resources"} {
		if _, set := g.Params[name]; set && len(g.Resources) > 0 {
			g.param(name).forbid("cannot be combined with the group's resources field; move the amount there")
		}
	}
}

func checkLabels(labels map[string]string, path place) {
	checkKeys(labels, path)
	for _, key := range keys(labels) {
		if len(validation.IsValidLabelValue(labels[key])) > 0 {
			path.field(redact.Key(key)).invalid(labels[key], "a label's value must "+labelValueRule)
		}
	}
}

// checkAnnotations allows upper case in a key's prefix, as Kubernetes does.
func checkAnnotations(annotations map[string]string, path place) {
	lowered := map[string]string{}
	for key := range annotations {
		lowered[strings.ToLower(key)] = ""
	}
	checkKeys(lowered, path)
}

func checkKeys(entries map[string]string, path place) {
	for _, key := range keys(entries) {
		if len(validation.IsQualifiedName(key)) > 0 {
			path.invalid(redact.Key(key), "after an optional prefix such as example.com/, a key must "+labelValueRule)
		}
	}
}
