package archive

import (
	"context"
	"time"

	"github.com/raykeeper/raykeeper/internal/history/record"
)

// heartbeat is the longest that Follow stays silent.
const heartbeat = 10 * time.Second

// follower gathers the changes that one caller of Follow has yet to take, by the record's id.
type follower struct {
	pending map[string]change
	wake    chan struct{}
}

type change struct {
	*entry
	gone bool
}

// announce tells the followers of a record. The caller holds the lock.
func (a *Archive) announce(e *entry, gone bool) {
	for f := range a.followers {
		f.pending[e.ID] = change{e, gone}
		select {
		case f.wake <- struct{}{}:
		default:
		}
	}
}

// Follow gives take the summaries that pass a test, and then their changes, until ctx ends or take fails. Changes that come
// faster than they are taken are merged. While there are none, it gives an empty one at each heartbeat. The test must not
// call the archive.
func (a *Archive) Follow(ctx context.Context, test func(*record.Summary) bool, take func(record.Changes) error) error {
	f := &follower{pending: map[string]change{}, wake: make(chan struct{}, 1)}
	a.mu.Lock()
	a.followers[f] = true
	for id, e := range a.entries {
		f.pending[id] = change{entry: e}
	}
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.followers, f)
	}()
	for {
		if err := take(a.drain(f, test)); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-f.wake:
		case <-time.After(heartbeat):
		}
	}
}

func (a *Archive) drain(f *follower, test func(*record.Summary) bool) (changes record.Changes) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id, c := range f.pending {
		switch {
		case !test(&c.Summary):
		case c.gone:
			changes.Gone = append(changes.Gone, id)
		default:
			changes.Items = append(changes.Items, c.Summary)
		}
	}
	f.pending = map[string]change{}
	return changes
}
