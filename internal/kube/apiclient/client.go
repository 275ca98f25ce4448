package apiclient

import (
	"context"
	"maps"
	"reflect"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// rememberFor bounds the memory of writes. A cache that lags longer costs a conflict, nothing worse.
const rememberFor = 5 * time.Minute

// Client reads from the cache, and knows when the cache is behind its own writes.
type Client struct {
	client.Client
	// Live reads from the API server.
	Live client.Reader

	mu      sync.Mutex
	written map[objectID]write
	swept   time.Time
	// writing holds, for each object that is being patched, a channel that closes afterwards.
	writing sync.Map
}

type objectID struct {
	typed reflect.Type
	// untyped tells the kinds of unstructured objects apart.
	untyped schema.GroupKind
	key     client.ObjectKey
}

func idOf(object client.Object, key client.ObjectKey) objectID {
	id := objectID{typed: reflect.TypeOf(object), key: key}
	if _, untyped := object.(runtime.Unstructured); untyped {
		id.untyped = object.GetObjectKind().GroupVersionKind().GroupKind()
	}
	return id
}

type write struct {
	version string
	at      time.Time
	// shown is set once the cache has caught up with it.
	shown bool
}

// NewClient wraps a client that reads from a cache.
func NewClient(cached client.Client, live client.Reader) *Client {
	return &Client{Client: cached, Live: live, written: map[objectID]write{}}
}

// Wrote notes that the API server holds this version of the object.
func (c *Client) Wrote(object client.Object) { c.note(object, object.GetResourceVersion()) }

func (c *Client) note(object client.Object, version string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if now.Sub(c.swept) > rememberFor {
		maps.DeleteFunc(c.written, func(_ objectID, w write) bool { return now.Sub(w.at) > rememberFor })
		c.swept = now
	}
	c.written[idOf(object, client.ObjectKeyFromObject(object))] = write{version: version, at: now}
}

// Behind reports whether an object from the cache is older than a write of ours. If so, a watch
// event for it is on its way.
func (c *Client) Behind(object client.Object) bool {
	return c.behind(idOf(object, client.ObjectKeyFromObject(object)), object.GetResourceVersion())
}

func (c *Client) behind(id objectID, cachedVersion string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	last, found := c.written[id]
	if !found || last.shown {
		return false
	}
	last.shown = cachedVersion != "" && !older(cachedVersion, last.version)
	c.written[id] = last
	return !last.shown
}

func older(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}

// Fresh reads into an empty object from the cache, or from the API server when the cache has yet
// to see a write of ours.
func (c *Client) Fresh(ctx context.Context, key client.ObjectKey, object client.Object) error {
	id := idOf(object, key)
	err := c.Get(ctx, key, object)
	if client.IgnoreNotFound(err) != nil || !c.behind(id, object.GetResourceVersion()) {
		return err
	}
	err = c.Live.Get(ctx, key, object)
	if apierrors.IsNotFound(err) {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.written, id)
	}
	return err
}

// Find is Fresh for an object that may lack the label by which the cache selects. Only the API server
// can say that it is absent.
func (c *Client) Find(ctx context.Context, key client.ObjectKey, object client.Object) error {
	err := c.Fresh(ctx, key, object)
	if apierrors.IsNotFound(err) {
		return c.Live.Get(ctx, key, object)
	}
	return err
}

// Save updates an object, and notes the write.
func (c *Client) Save(ctx context.Context, object client.Object) error {
	err := c.Update(ctx, object)
	if err == nil {
		c.Wrote(object)
	}
	return err
}

// Remove deletes this very object, never a successor of the same name. One that is gone is no error.
func (c *Client) Remove(ctx context.Context, object client.Object) error {
	uid := object.GetUID()
	err := c.Delete(ctx, object, client.Preconditions{UID: &uid}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	// Only its words tell the conflict with a successor from one that leaves the object in place.
	if apierrors.IsConflict(err) && strings.Contains(err.Error(), "UID in") {
		return nil
	}
	return client.IgnoreNotFound(noteConflict(ctx, err))
}

// Overtaken reports whether a write failed because the object had changed or gone. A watch event
// follows either, and the pass is repeated after a 409 that none follows, so the caller need not retry.
func Overtaken(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

// IgnoreOvertaken returns nil for such a failure, and any other error as it is.
func IgnoreOvertaken(err error) error {
	if Overtaken(err) {
		return nil
	}
	return err
}
