// Package live keeps a row for each Ray object up to date, with one watch for any number of readers. It knows nothing of
// rights: whoever shows a row checks first that its reader may list that kind in that namespace.
package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The kinds that an Index holds.
const (
	KindCluster  = "RayCluster"
	KindJob      = "RayJob"
	KindService  = "RayService"
	KindSchedule = "RayCronJob"

	kindNamespace = "Namespace"
)

// Kinds lists them.
var Kinds = []string{KindCluster, KindJob, KindSchedule, KindService}

// settleTime is how long changes gather before readers are told, so that a burst costs them one look.
const settleTime = 100 * time.Millisecond

// ErrUnwatched is in the error for a namespace that the Index has been told to leave alone.
var ErrUnwatched = errors.New("this server does not watch the namespace")

// Index is safe for concurrent use.
type Index struct {
	client client.WithWatch
	// only lists the namespaces that may be watched, unless it is empty.
	only []string
	// start runs a function until the index ends.
	start func(func(context.Context))

	mu      sync.Mutex
	sources map[scope]*source
	past    *source
	// snapshots holds what readers see of each kind. A change drops it after settleTime, and stale until then.
	snapshots map[string]*Snapshot
	stale     map[string]bool
	serial    uint64
	changed   chan struct{}
	trends    map[types.UID]*Trend
}

// scope is the objects of one kind in one namespace, or with "" in all.
type scope struct{ kind, namespace string }

// NewIndex starts to watch the namespaces, or with none all, until ctx ends. The client must have apiclient's kinds.
func NewIndex(ctx context.Context, c client.WithWatch, namespaces []string) *Index {
	x := emptyIndex(func(run func(context.Context)) { go run(ctx) })
	x.client, x.only = c, namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
		x.source(scope{kind: kindNamespace})
	}
	for _, kind := range Kinds {
		for _, namespace := range namespaces {
			x.source(scope{kind, namespace})
		}
	}
	return x
}

func emptyIndex(start func(func(context.Context))) *Index {
	return &Index{
		start: start, sources: map[scope]*source{}, snapshots: map[string]*Snapshot{}, stale: map[string]bool{},
		changed: make(chan struct{}), trends: map[types.UID]*Trend{},
	}
}

// source returns the watch of a scope, which it starts if there is none.
func (x *Index) source(of scope) *source {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.sources[of] == nil {
		s := newSource(x, of)
		x.sources[of] = s
		x.start(s.watch)
	}
	return x.sources[of]
}

// Cover returns once the index has the objects of a kind in a namespace, or with "" in all that it may watch.
// An account that may not watch all namespaces gets a watch of each that is asked for.
func (x *Index) Cover(ctx context.Context, kind, namespace string) error {
	switch {
	case len(x.only) == 0:
		err := x.source(scope{kind: kind}).await(ctx)
		if namespace == "" || !apierrors.IsForbidden(err) {
			return err
		}
	case namespace == "":
		var errs []error
		for _, each := range x.only {
			errs = append(errs, x.Cover(ctx, kind, each))
		}
		return errors.Join(errs...)
	case !slices.Contains(x.only, namespace):
		return fmt.Errorf("%w %s: add it to the Helm value watchNamespace", ErrUnwatched, namespace)
	}
	return x.source(scope{kind, namespace}).await(ctx)
}

// Namespaces returns those that the index knows of, in order.
func (x *Index) Namespaces(ctx context.Context) []string {
	if len(x.only) > 0 {
		return slices.Sorted(slices.Values(x.only))
	}
	_ = x.Cover(ctx, kindNamespace, "") // Without the right to list them, those with objects are known.
	names := map[string]bool{}
	for _, row := range x.Snapshot(kindNamespace).rows {
		names[row.Name] = true
	}
	for _, kind := range Kinds {
		for _, name := range x.Snapshot(kind).Namespaces {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Outage returns the reason that the rows are no longer kept up to date, or nil.
func (x *Index) Outage() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, s := range x.sources {
		if s.rows != nil && s.failure != nil {
			return s.failure
		}
	}
	return nil
}

// Changed returns a channel that is closed at the next change. Take it before reading what it is about.
func (x *Index) Changed() <-chan struct{} {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.changed
}

// touch notes a change of a kind. The caller holds the lock.
func (x *Index) touch(kind string) {
	if len(x.stale) == 0 {
		time.AfterFunc(settleTime, x.publish)
	}
	x.stale[kind] = true
}

func (x *Index) publish() {
	x.mu.Lock()
	defer x.mu.Unlock()
	maps.DeleteFunc(x.snapshots, func(kind string, _ *Snapshot) bool { return x.stale[kind] })
	clear(x.stale)
	close(x.changed)
	x.changed = make(chan struct{})
}

// Snapshot returns the rows of a kind. Those of jobs include the ones that only the history knows.
func (x *Index) Snapshot(kind string) *Snapshot {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.snapshots[kind] != nil {
		return x.snapshots[kind]
	}
	rows := map[types.UID]*Row{}
	for of, s := range x.sources {
		if of.kind == kind {
			for _, row := range s.rows {
				rows[row.UID] = row
			}
		}
	}
	if kind == KindJob && x.past != nil {
		for _, row := range x.past.rows {
			if rows[row.UID] == nil {
				rows[row.UID] = row
			}
		}
	}
	x.serial++
	x.snapshots[kind] = newSnapshot(slices.AppendSeq(make([]*Row, 0, len(rows)), maps.Values(rows)), x.serial)
	return x.snapshots[kind]
}

// Version returns a text that changes whenever an object does.
func (x *Index) Version(kind, namespace, name string) string {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, s := range []*source{x.sources[scope{kind: kind}], x.sources[scope{kind, namespace}]} {
		if s != nil && s.rows[key{namespace, name}] != nil {
			return s.rows[key{namespace, name}].version
		}
	}
	return ""
}
