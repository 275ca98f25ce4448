package rayservice

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// placement names what a service has put into one Pod template of its cluster, in the five fields
// that a queue such as Kueue writes too. Whatever else is in those fields is not ours to remove.
type placement struct {
	Labels       []string `json:"labels,omitempty"`
	Annotations  []string `json:"annotations,omitempty"`
	NodeSelector []string `json:"nodeSelector,omitempty"`
	// Tolerations holds digests.
	Tolerations []string `json:"tolerations,omitempty"`
	Gates       []string `json:"gates,omitempty"`
}

// headKey stands for the head among the names of groups, none of which is empty.
const headKey = ""

// templatesOf returns the spec's own Pod templates, by group.
func templatesOf(spec *rayv1.RayClusterSpec) map[string]*corev1.PodTemplateSpec {
	templates := map[string]*corev1.PodTemplateSpec{headKey: &spec.HeadGroupSpec.Template}
	for i := range spec.WorkerGroupSpecs {
		templates[spec.WorkerGroupSpecs[i].GroupName] = &spec.WorkerGroupSpecs[i].Template
	}
	return templates
}

// placementsOf leaves out the groups that have none.
func placementsOf(spec *rayv1.RayClusterSpec) map[string]placement {
	placements := map[string]placement{}
	for group, template := range templatesOf(spec) {
		p := placement{
			Labels:       slices.Sorted(maps.Keys(template.Labels)),
			Annotations:  slices.Sorted(maps.Keys(template.Annotations)),
			NodeSelector: slices.Sorted(maps.Keys(template.Spec.NodeSelector)),
		}
		for _, toleration := range template.Spec.Tolerations {
			p.Tolerations = append(p.Tolerations, tolerationKey(toleration))
		}
		for _, gate := range template.Spec.SchedulingGates {
			p.Gates = append(p.Gates, gateKey(gate))
		}
		if len(p.Labels)+len(p.Annotations)+len(p.NodeSelector)+len(p.Tolerations)+len(p.Gates) > 0 {
			placements[group] = p
		}
	}
	return placements
}

func tolerationKey(toleration corev1.Toleration) string { return digest([]byte(encode(toleration))) }

func gateKey(gate corev1.PodSchedulingGate) string { return gate.Name }

// copyPlacement replaces the entries that old names with those of want. Labels, annotations
// and node selectors must match the Pods that run, so they change only if every Pod is replaced.
func copyPlacement(have, want *rayv1.RayClusterSpec, old map[string]placement, replacesPods bool) {
	wanted := templatesOf(want)
	for group, to := range templatesOf(have) {
		from, ours := wanted[group], old[group]
		if from == nil {
			continue
		}
		to.Spec.Tolerations = replaceItems(to.Spec.Tolerations, ours.Tolerations, from.Spec.Tolerations, tolerationKey)
		to.Spec.SchedulingGates = replaceItems(to.Spec.SchedulingGates, ours.Gates, from.Spec.SchedulingGates, gateKey)
		if replacesPods {
			to.Labels = replaceKeys(to.Labels, ours.Labels, from.Labels)
			to.Annotations = replaceKeys(to.Annotations, ours.Annotations, from.Annotations)
			to.Spec.NodeSelector = replaceKeys(to.Spec.NodeSelector, ours.NodeSelector, from.Spec.NodeSelector)
		}
	}
}

// replaceItems removes the items whose keys are old, and adds the wanted ones. Those that stay keep their order.
func replaceItems[T any](have []T, old []string, want []T, key func(T) string) []T {
	keysOf := func(items []T) map[string]bool {
		keys := map[string]bool{}
		for _, item := range items {
			keys[key(item)] = true
		}
		return keys
	}
	present, wanted := keysOf(have), keysOf(want)
	kept := slices.DeleteFunc(slices.Clone(have), func(item T) bool {
		return !wanted[key(item)] && slices.Contains(old, key(item))
	})
	added := slices.DeleteFunc(slices.Clone(want), func(item T) bool { return present[key(item)] })
	return append(kept, added...)
}

// replaceKeys is replaceItems for a map. It returns a copy.
func replaceKeys(have map[string]string, old []string, want map[string]string) map[string]string {
	out := map[string]string{}
	maps.Copy(out, have)
	for _, key := range old {
		delete(out, key)
	}
	maps.Copy(out, want)
	return out
}
