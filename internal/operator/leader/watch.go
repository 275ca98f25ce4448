package leader

import (
	"context"
	"maps"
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

const byLeaseName = "metadata.name=" + rbac.LeaseName

// sighting is one version of a Lease. It runs out by our clock, since the holder's may differ.
type sighting struct {
	lease *coordinationv1.Lease
	at    time.Time
	// first is set if no other version was seen before.
	first bool
}

func (s sighting) holder() string {
	if s.lease == nil {
		return ""
	}
	return ptr.Deref(s.lease.Spec.HolderIdentity, "")
}

func (s sighting) duration() time.Duration {
	return time.Duration(ptr.Deref(s.lease.Spec.LeaseDurationSeconds, 0)) * time.Second
}

func (s sighting) expires() time.Time { return s.at.Add(s.duration()) }

// leaseWatch follows the Leases named rbac.LeaseName.
type leaseWatch struct {
	client kubernetes.Interface
	// seen is keyed by namespace.
	seen changing[map[string]sighting]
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
		if ctx.Err() == nil && (!apierrors.IsForbidden(err) || !forbidden.Swap(true)) {
			log.FromContext(ctx).Error(err, "cannot watch the Leases of Ray operators", "namespace", namespace)
		}
	})
	handler, _ := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { w.note(object.(*coordinationv1.Lease)) },
		UpdateFunc: func(_, object any) { w.note(object.(*coordinationv1.Lease)) },
		DeleteFunc: func(object any) {
			if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
				w.edit(func(seen map[string]sighting) { delete(seen, name.Namespace) })
			}
		},
	})
	running.Go(func() { informer.RunWithContext(ctx) })
	_ = wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return handler.HasSynced() || forbidden.Load(), nil
	})
}

func (w *leaseWatch) note(lease *coordinationv1.Lease) {
	w.edit(func(seen map[string]sighting) {
		if last, known := seen[lease.Namespace]; !known || last.lease.ResourceVersion != lease.ResourceVersion {
			seen[lease.Namespace] = sighting{lease: lease, at: time.Now(), first: !known}
		}
	})
}

func (w *leaseWatch) edit(change func(map[string]sighting)) {
	w.seen.update(func(old map[string]sighting) map[string]sighting {
		seen := map[string]sighting{}
		maps.Copy(seen, old)
		change(seen)
		return seen
	})
}

// changing is a value that others can wait on. They share it, so it is replaced and never edited.
type changing[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{}
}

// get also returns a channel that closes at the next update.
func (c *changing[T]) get() (T, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.value, c.changed
}

func (c *changing[T]) update(next func(T) T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.value = next(c.value)
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// await waits for a value that passes, and returns false if ctx ends first.
func (c *changing[T]) await(ctx context.Context, passes func(T) bool) bool {
	for ctx.Err() == nil {
		value, changed := c.get()
		if passes(value) {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}
