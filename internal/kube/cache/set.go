// Package cache is the operator's cache. Each kind in each namespace has a watch of its own, which
// starts when it is first needed. One that is refused, or whose CRD is absent, fails only the reads
// that need it, with the API server's own error, and recovers by itself.
package cache

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Policy says which objects of a kind are held, and what is kept of each. The transform
// keeps an object's type or returns a Packed, and may be given its own result.
type Policy func(schema.GroupVersionKind) (labels.Selector, toolscache.TransformFunc, error)

// Set holds the watches. It is a client.Reader, and a manager.Runnable for the leader alone: a new
// leader must begin with lists that hold all of the old leader's writes.
type Set struct {
	server     client.WithWatch
	namespaces []string
	policy     Policy
	// subscriptions are all made before Start.
	subscriptions []*subscription

	mu      sync.RWMutex
	watches map[watchID]*watch
	// launch runs a watch. It is nil unless Start is running.
	launch func(*watch)
	// gapListeners holds the listeners of OnGap.
	gapListeners []func(namespace string)
}

type watchID struct {
	kind      schema.GroupVersionKind
	namespace string
}

// New returns a set for some namespaces; none means all.
func New(server client.WithWatch, namespaces []string, policy Policy) *Set {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces)))
	return &Set{server: server, namespaces: namespaces, policy: policy, watches: map[watchID]*watch{}}
}

// Start runs the watches until ctx ends.
func (s *Set) Start(ctx context.Context) error {
	for _, sub := range s.subscriptions {
		select {
		case <-sub.bound:
		case <-ctx.Done():
			return nil
		}
		if sub.like == nil || sub.lazy {
			continue
		}
		kind, err := s.server.GroupVersionKindFor(sub.like)
		if err != nil {
			return err
		}
		for _, namespace := range s.namespaces {
			if _, err := s.watch(kind, namespace); err != nil {
				return err
			}
		}
	}
	var running sync.WaitGroup
	s.mu.Lock()
	s.launch = func(w *watch) { running.Go(func() { w.run(ctx) }) }
	for _, w := range s.watches {
		s.launch(w)
	}
	s.mu.Unlock()

	<-ctx.Done()
	s.mu.Lock()
	s.launch = nil
	s.mu.Unlock()
	running.Wait()
	return nil
}

// watch returns the watch that covers a kind in a namespace, and starts it if it is new.
func (s *Set) watch(kind schema.GroupVersionKind, namespace string) (*watch, error) {
	id := watchID{kind, namespace}
	if s.namespaces[0] == metav1.NamespaceAll || namespace == noNamespace {
		id.namespace = metav1.NamespaceAll
	} else if !slices.Contains(s.namespaces, namespace) {
		return nil, fmt.Errorf("namespace %q is not watched", namespace)
	}
	s.mu.RLock()
	w := s.watches[id]
	s.mu.RUnlock()
	if w != nil {
		return w, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w = s.watches[id]
	if w != nil {
		return w, nil
	}
	w, err := s.newWatch(id)
	if err != nil {
		return nil, err
	}
	s.watches[id] = w
	if s.launch != nil {
		s.launch(w)
	}
	return w, nil
}

// subscribers returns the subscriptions that get a kind's events, and whether any asked for it by name.
func (s *Set) subscribers(like client.Object) (all []*subscription, named bool) {
	same := func(other client.Object) bool { return reflect.TypeOf(other) == reflect.TypeOf(like) }
	for _, sub := range s.subscriptions {
		if same(sub.like) || (sub.like == nil && !slices.ContainsFunc(sub.except, same)) {
			all = append(all, sub)
			named = named || (sub.like != nil && !sub.lazy)
		}
	}
	return all, named
}

func (s *Set) running() []*watch {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.launch == nil {
		return nil
	}
	return slices.Collect(maps.Values(s.watches))
}

// Retry has every refused watch ask again now.
func (s *Set) Retry() {
	for _, w := range s.running() {
		w.retry()
	}
}

// Lagging returns an error while a watch that a controller subscribes to by kind is refused or has not caught
// up. A kind that is not installed has no objects to miss.
func (s *Set) Lagging() error {
	var errs []error
	for _, w := range s.running() {
		switch state := w.state.Load(); {
		case !w.eager || meta.IsNoMatchError(state.err):
		case state.err != nil:
			errs = append(errs, state.err)
		case !state.synced:
			errs = append(errs, fmt.Errorf("the watch of kind %s has not caught up with the API server", w.kind.Kind))
		}
	}
	return errors.Join(errs...)
}
