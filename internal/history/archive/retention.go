package archive

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/history/record"
)

const (
	prunePeriod = time.Minute
	// remeasureAfter is how much is written to an open record before it is measured again, since that takes a listing.
	remeasureAfter = 16 << 20
	// spare is the part of the capacity that a deletion for room frees beyond the need, so that the next is not due at once.
	spare = 20
)

// ErrFull is the error for a log that has no room, since the open records alone fill the store.
var ErrFull = errors.New("the store is full of sessions that are still running; give it more room")

// Usage returns the room that is taken, and the most that may be, or 0 if there is no limit.
func (a *Archive) Usage() (used, capacity int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.used, a.capacity
}

func (a *Archive) full() bool {
	used, capacity := a.Usage()
	return capacity > 0 && used > capacity
}

func (a *Archive) count(id string, written int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if e := a.entries[id]; e != nil {
		e.Bytes, e.unmeasured, a.used = e.Bytes+written, e.unmeasured+written, a.used+written
	}
}

// measure replaces the count of a record's writes by the room that it really takes.
func (a *Archive) measure(ctx context.Context, id string) error {
	a.mu.Lock()
	e := a.entries[id]
	before := cmp.Or(e, &entry{}).unmeasured
	a.mu.Unlock()
	sizes, err := a.store.list(ctx, records+id+"/")
	if err != nil {
		return err
	}
	// The summary takes about a page, and so does the record's folder.
	total := int64(2 * page)
	for _, size := range sizes {
		total += size
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if e != nil && a.entries[id] == e {
		e.unmeasured = max(e.unmeasured-before, 0)
		total += e.unmeasured
		e.Bytes, a.used = total, a.used+total-e.Bytes
	}
	return nil
}

// makeRoom is called before a log grows. The small documents that say what happened are stored even in a full store.
func (a *Archive) makeRoom(ctx context.Context) error {
	if !a.full() {
		return nil
	}
	if err := a.Prune(ctx, time.Now()); err != nil || !a.full() {
		return err
	}
	return ErrFull
}

// Keep prunes the archive from time to time, until ctx ends.
func (a *Archive) Keep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-time.After(prunePeriod):
			if err := a.Prune(ctx, now); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "cannot delete old records")
			}
		}
	}
}

// Prune deletes the records that are too old, and then the oldest while the store is too large. Open records stay.
func (a *Archive) Prune(ctx context.Context, now time.Time) error {
	a.pruning.Lock()
	defer a.pruning.Unlock()
	if err := cmp.Or(a.readCapacity(), a.remeasure(ctx)); err != nil {
		return err
	}
	for _, s := range a.expired(now) {
		if err := a.remove(ctx, s); err != nil {
			return err
		}
	}
	return a.pruneFrontEnds(ctx, now)
}

// readCapacity follows a volume that is expanded.
func (a *Archive) readCapacity() error {
	if a.store.dir == "" || a.limits.VolumePercent == 0 {
		return nil
	}
	size, err := volumeSize(a.store.dir)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	share := size / 100 * a.limits.VolumePercent
	a.capacity = min(share, cmp.Or(a.limits.Bytes, share))
	return nil
}

// remeasure makes sure that no record is deleted for room which only seems to be taken.
func (a *Archive) remeasure(ctx context.Context) error {
	least := int64(remeasureAfter)
	if a.full() {
		least = record.Block
	}
	var due []string
	a.mu.Lock()
	for id, e := range a.entries {
		if e.unmeasured >= least {
			due = append(due, id)
		}
	}
	a.mu.Unlock()
	for _, id := range due {
		if err := a.measure(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (a *Archive) expired(now time.Time) (doomed []record.Summary) {
	used, capacity := a.Usage()
	var excess int64
	if capacity > 0 && used > capacity {
		excess = used - capacity + capacity/spare
	}
	tooOld := func(s *record.Summary) bool { return now.Sub(s.End) > a.limits.Age }
	candidates := a.Select(func(s *record.Summary) bool { return !s.Open() && (excess > 0 || tooOld(s)) })
	slices.SortStableFunc(candidates, func(a, b record.Summary) int { return a.End.Compare(b.End) })
	for _, s := range candidates {
		if excess > 0 || tooOld(&s) {
			doomed, excess = append(doomed, s), excess-s.Bytes
		}
	}
	return doomed
}

// remove deletes the summary last, so that a deletion which a crash cuts short is made again.
func (a *Archive) remove(ctx context.Context, s record.Summary) error {
	if err := a.store.removeUnder(ctx, records+s.ID+"/"); err != nil {
		return err
	}
	if err := a.store.remove(ctx, summaryKey(s.ID)); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.used -= a.entries[s.ID].Bytes
	a.announce(a.entries[s.ID], true)
	delete(a.entries, s.ID)
	a.byUID[s.UID] = slices.DeleteFunc(a.byUID[s.UID], func(e *entry) bool { return e.ID == s.ID })
	if len(a.byUID[s.UID]) == 0 {
		delete(a.byUID, s.UID)
	}
	return nil
}
