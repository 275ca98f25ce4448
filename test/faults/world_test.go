package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// world is one seed's namespace, with two replicas of the operator and stand-ins for all else.
type world struct {
	t         *testing.T
	plane     *plane
	seed      uint64
	namespace string
	// user has every permission, and works in the namespace.
	user     client.Client
	clock    shiftedClock
	wire     wire
	replicas replicas
	// changed wakes the stand-ins, and changes counts what was stored.
	changed chan struct{}
	changes atomic.Int64

	mu sync.Mutex
	// objects is the namespace as of the last change, by key in etcd. Its values are never edited.
	objects map[string]client.Object
	ledger  ledger
	heads   []*head
	live    liveState

	traceMu sync.Mutex
	began   time.Time
	actions []string
	trace   []string
}

// shiftedClock is the time of schedules. It runs at the real pace, from a noon.
type shiftedClock struct {
	clock.RealClock
	shift atomic.Int64
}

func (c *shiftedClock) Now() time.Time { return time.Now().Add(time.Duration(c.shift.Load())) }

const day = 24 * time.Hour

func newWorld(t *testing.T, p *plane, seed uint64) *world {
	w := &world{
		t: t, plane: p, seed: seed, namespace: fmt.Sprint("seed-", seed), began: time.Now(),
		changed: make(chan struct{}, 1), objects: map[string]client.Object{}, ledger: newLedger(),
	}
	w.wire.lagging, w.wire.expired = map[string]chan struct{}{}, map[string]bool{}
	w.user = client.NewNamespacedClient(p.admin, w.namespace)
	w.clock.shift.Store(int64(time.Until(time.Now().Truncate(day).Add(day + day/2))))
	must(t, p.admin.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}))
	worlds.Store(w.namespace, w)
	for _, role := range p.ownRoles {
		role = role.DeepCopy()
		role.SetNamespace(w.namespace)
		role.SetLabels(map[string]string{labelForeign: "true"})
		must(t, w.user.Create(t.Context(), role))
	}
	for _, manifest := range foreigners {
		must(t, w.user.Create(t.Context(), parse(t, manifest)))
	}
	var standIns sync.WaitGroup
	standIns.Go(w.runStandIns)
	w.startReplicas()
	t.Cleanup(func() {
		w.replicas.stop()
		standIns.Wait()
		worlds.Delete(w.namespace)
		if t.Failed() {
			w.describe()
		}
	})
	return w
}

// change takes the next step of history. A nil object was deleted.
func (w *world) change(key string, object client.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	old := w.objects[key]
	w.objects[key] = object
	if object == nil {
		delete(w.objects, key)
	}
	w.note("    %s: %s", strings.Replace(key, w.namespace+"/", "", 1), summary(object))
	w.checkInvariants(old, object)
	w.changes.Add(1)
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// catchUp waits until history has been followed up to now.
func (w *world) catchUp() {
	mark := &corev1.ConfigMap{}
	eventually(w.t, "marking history", func() error {
		mark.ObjectMeta = metav1.ObjectMeta{GenerateName: "mark-", Labels: map[string]string{labelForeign: "true"}}
		return w.user.Create(w.t.Context(), mark)
	})
	w.await("following history", func() error {
		if w.objects["configmaps/"+w.namespace+"/"+mark.Name] == nil {
			return fmt.Errorf("%s has not shown", mark.Name)
		}
		return nil
	})
}

// await is eventually under the lock.
func (w *world) await(what string, check func() error) {
	w.t.Helper()
	eventually(w.t, what, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		return check()
	})
}

// all returns the objects of one type that are not foreign, by name. Like the next three, it needs the lock.
func all[T client.Object](w *world) (list []T) {
	for _, key := range slices.Sorted(maps.Keys(w.objects)) {
		if object, is := w.objects[key].(T); is && !foreign(object) {
			list = append(list, object)
		}
	}
	return list
}

func children[T client.Object](w *world, owner types.UID) []T {
	return slices.DeleteFunc(all[T](w), func(child T) bool { return ownerOf(child) != owner })
}

func (w *world) find(uid types.UID) client.Object {
	for _, object := range w.objects {
		if object.GetUID() == uid {
			return object
		}
	}
	return nil
}

func (w *world) orphan(object client.Object) bool {
	return ownerOf(object) != "" && w.find(ownerOf(object)) == nil
}

func ownerOf(object client.Object) types.UID {
	if owner := metav1.GetControllerOf(object); owner != nil {
		return owner.UID
	}
	return ""
}

func (w *world) note(format string, args ...any) {
	w.traceMu.Lock()
	defer w.traceMu.Unlock()
	w.trace = append(w.trace, fmt.Sprintf("%7.2f ", time.Since(w.began).Seconds())+fmt.Sprintf(format, args...))
}

// describe prints what is needed to understand a failure.
func (w *world) describe() {
	w.traceMu.Lock()
	defer w.traceMu.Unlock()
	again := fmt.Sprint("make test-faults SEEDS=", w.seed)
	if testing.Short() {
		again = fmt.Sprint("bin/lab sandbox -- go test -short ./test/faults -args -seeds ", w.seed)
	}
	w.t.Logf("seed %d failed. To run it again: %s\nIts actions:\n%s\nAll that happened:\n%s",
		w.seed, again, strings.Join(w.actions, "\n"), strings.Join(w.trace, "\n"))
}
