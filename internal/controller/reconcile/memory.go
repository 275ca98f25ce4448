package reconcile

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// memory is what is kept about one object between its passes. It only spares requests: losing it is safe.
type memory struct {
	uid        types.UID
	generation int64
	retries    retries
	// deleted holds the children that were deleted, which the cache may still show.
	deleted map[types.UID]bool
	// written is the last status stored, for the kinds whose status KubeRay's CRDs prune.
	written any
	// announced is the missing permissions that the object's last event named.
	announced diagnose.Finding
	// state is the controller's own.
	state any
}

// State returns what the controller keeps about the pass's object. It is made in the first pass,
// and dropped when the object is released or replaced by another of its name.
func State[T any](p *Pass, create func() *T) *T {
	if p.memory.state == nil {
		p.memory.state = create()
	}
	return p.memory.state.(*T)
}

// memories holds a memory for each object. Only that object's pass touches it.
type memories struct{ byKey sync.Map }

// of returns the object's memory. After an edit, its blocked steps are tried again at once.
func (m *memories) of(object client.Object) *memory {
	key := client.ObjectKeyFromObject(object)
	entry, _ := m.byKey.Load(key)
	kept, _ := entry.(*memory)
	if kept == nil || kept.uid != object.GetUID() {
		kept = &memory{uid: object.GetUID(), deleted: map[types.UID]bool{}}
		m.byKey.Store(key, kept)
	}
	if kept.generation != object.GetGeneration() {
		kept.generation = object.GetGeneration()
		kept.retries.reset()
	}
	return kept
}

func (m *memories) forget(key client.ObjectKey) { m.byKey.Delete(key) }
