package list

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// mirror answers a query's reads from informers, each of which starts at the first read that needs it.
type mirror struct {
	client  client.WithWatch
	sources map[string]*source
	// changed holds a token once any source has changed or failed.
	changed chan struct{}
	// trouble gets the errors after which an informer tries again.
	trouble chan error
	running sync.WaitGroup
}

// source is the objects of one selector.
type source struct {
	store cache.Store
	// failure returns the error that has ended the informer, or nil.
	failure func() error
}

func (m *mirror) read(ctx context.Context, namespace string, want selector) ([]unstructured.Unstructured, error) {
	key := fmt.Sprint(want.kind, "/", want.name, "/", want.labels)
	if m.sources[key] == nil {
		m.sources[key] = m.start(ctx, namespace, want)
	}
	if err := m.sources[key].failure(); err != nil {
		return nil, err
	}
	var items []unstructured.Unstructured
	for _, item := range m.sources[key].store.List() {
		items = append(items, *item.(*unstructured.Unstructured).DeepCopy())
	}
	return items, nil
}

// start returns once the first list has been stored, or has failed.
func (m *mirror) start(ctx context.Context, namespace string, want selector) *source {
	ctx, fail := context.WithCancelCause(ctx)
	notify := func() { offer(m.changed, struct{}{}) }
	asked := &requests{mirror: m, namespace: namespace, want: want, fail: fail}
	calls := &cache.ListWatch{ListWithContextFunc: asked.list, WatchFuncWithContext: asked.watch}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.ToListWatcherWithWatchListSemantics(calls, asked),
		ObjectType:    &unstructured.Unstructured{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { notify() }, UpdateFunc: func(_, _ any) { notify() }, DeleteFunc: func(any) { notify() },
		},
	})
	m.running.Go(func() {
		informer.RunWithContext(ctx)
		notify()
	})
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return &source{store: store, failure: func() error { return context.Cause(ctx) }}
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

// requests lists and watches for an informer, which would otherwise keep every error to itself and try for ever.
type requests struct {
	*mirror
	namespace string
	want      selector
	fail      context.CancelCauseFunc
	listed    atomic.Bool
}

func (r *requests) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	page := r.want.emptyList()
	paging := &client.ListOptions{Raw: &options, Limit: options.Limit, Continue: options.Continue}
	err := r.client.List(ctx, page, paging, r.want.options(r.namespace))
	r.judge(err)
	r.listed.Store(true)
	return page, err
}

func (r *requests) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := r.client.Watch(ctx, r.want.emptyList(), &client.ListOptions{Raw: &options}, r.want.options(r.namespace))
	r.judge(err)
	return events, err
}

// IsWatchListSemanticsUnSupported makes the informer start with a list, whose failure is told apart from a watch's.
func (r *requests) IsWatchListSemanticsUnSupported() bool { return true }

func (r *requests) judge(err error) {
	switch {
	case err == nil, apierrors.IsResourceExpired(err), apierrors.IsGone(err):
	case !r.listed.Load(), apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		r.fail(err)
	default:
		offer(r.trouble, err)
	}
}
