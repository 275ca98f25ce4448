package archive

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// compressors are kept, since each has tables of about 1 MiB.
var compressors = sync.Pool{New: func() any {
	writer, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return writer
}}

// IgnoreNotFound returns nil for ErrNotFound.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func documentKey(id, name string) string { return records + id + "/" + name + ".gz" }

// compress returns what write writes.
func compress(write func(io.Writer) error) ([]byte, error) {
	var packed bytes.Buffer
	writer := compressors.Get().(*gzip.Writer)
	defer compressors.Put(writer)
	writer.Reset(&packed)
	defer writer.Reset(nil)
	if err := write(writer); err != nil {
		return nil, err
	}
	err := writer.Close()
	return packed.Bytes(), err
}

// put stores one of a record's objects, and counts it.
func (a *Archive) put(ctx context.Context, id, name string, packed []byte) error {
	err := a.store.write(ctx, documentKey(id, name), packed)
	if err == nil {
		a.count(id, a.store.room(int64(len(packed))))
	}
	return err
}

// open returns the content of one of a record's objects.
func (a *Archive) open(ctx context.Context, id, name string) (io.ReadCloser, error) {
	packed, err := a.store.open(ctx, documentKey(id, name))
	if err != nil {
		return nil, err
	}
	content, err := gzip.NewReader(packed)
	if err != nil {
		_ = packed.Close()
		return nil, fmt.Errorf("%s is damaged: %w", documentKey(id, name), err)
	}
	return struct {
		io.Reader
		io.Closer
	}{content, packed}, nil
}

// Put stores a value as JSON. The name becomes part of a path, so nothing from Ray may go into it unchecked.
func (a *Archive) Put(ctx context.Context, id, name string, value any) error {
	packed, err := compress(func(to io.Writer) error { return json.NewEncoder(to).Encode(value) })
	if err != nil {
		return err
	}
	return a.put(ctx, id, name, packed)
}

// Get reads what Put stored.
func (a *Archive) Get(ctx context.Context, id, name string, into any) error {
	content, err := a.open(ctx, id, name)
	if err != nil {
		return err
	}
	defer content.Close()
	return json.NewDecoder(content).Decode(into)
}

// Row is one line of a table.
type Row struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// Rows yields the rows of a table, those of the latest merge first. A table that was never stored has none.
func (a *Archive) Rows(ctx context.Context, id, name string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		content, err := a.open(ctx, id, name)
		if err != nil {
			if !errors.Is(err, ErrNotFound) {
				yield(Row{}, err)
			}
			return
		}
		defer content.Close()
		for decoder := json.NewDecoder(content); ; {
			var row Row
			if err := decoder.Decode(&row); errors.Is(err, io.EOF) || !yield(row, err) || err != nil {
				return
			}
		}
	}
}

// Table is a list that outlasts Ray's memory of its rows.
type Table struct {
	ID, Name string
	// Limit is the most rows that are kept.
	Limit int
	// stored is the digest of the rows of the last merge.
	stored [sha256.Size]byte
}

// errUnchanged ends a merge that has nothing to write.
var errUnchanged = errors.New("unchanged")

// Merge stores the rows that fresh adds, and after them the earlier rows that have other keys. It holds only their
// keys and their compressed form in memory. It reports whether the limit made it leave any out.
func (a *Archive) Merge(ctx context.Context, t *Table, fresh func(add func(key string, value any) error) error) (cut bool, err error) {
	keys, digest := map[string]bool{}, sha256.New()
	var sum [sha256.Size]byte
	packed, err := compress(func(to io.Writer) error {
		encoder := json.NewEncoder(io.MultiWriter(to, digest))
		add := func(key string, value any) error {
			cut = cut || (!keys[key] && len(keys) >= t.Limit)
			if keys[key] || cut {
				return nil
			}
			keys[key] = true
			return encoder.Encode(map[string]any{"key": key, "value": value})
		}
		if err := fresh(add); err != nil {
			return err
		}
		digest.Sum(sum[:0])
		if sum == t.stored || len(keys) == 0 {
			return errUnchanged
		}
		for row, err := range a.Rows(ctx, t.ID, t.Name) {
			if err == nil {
				err = add(row.Key, row.Value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, errUnchanged) {
		return cut, nil
	} else if err != nil {
		return false, err
	}
	if err := a.put(ctx, t.ID, t.Name, packed); err != nil {
		return false, err
	}
	t.stored = sum
	return cut, nil
}
