package cache

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// refusalTTL is how long reads are answered with a refusal before the API server is asked again.
	refusalTTL   = 200 * time.Millisecond
	slowestRetry = time.Minute
	// pageSize bounds the objects that are in memory before they are trimmed.
	pageSize = 200
)

// watch holds one kind in one namespace, or in all.
type watch struct {
	watchID
	server   client.WithWatch
	selector labels.Selector
	trim     toolscache.TransformFunc
	informer toolscache.SharedIndexInformer
	// delivered is done once the subscribers have had an event for every object in the first list.
	delivered toolscache.DoneChecker
	// eager means that a controller subscribes to the kind, so a refusal is retried on a timer. Any other
	// watch is retried only when it is read.
	eager    bool
	retryNow chan struct{}
	// announceGap is called for each list but the first, once the API server has fixed its content.
	announceGap func(namespace string)
	everListed  atomic.Bool

	changing sync.Mutex
	state    atomic.Pointer[state]
}

// state is what readers know of a watch. It is replaced, never changed in place.
type state struct {
	synced bool
	err    error
	at     time.Time
	// replaced is closed when there is a newer state.
	replaced chan struct{}
}

func (s *Set) newWatch(id watchID) (*watch, error) {
	selector, transform, err := s.policy(id.kind)
	if err != nil {
		return nil, err
	}
	like := blank(s.server.Scheme(), id.kind, &unstructured.Unstructured{}).(client.Object)
	w := &watch{
		watchID: id, server: s.server, selector: selector, trim: transform,
		retryNow: make(chan struct{}, 1), announceGap: s.announceGap,
	}
	w.state.Store(&state{replaced: make(chan struct{})})
	source := &toolscache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.follow}
	w.informer = toolscache.NewSharedIndexInformer(source, like, 0, indexers)
	if err := w.informer.SetTransform(transform); err != nil {
		return nil, err
	}
	var subscribers fanOut
	subscribers, w.eager = s.subscribers(like)
	registration, err := w.informer.AddEventHandler(subscribers)
	if err != nil {
		return nil, err
	}
	w.delivered = registration.HasSyncedChecker()
	return w, nil
}

// blank returns an empty object or list: typed if the scheme has the kind, else untyped.
func blank(scheme *runtime.Scheme, kind schema.GroupVersionKind, untyped runtime.Object) runtime.Object {
	if object, err := scheme.New(kind); err == nil {
		return object
	}
	untyped.GetObjectKind().SetGroupVersionKind(kind)
	return untyped
}

func (w *watch) blankList() client.ObjectList {
	kind := w.kind.GroupVersion().WithKind(w.kind.Kind + "List")
	return blank(w.server.Scheme(), kind, &unstructured.UnstructuredList{}).(client.ObjectList)
}

func (w *watch) run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { w.informer.RunWithContext(ctx) })
	select {
	case <-w.delivered.Done():
		w.change(func(s *state) { s.synced = true })
	case <-ctx.Done():
	}
	running.Wait()
}

func (w *watch) options(raw *metav1.ListOptions) *client.ListOptions {
	return &client.ListOptions{Namespace: w.namespace, LabelSelector: w.selector, Limit: raw.Limit, Continue: raw.Continue, Raw: raw}
}

// list returns every object, never a page. After an expired page the informer lists again, and would take
// that reply for the whole list, whatever its limit.
func (w *watch) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	pages := pager.New(w.page)
	pages.PageSize, pages.FullListIfExpired = pageSize, false
	list, _, err := pages.List(ctx, metav1.ListOptions{})
	if apierrors.IsResourceExpired(err) {
		// An unlimited list cannot expire, but holds every object untrimmed. It is the last resort.
		pages.FullListIfExpired = true
		list, _, err = pages.List(ctx, metav1.ListOptions{})
	}
	switch {
	case err == nil:
		w.listed()
	case !w.state.Load().synced:
		w.report(err) // Readers must not wait for a first list that keeps failing.
	}
	return list, err
}

// page fetches one page and trims its objects at once, where the informer would wait for all pages. The
// request names no resource version: given the informer's "0", the API server may answer from the past, and
// ignore the limit.
func (w *watch) page(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
	list := w.blankList()
	err := w.retryWhileRefused(ctx, func() error { return w.server.List(ctx, list, w.options(&raw)) })
	if err != nil {
		return nil, err
	}
	page := &metainternalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: list.GetResourceVersion(), Continue: list.GetContinue()}}
	return page, meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
		trimmed, err := w.trim(item)
		if err == nil {
			page.Items = append(page.Items, trimmed.(runtime.Object))
		}
		return err
	})
}

func (w *watch) listed() {
	if w.everListed.Swap(true) {
		w.announceGap(w.namespace)
	}
}

// follow opens the stream of events for the informer.
func (w *watch) follow(ctx context.Context, raw metav1.ListOptions) (events apiwatch.Interface, err error) {
	open := func() error {
		events, err = w.server.Watch(ctx, w.blankList(), w.options(&raw))
		return err
	}
	if raw.SendInitialEvents == nil {
		err = w.retryWhileRefused(ctx, open)
	} else if open() == nil { // When this form fails, the informer lists instead.
		w.report(nil)
		w.listed()
	}
	return events, err
}

// retryWhileRefused repeats a request for as long as it is refused. The informer could do so itself, but its
// back-off cannot be cut short when a reader needs the kind.
func (w *watch) retryWhileRefused(ctx context.Context, request func() error) error {
	for pause := refusalTTL; ; pause = min(2*pause, slowestRetry) {
		err := request()
		if apierrors.IsNotFound(err) { // The CRD was deleted. No reader may take that for a missing object.
			err = &meta.NoKindMatchError{GroupKind: w.kind.GroupKind(), SearchedVersions: []string{w.kind.Version}}
		}
		w.reportUnlessTransient(err)
		if !refusal(err) {
			return err
		}
		var due <-chan time.Time
		if w.eager {
			due = time.After(pause)
		}
		select {
		case <-due:
		case <-w.retryNow:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// refusal reports whether an error lasts until somebody grants a permission or installs a CRD.
func refusal(err error) bool { return apierrors.IsForbidden(err) || meta.IsNoMatchError(err) }

// reportUnlessTransient records a request's result, except that readers of a healthy watch are not shown a
// passing failure.
func (w *watch) reportUnlessTransient(err error) {
	if err == nil || refusal(err) || w.state.Load().err != nil {
		w.report(err)
	}
}

func (w *watch) report(err error) {
	w.change(func(s *state) { s.err, s.at = err, time.Now() })
}

func (w *watch) change(edit func(*state)) {
	w.changing.Lock()
	defer w.changing.Unlock()
	old := w.state.Load()
	next := *old
	next.replaced = make(chan struct{})
	edit(&next)
	w.state.Store(&next)
	close(old.replaced)
}

func (w *watch) retry() {
	select {
	case w.retryNow <- struct{}{}:
	default:
	}
}

// wait returns once the watch has caught up, or is known to be unable to.
func (w *watch) wait(ctx context.Context) error {
	for asked := false; ; {
		state := w.state.Load()
		switch {
		case state.err == nil && state.synced:
			return nil
		case state.err == nil:
		case asked || !refusal(state.err) || time.Since(state.at) < refusalTTL:
			return state.err
		default:
			asked = true
			w.retry()
		}
		select {
		case <-state.replaced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
