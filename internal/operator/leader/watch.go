package leader

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

const (
	byLeaseName = "metadata.name=" + rbac.LeaseName
	// clockSkew is how far behind ours a rival's clock may be.
	clockSkew = time.Minute
)

// observedLease is one version of a Lease. It runs out by our clock, since the holder's may differ.
type observedLease struct {
	*coordinationv1.Lease
	observedAt time.Time
	// first is set if no other version was seen before.
	first bool
}

func (l observedLease) duration() time.Duration {
	return time.Duration(ptr.Deref(l.Spec.LeaseDurationSeconds, 0)) * time.Second
}

func (l observedLease) remaining() time.Duration { return l.duration() - time.Since(l.observedAt) }

// abandoned reports whether the Lease had long run out when it was first seen. Without this, an
// uninstalled operator's Lease would delay every start.
func (l observedLease) abandoned() bool {
	renewed := l.Spec.RenewTime
	return l.first && renewed != nil && l.observedAt.Sub(renewed.Time) > l.duration()+clockSkew
}

// leaseWatch follows the Leases named rbac.LeaseName.
type leaseWatch struct {
	client kubernetes.Interface
	// changed holds a value if the list may have changed since the last receive.
	changed chan struct{}

	mu          sync.Mutex
	byNamespace map[string]observedLease
}

func newLeaseWatch(client kubernetes.Interface) *leaseWatch {
	return &leaseWatch{client: client, changed: make(chan struct{}, 1), byNamespace: map[string]observedLease{}}
}

// start watches a namespace, or all for "". It returns once it has seen what is there, or has been
// forbidden to; then it tries again from time to time.
func (w *leaseWatch) start(ctx context.Context, running *sync.WaitGroup, namespace string) {
	source := cache.NewFilteredListWatchFromClient(w.client.CoordinationV1().RESTClient(), "leases", namespace,
		func(options *metav1.ListOptions) { options.FieldSelector = byLeaseName })
	informer := cache.NewSharedInformer(source, &coordinationv1.Lease{}, 0)
	var forbidden atomic.Bool
	// Neither call can fail before the informer runs.
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		repeated := apierrors.IsForbidden(err) && forbidden.Swap(true)
		if ctx.Err() == nil && !repeated {
			log.FromContext(ctx).Error(err, "cannot watch the Leases of Ray operators", "namespace", namespace)
		}
	})
	handler, _ := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { w.store(object.(*coordinationv1.Lease)) },
		UpdateFunc: func(_, object any) { w.store(object.(*coordinationv1.Lease)) },
		DeleteFunc: func(object any) {
			if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
				w.forget(name.Namespace)
			}
		},
	})
	running.Go(func() { informer.RunWithContext(ctx) })
	_ = wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return handler.HasSynced() || forbidden.Load(), nil
	})
}

// list is sorted by namespace.
func (w *leaseWatch) list() []observedLease {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.byNamespace), func(a, b observedLease) int { return strings.Compare(a.Namespace, b.Namespace) })
}

func (w *leaseWatch) store(lease *coordinationv1.Lease) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last, known := w.byNamespace[lease.Namespace]
	if !known || last.ResourceVersion != lease.ResourceVersion {
		w.byNamespace[lease.Namespace] = observedLease{Lease: lease, observedAt: time.Now(), first: !known}
		w.notify()
	}
}

func (w *leaseWatch) forget(namespace string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byNamespace, namespace)
	w.notify()
}

func (w *leaseWatch) notify() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}
