package raypod

import (
	"maps"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// maxModels bounds a Sharer's memory. The Pods of a group mostly arrive together, so few are enough.
const maxModels = 256

// Sharer has the trimmed Pods of a group use one copy of what they have in common, which is a third of each.
// The zero value is ready for use.
type Sharer struct {
	mu     sync.Mutex
	models map[groupID]*corev1.Pod
}

type groupID struct {
	owner types.UID
	group string
}

// Trim is like the function Trim.
func (s *Sharer) Trim(whole *corev1.Pod) *corev1.Pod {
	pod := Trim(whole)
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || IsHead(pod) {
		return pod
	}
	id := groupID{owner.UID, pod.Labels[rayv1.LabelGroup]}
	s.mu.Lock()
	defer s.mu.Unlock()
	if model := s.models[id]; model != nil {
		shareWith(pod, model)
	} else if s.models == nil || len(s.models) >= maxModels {
		s.models = map[groupID]*corev1.Pod{}
	}
	s.models[id] = pod
	return pod
}

func shareWith(pod, model *corev1.Pod) {
	share(&pod.Annotations, model.Annotations)
	share(&pod.OwnerReferences, model.OwnerReferences)
	share(&pod.Spec.Containers, model.Spec.Containers)
	share(&pod.Spec.InitContainers, model.Spec.InitContainers)
	// The labels differ in the replica's index, so only their texts are shared. Storing an equal key replaces it too.
	pod.Labels = maps.Clone(pod.Labels)
	for key, value := range model.Labels {
		if own, has := pod.Labels[key]; has && own == value {
			pod.Labels[key] = value
		}
	}
}

func share[T any](own *T, other T) {
	if reflect.DeepEqual(*own, other) {
		*own = other
	}
}
