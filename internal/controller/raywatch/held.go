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

// held is a value from a Secret. Secrets are not watched, so it is read once, and again only after
// a failure, with back-off. It implements ray.Credential.
type held[T any] struct {
	read    func(context.Context) (T, error)
	now     func() time.Time
	trusted atomic.Bool
	// used is in Unix seconds.
	used atomic.Int64

	mu    sync.Mutex
	value T
	err   error
	pause time.Duration
	next  time.Time
}

func hold[T any](read func(context.Context) (T, error)) *held[T] {
	h := &held[T]{read: read, now: time.Now}
	h.used.Store(h.now().Unix())
	return h
}

func (h *held[T]) Get(ctx context.Context) (T, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	h.used.Store(now.Unix())
	if h.trusted.Load() || now.Before(h.next) {
		return h.value, h.err
	}
	value, err := h.read(ctx)
	if ctx.Err() != nil {
		return value, err // One caller's end says nothing to the others.
	}
	if now.Sub(h.next) > slowestReread {
		h.pause = 0
	}
	h.pause = min(max(2*h.pause, firstReread), slowestReread)
	h.value, h.err, h.next = value, err, now.Add(h.pause)
	h.trusted.Store(err == nil)
	return value, err
}

func (h *held[T]) Doubt() { h.trusted.Store(false) }

// unusedFor does not wait for a read.
func (h *held[T]) unusedFor(d time.Duration) bool {
	return h.now().Sub(time.Unix(h.used.Load(), 0)) > d
}
