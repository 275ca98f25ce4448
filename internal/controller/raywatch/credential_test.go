package raywatch

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestCredentialReadsAgainOnlyAfterAFailure(t *testing.T) {
	now, reads, failure := time.Now(), 0, error(nil)
	h := newCredential(func(context.Context) (int, error) { reads++; return reads, failure })
	h.now = func() time.Time { return now }
	// poll calls ten times a second for ten minutes, and counts the reads.
	poll := func(after func()) int {
		before := reads
		for range 6000 {
			if got, err := h.Get(t.Context()); err == nil && got != reads {
				t.Fatalf("got value %d after read %d", got, reads)
			}
			after()
			now = now.Add(100 * time.Millisecond)
		}
		return reads - before
	}
	if n := poll(func() {}); n != 1 {
		t.Errorf("%d reads while all is well", n)
	}
	if n := poll(h.Invalidate); n < 20 || n > 30 {
		t.Errorf("%d reads while refused; want about one in 30 s", n)
	}
	failure = errors.New("gone")
	if n := poll(func() {}); n < 19 || n > 21 {
		t.Errorf("%d reads while unreadable; want one in 30 s", n)
	}
	failure = nil
	if n := poll(func() {}); n != 1 {
		t.Errorf("%d reads after the repair", n)
	}
}

func TestCredentialForgetsACancelledRead(t *testing.T) {
	h := newCredential(func(ctx context.Context) (string, error) { return "token", ctx.Err() })
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := h.Get(ended); err == nil {
		t.Error("a cancelled read succeeded")
	}
	if _, err := h.Get(t.Context()); err != nil {
		t.Errorf("the next caller got %v", err)
	}
}
