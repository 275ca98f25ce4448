package list

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// Func is one of this package's listings, such as Jobs.
type Func func(context.Context, Query) (*Table, error)

// Watch shows the whole table, and from then on tables of the rows that have changed. Changes that come faster than
// they are shown are merged. It outlasts an expired watch and an API server that is away, and ends with the context.
func Watch(ctx context.Context, c client.WithWatch, q Query, list Func, show func(*Table) error) error {
	m := &mirror{client: c, sources: map[string]*source{}, changed: make(chan struct{}, 1), trouble: make(chan error, 1)}
	defer m.running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	q.mirror = m
	var before []Row
	var warnings []string
	said := map[string]bool{}
	for first := true; ; first = false {
		q.Now = time.Now()
		table, err := list(ctx, q)
		if ctx.Err() != nil {
			return wait.ErrInterrupted
		} else if err != nil {
			return err
		}
		before, table.Rows = table.Rows, table.changedSince(before)
		table.Warnings = slices.DeleteFunc(append(table.Warnings, warnings...), func(warning string) bool { return said[warning] })
		for _, warning := range table.Warnings {
			said[warning] = true
		}
		if first || len(table.Rows)+len(table.Warnings) > 0 {
			if err := show(table); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
		case <-m.changed:
		case err := <-m.trouble:
			warnings = []string{"the watch is broken, and resumes when the API server answers: " + withoutURL(err).Error()}
		}
	}
}

// withoutURL leaves out a request's address, which differs at each try.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// changedSince returns the rows that are new or changed, and then those that have gone, with the reason Deleted.
// It does not compare cells, since ages change by themselves.
func (t *Table) changedSince(before []Row) (changed []Row) {
	gone := map[string]Row{}
	for _, row := range before {
		gone[row.key()] = row
	}
	for _, row := range t.Rows {
		if old, known := gone[row.key()]; !known || old.place != row.place || !reflect.DeepEqual(old.Object, row.Object) {
			changed = append(changed, row)
		}
		delete(gone, row.key())
	}
	for _, key := range slices.Sorted(maps.Keys(gone)) {
		row := gone[key]
		row.Cells[slices.Index(t.Columns, "REASON")] = "Deleted"
		changed = append(changed, row)
	}
	return changed
}

func (r Row) key() string { return r.namespace + "/" + r.Name }
