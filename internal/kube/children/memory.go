package children

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Memory spares an owner's reconciles some requests. Losing it is safe.
type Memory struct {
	Retries Retries
	// Removed holds what was deleted, which the cache may still show.
	Removed map[types.UID]bool
	// Written is the last status stored, with the fields that KubeRay's CRD prunes.
	Written any

	uid        types.UID
	generation int64
}

// Memories holds a Memory for each owner, which only that owner's reconcile touches.
type Memories struct{ byKey sync.Map }

// Of returns the owner's memory. An edit of the owner earns its blocked steps an immediate retry.
func (m *Memories) Of(owner client.Object) *Memory {
	entry, _ := m.byKey.LoadOrStore(client.ObjectKeyFromObject(owner), &Memory{})
	memory := entry.(*Memory)
	if memory.uid != owner.GetUID() {
		*memory = Memory{uid: owner.GetUID(), Removed: map[types.UID]bool{}}
	}
	if memory.generation != owner.GetGeneration() {
		memory.generation = owner.GetGeneration()
		memory.Retries.Hurry()
	}
	return memory
}

// Forget drops the memory of an owner that is gone.
func (m *Memories) Forget(key types.NamespacedName) { m.byKey.Delete(key) }

// Has reports whether this process has reconciled an owner of that name.
func (m *Memories) Has(key types.NamespacedName) bool {
	_, found := m.byKey.Load(key)
	return found
}
