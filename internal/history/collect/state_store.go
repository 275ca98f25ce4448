package collect

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// maxKey bounds the memory for the keys of a table, which a head can choose.
const maxKey = 256

type digest = [sha256.Size]byte

// keyOf returns the key under which a row is stored. It sees the row with its secrets, and the key or index that Ray gave it.
type keyOf func(given string, row map[string]any) string

// copyTable merges the rows of a reply into a table, and returns the fields beside them.
func (c *stateCopier) copyTable(
	ctx context.Context, name string, limit int, route string, at []string, key keyOf,
) (beside map[string]any, err error) {
	if c.tables[name] == nil {
		c.tables[name] = &archive.Table{ID: c.id, Name: name, Limit: limit}
	}
	cut, err := c.archive.Merge(ctx, c.tables[name], func(add func(string, any) error) error {
		beside, err = c.dashboard.Rows(ctx, route, at, func(given string, row map[string]any) error {
			stored := key(given, row)
			return add(strings.Clone(stored[:min(len(stored), maxKey)]), c.shared.scrubber().Reply(row))
		})
		return err
	})
	if table := strings.TrimSuffix(path.Base(name), path.Ext(name)); cut {
		c.shared.lack("rows of "+table, fmt.Sprintf("Only %d rows of Ray's %s are kept.", limit, strings.ReplaceAll(table, "-", " ")))
	}
	return beside, err
}

// document returns the step that copies one reply. A route that this version of Ray lacks is no shortfall.
func (c *stateCopier) document(name, route string) func(context.Context) error {
	return func(ctx context.Context) error {
		reply, err := c.dashboard.Document(ctx, route)
		if ray.NotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		return c.put(ctx, name, c.shared.scrubber().Reply(reply))
	}
}

// put stores a value, unless it has stored the same before.
func (c *stateCopier) put(ctx context.Context, name string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil || sha256.Sum256(encoded) == c.digests[name] {
		return err
	}
	if err := c.archive.Put(ctx, c.id, name, json.RawMessage(encoded)); err != nil {
		return err
	}
	c.digests[name] = sha256.Sum256(encoded)
	return nil
}

func field(name string) keyOf {
	return func(_ string, row map[string]any) string { return text(row[name]) }
}

func text(value any) string {
	s, _ := value.(string)
	return s
}

func number(value any) int64 {
	n, _ := value.(json.Number)
	f, _ := n.Float64()
	return int64(f)
}
