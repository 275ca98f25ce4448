// Package raypod answers questions about the Pods of a RayCluster, as the operator's cache holds them.
package raypod

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// IsHead reports whether the Pod is a head.
func IsHead(pod *corev1.Pod) bool { return pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeHead }

// Group names the Pod's worker group, or is rayv1.HeadGroupName.
func Group(pod *corev1.Pod) string {
	if IsHead(pod) {
		return rayv1.HeadGroupName
	}
	return pod.Labels[rayv1.LabelGroup]
}

// Reserved reports whether the Pod is only a name, whose create is not known to have succeeded.
// Such a Pod has labels and an owner, but no UID, spec or status.
func Reserved(pod *corev1.Pod) bool { return pod.UID == "" }

// Terminating reports whether the Pod has been deleted.
func Terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

// Groups holds one cluster's Pods by group, each sorted by name. The Pods are shared with the cache,
// and must not be changed.
type Groups map[string][]*corev1.Pod

// Heads returns the heads, reserved and terminating ones included.
func (g Groups) Heads() []*corev1.Pod { return g[rayv1.HeadGroupName] }

// Head returns the one head that exists, or nil if there is none or there are several.
func (g Groups) Head() *corev1.Pod {
	if heads := g.Heads(); len(heads) == 1 && !Reserved(heads[0]) {
		return heads[0]
	}
	return nil
}

// All yields every Pod, in the order of the groups' names.
func (g Groups) All() iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		for _, group := range slices.Sorted(maps.Keys(g)) {
			for _, pod := range g[group] {
				if !yield(pod) {
					return
				}
			}
		}
	}
}

// Find returns the first Pod that passes the test, or nil.
func (g Groups) Find(test func(*corev1.Pod) bool) *corev1.Pod {
	for pod := range g.All() {
		if test(pod) {
			return pod
		}
	}
	return nil
}

// Filter returns the Pods that pass the test.
func (g Groups) Filter(test func(*corev1.Pod) bool) (found []*corev1.Pod) {
	for pod := range g.All() {
		if test(pod) {
			found = append(found, pod)
		}
	}
	return found
}
