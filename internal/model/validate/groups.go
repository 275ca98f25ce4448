package validate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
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
	path   *field.Path
	worker *rayv1.WorkerGroupSpec // nil for the head
}

// groupsOf returns the head group, then the worker groups up to the limit.
func groupsOf(spec *rayv1.RayClusterSpec, annotations map[string]string, path *field.Path) []group {
	groups := []group{{Group: desired.HeadGroup(spec, annotations), path: path.Child("headGroupSpec")}}
	for i := range min(len(spec.WorkerGroupSpecs), MaxGroups) {
		g := &spec.WorkerGroupSpecs[i]
		groups = append(groups, group{desired.WorkerGroup(g, annotations), path.Child("workerGroupSpecs").Index(i), g})
	}
	return groups
}

func (g group) podPath() *field.Path { return g.path.Child("template", "spec") }

// containerPath is the place of the Ray container.
func (g group) containerPath() *field.Path { return g.podPath().Child("containers").Index(0) }

// variablePath is the place of one of the Ray container's environment variables.
func (g group) variablePath(i int) *field.Path { return g.containerPath().Child("env").Index(i) }

func envIndex(env []corev1.EnvVar, name string) int {
	return slices.IndexFunc(env, func(e corev1.EnvVar) bool { return e.Name == name })
}

func containerIndex(containers []corev1.Container, name string) int {
	return slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })
}

func groupNames(spec *rayv1.RayClusterSpec, path *field.Path) (errs errorList) {
	first := map[string]int{}
	for i := range spec.WorkerGroupSpecs {
		name := spec.WorkerGroupSpecs[i].GroupName
		at := path.Child("workerGroupSpecs").Index(i).Child("groupName")
		earlier, taken := first[name]
		switch {
		case name == "":
			errs.require(at, "give the group a name")
		case name == rayv1.HeadGroupName:
			errs.invalid(at, name, "is the name of the head's group; choose another")
		case len(validation.IsValidLabelValue(name)) > 0:
			errs.invalid(at, name, "becomes a Pod label, so it must "+labelValueRule)
		case taken:
			errs.invalidf(at, name, "is also the name of workerGroupSpecs[%d]; give each group its own name", earlier)
		default:
			first[name] = i
		}
	}
	return errs
}

func (g group) replicaErrors() errorList {
	if g.worker == nil {
		return nil
	}
	var errs errorList
	low, high := ptr.Deref(g.worker.MinReplicas, 0), ptr.Deref(g.worker.MaxReplicas, rayspec.MaxReplicas(g.worker))
	if low < 0 {
		errs.invalid(g.path.Child("minReplicas"), low, "must be 0 or more")
	}
	if high < 0 {
		errs.invalid(g.path.Child("maxReplicas"), high, "must be 0 or more")
	} else if low > high {
		errs.invalidf(g.path.Child("minReplicas"), low, "is above maxReplicas (%d); lower it or raise maxReplicas", high)
	}
	return errs
}

func (g group) templateErrors() errorList {
	path := g.path.Child("template")
	errs := slices.Concat(
		labelErrors(g.Labels, g.path.Child("labels")),
		labelErrors(g.Template.Labels, path.Child("metadata", "labels")),
		annotationErrors(g.Template.Annotations, path.Child("metadata", "annotations")),
	)
	pod := &g.Template.Spec
	path = path.Child("spec")
	if len(pod.Containers) == 0 {
		errs.require(path.Child("containers"), "add a container with a Ray image; Ray runs in the first one")
	}
	for i := range pod.Containers {
		errs.add(requirementErrors(&pod.Containers[i].Resources, path.Child("containers").Index(i)))
	}
	for i := range pod.InitContainers {
		errs.add(requirementErrors(&pod.InitContainers[i].Resources, path.Child("initContainers").Index(i)))
	}
	if pod.Resources != nil {
		errs.add(requirementErrors(pod.Resources, path))
	}
	return append(errs, quantityErrors(pod.Overhead, path.Child("overhead"))...)
}

func requirementErrors(r *corev1.ResourceRequirements, owner *field.Path) errorList {
	return append(quantityErrors(r.Limits, owner.Child("resources", "limits")),
		quantityErrors(r.Requests, owner.Child("resources", "requests"))...)
}

func quantityErrors(list corev1.ResourceList, path *field.Path) (errs errorList) {
	for _, name := range keys(list) {
		if err := startcmd.CheckQuantity(list[name]); err != nil {
			errs.invalid(path.Child(string(name)), omitted, err.Error())
		}
	}
	return errs
}

func (g group) resourceErrors() (errs errorList) {
	for _, name := range keys(g.Resources) {
		path := g.path.Child("resources", name)
		if _, err := startcmd.ParseQuantity(g.Resources[name]); err != nil {
			errs.invalid(path, g.Resources[name], err.Error())
		}
		if name == "object_store_memory" {
			errs.forbid(path, "Ray refuses it as a custom resource; set rayStartParams.object-store-memory")
		}
	}
	for _, name := range []string{"memory", "num-cpus", "num-gpus", "resources"} {
		if _, set := g.Params[name]; set && len(g.Resources) > 0 {
			errs.forbid(g.path.Child("rayStartParams", name),
				"cannot be combined with the group's resources field; move the amount there")
		}
	}
	return errs
}

func labelErrors(labels map[string]string, path *field.Path) errorList {
	errs := keyErrors(labels, path)
	for _, key := range keys(labels) {
		if len(validation.IsValidLabelValue(labels[key])) > 0 {
			errs.invalid(path.Child(redact.Key(key)), labels[key], "a label's value must "+labelValueRule)
		}
	}
	return errs
}

// annotationErrors allows upper case in a key's prefix, as Kubernetes does.
func annotationErrors(annotations map[string]string, path *field.Path) errorList {
	lowered := map[string]string{}
	for key := range annotations {
		lowered[strings.ToLower(key)] = ""
	}
	return keyErrors(lowered, path)
}

func keyErrors(entries map[string]string, path *field.Path) (errs errorList) {
	for _, key := range keys(entries) {
		if len(validation.IsQualifiedName(key)) > 0 {
			errs.invalid(path, redact.Key(key), "after an optional prefix such as example.com/, a key must "+labelValueRule)
		}
	}
	return errs
}
