// Package archive stores the history in a folder or a bucket, and keeps it within its limits.
//
// One server writes to a store. Every object is replaced as a whole, and data is written before the index that names
// it, so a crash at any point leaves what was stored before readable. docs/reference/history-format.md has the layout.
package archive

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/history/record"
)

const (
	summaries  = "v1/summaries/"
	records    = "v1/records/"
	frontEnds  = "v1/frontends/"
	probeKey   = "v1/probe"
	recordName = "record.json"
)

// Limits say what the archive keeps.
type Limits struct {
	// Age is how long a record stays after its end.
	Age time.Duration
	// Bytes bounds the whole store, unless it is 0.
	Bytes int64
	// VolumePercent also bounds a store in a folder, to this share of its file system.
	VolumePercent int64
}

// Archive is safe for concurrent use, as long as each record has one writer.
type Archive struct {
	store  store
	limits Limits
	// pruning lets one goroutine at a time delete.
	pruning sync.Mutex

	mu        sync.Mutex
	entries   map[string]*entry
	byUID     map[types.UID][]*entry
	pages     map[string]*frontEnd
	followers map[*follower]bool
	// used is the room that all records and front ends take, and capacity the most that they may, or 0 for any.
	used, capacity int64
}

// entry is a record in the index. Its Bytes count every write as new, until the record is measured again.
type entry struct {
	record.Summary
	// unmeasured is what has been written since then.
	unmeasured int64
}

// Open checks that the store can be written, and reads its index.
func Open(ctx context.Context, address string, limits Limits) (*Archive, error) {
	store, err := openStore(ctx, address)
	if err != nil {
		return nil, err
	}
	a := &Archive{
		store: store, limits: limits, capacity: limits.Bytes,
		entries: map[string]*entry{}, byUID: map[types.UID][]*entry{}, pages: map[string]*frontEnd{},
		followers: map[*follower]bool{},
	}
	// The last step prunes, so it must not run on a part of the index.
	for _, step := range []func(context.Context) error{a.load, a.loadFrontEnds, a.checkWritable} {
		if err := step(ctx); err != nil {
			_ = a.Close()
			return nil, err
		}
	}
	return a, nil
}

// checkWritable first frees what it can, and writes no byte, so that a store which is only full still opens.
func (a *Archive) checkWritable(ctx context.Context) error {
	return cmp.Or(a.Prune(ctx, time.Now()), a.store.write(ctx, probeKey, nil))
}

// Close releases the store.
func (a *Archive) Close() error { return a.store.bucket.Close() }

// MaxAge returns how long a record stays after its end.
func (a *Archive) MaxAge() time.Duration { return a.limits.Age }

func (a *Archive) load(ctx context.Context) error {
	keys, err := a.store.list(ctx, summaries)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for key := range keys {
		if !strings.HasSuffix(key, ".json") {
			// It is the temporary file of a write that a crash cut short.
			group.Go(func() error { return a.store.remove(ctx, key) })
			continue
		}
		group.Go(func() error {
			data, err := a.store.read(ctx, key)
			if err != nil {
				return err
			}
			var s record.Summary
			if json.Unmarshal(data, &s) != nil || s.Version != record.Version || key != summaryKey(s.ID) || !validID(s.ID) {
				log.FromContext(ctx).Info("leaving alone a summary that is damaged, or of another version", "key", key)
				return nil //nolint:nilerr // One damaged summary must not hide the others.
			}
			a.index(s)
			return nil
		})
	}
	return group.Wait()
}

// NewID returns the id for a new record. It is fit for a URL and for a host's name.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

func validID(id string) bool {
	return id != "" && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

func summaryKey(id string) string { return summaries + id + ".json" }

// index adds or replaces a summary. The size of a record that it knows stays as it has been counted.
func (a *Archive) index(s record.Summary) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.entries[s.ID]; known != nil {
		s.Bytes = known.Bytes
		known.Summary = s
		a.announce(known, false)
		return
	}
	e := &entry{Summary: s}
	if s.Open() {
		e.unmeasured = remeasureAfter // It may have grown since its summary was written.
	}
	a.entries[s.ID], a.byUID[s.UID] = e, append(a.byUID[s.UID], e)
	a.used += s.Bytes
	a.announce(e, false)
}

// Save stores a record, and then its summary. It must be called before anything else is stored for the record.
func (a *Archive) Save(ctx context.Context, r *record.Record) error {
	r.Version, r.Updated = record.Version, time.Now().UTC()
	if _, known := a.Summary(r.ID); !known {
		// Retention finds data through its summary, so the first one is written ahead. It is open until the record is there.
		first := r.Summary
		first.Result, first.End = record.Running, time.Time{}
		if err := a.saveSummary(ctx, first); err != nil {
			return err
		}
	}
	if err := a.Put(ctx, r.ID, recordName, r); err != nil {
		return err
	}
	if !r.Open() {
		if err := a.measure(ctx, r.ID); err != nil {
			return err
		}
	}
	counted, _ := a.Summary(r.ID)
	r.Bytes = counted.Bytes
	return a.saveSummary(ctx, r.Summary)
}

func (a *Archive) saveSummary(ctx context.Context, s record.Summary) error {
	data, err := json.Marshal(s)
	if err == nil {
		err = a.store.write(ctx, summaryKey(s.ID), data)
	}
	if err == nil {
		a.index(s)
	}
	return err
}

// Summary returns that of the record with an id.
func (a *Archive) Summary(id string) (s record.Summary, known bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if e := a.entries[id]; e != nil {
		return e.Summary, true
	}
	return s, false
}

// Record reads a record. One whose first write a crash cut short has only its summary.
func (a *Archive) Record(ctx context.Context, id string) (*record.Record, error) {
	s, known := a.Summary(id)
	if !known {
		return nil, fmt.Errorf("record %s: %w", id, ErrNotFound)
	}
	r := &record.Record{}
	if err := IgnoreNotFound(a.Get(ctx, id, recordName, r)); err != nil {
		return nil, err
	}
	r.Summary = s
	return r, nil
}

// Select returns the summaries that pass a test, the one that began last first. The test must not call the archive.
func (a *Archive) Select(test func(*record.Summary) bool) (found []record.Summary) {
	a.mu.Lock()
	for _, e := range a.entries {
		if test(&e.Summary) {
			found = append(found, e.Summary)
		}
	}
	a.mu.Unlock()
	return latestFirst(found)
}

// Of is Select for the records of one Kubernetes object.
func (a *Archive) Of(uid types.UID) (found []record.Summary) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range a.byUID[uid] {
		found = append(found, e.Summary)
	}
	return latestFirst(found)
}

func latestFirst(found []record.Summary) []record.Summary {
	slices.SortFunc(found, func(a, b record.Summary) int {
		return cmp.Or(b.Start.Compare(a.Start), b.Updated.Compare(a.Updated), strings.Compare(a.ID, b.ID))
	})
	return found
}
