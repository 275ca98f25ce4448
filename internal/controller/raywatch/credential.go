package raywatch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	firstReread   = 250 * time.Millisecond
	slowestReread = 30 * time.Second
)

// credential is a value from a Secret, and implements ray.Credential. Secrets are not watched, so it is read
// once, and again only after a failure, with back-off.
type credential[T any] struct {
	read    func(context.Context) (T, error)
	now     func() time.Time
	trusted atomic.Bool
	// used is the time of the last Get, in Unix seconds.
	used atomic.Int64

	mu    sync.Mutex
	value T
	err   error
	pause time.Duration
	next  time.Time
}

func newCredential[T any](read func(context.Context) (T, error)) *credential[T] {
	c := &credential[T]{read: read, now: time.Now}
	c.used.Store(c.now().Unix())
	return c
}

func (c *credential[T]) Get(ctx context.Context) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.now()
	c.used.Store(now.Unix())
	if c.trusted.Load() || now.Before(c.next) {
		return c.value, c.err
	}
	value, err := c.read(ctx)
	if ctx.Err() != nil {
		return value, err // The read was cancelled, so its result is not kept for other callers.
	}
	if now.Sub(c.next) > slowestReread {
		c.pause = 0
	}
	c.pause = min(max(2*c.pause, firstReread), slowestReread)
	c.value, c.err, c.next = value, err, now.Add(c.pause)
	c.trusted.Store(err == nil)
	return value, err
}

func (c *credential[T]) Invalidate() { c.trusted.Store(false) }

// unusedFor reports whether nobody has called Get for that long. It does not wait for a read in progress.
func (c *credential[T]) unusedFor(d time.Duration) bool {
	return c.now().Sub(time.Unix(c.used.Load(), 0)) > d
}
