package archive

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/raykeeper/raykeeper/internal/history/record"
)

// Folder is the logs of one run of Ray, or the output of one Pod's containers.
type Folder struct {
	archive *Archive
	id, key string
	// Logs is the index. The caller changes it, and Commit stores it.
	Logs record.Logs

	mu sync.Mutex
	// stale holds the keys of blocks that only the stored index still names.
	stale []string
}

// Folder reads the index of one of a record's folders, which is empty if nothing has been committed.
func (a *Archive) Folder(ctx context.Context, id, key string) (*Folder, error) {
	f := a.NewFolder(id, key)
	return f, IgnoreNotFound(a.Get(ctx, id, f.indexName(), &f.Logs))
}

// NewFolder returns a folder that is known to be empty.
func (a *Archive) NewFolder(id, key string) *Folder {
	return &Folder{archive: a, id: id, key: key, Logs: record.Logs{}}
}

func (f *Folder) indexName() string { return "logs/" + f.key + "/index.json" }

// blockName has only a digest of the log's name, so no name that a Pod chooses becomes a path. A log that was dropped
// starts anew under other names.
func (f *Folder) blockName(name string, l *record.Log, offset int64) string {
	digest := sha256.Sum256([]byte(name))
	return fmt.Sprintf("logs/%s/%x-%d-%d", f.key, digest[:12], l.Dropped, offset/record.Block)
}

// Append adds to the end of a log, and moves l.Size as each block is stored. So what came before an error is kept.
func (f *Folder) Append(ctx context.Context, name string, l *record.Log, from io.Reader) error {
	block := blocks.Get().(*[record.Block]byte)
	defer blocks.Put(block)
	for {
		begun := int(l.Size % record.Block)
		added, readErr := fill(block[begun:], from)
		if added > 0 {
			if err := f.writeBlock(ctx, f.blockName(name, l, l.Size), block[:begun+added], begun); err != nil {
				return err
			}
			l.Size += int64(added)
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
}

var blocks = sync.Pool{New: func() any { return new([record.Block]byte) }}

// fill is io.ReadFull, but it tells the end of the data from a reply that was cut off.
func fill(buffer []byte, from io.Reader) (n int, err error) {
	for n < len(buffer) && err == nil {
		var added int
		added, err = from.Read(buffer[n:])
		n += added
	}
	return n, err
}

// writeBlock reads the first begun bytes of the block from the store. The new block starts with the old one, so the
// stored index stays true.
func (f *Folder) writeBlock(ctx context.Context, name string, block []byte, begun int) error {
	if err := f.archive.makeRoom(ctx); err != nil {
		return err
	}
	if begun > 0 {
		if err := f.readBlock(ctx, name, block[:begun]); err != nil {
			return err
		}
	}
	packed, err := compress(func(to io.Writer) error {
		_, err := to.Write(block)
		return err
	})
	if err != nil {
		return err
	}
	return f.archive.put(ctx, f.id, name, packed)
}

func (f *Folder) readBlock(ctx context.Context, name string, into []byte) error {
	content, err := f.archive.open(ctx, f.id, name)
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err := io.ReadFull(content, into); err != nil {
		// The cause is not wrapped, since a caller would take io.EOF for the end of the log.
		return fmt.Errorf("%s is damaged: %s", documentKey(f.id, name), err.Error())
	}
	return nil
}

// Replace gives a log a new state that holds fewer of the old bytes. Commit deletes their blocks.
func (f *Folder) Replace(name string, l *record.Log, next record.Log) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for offset := int64(0); offset < l.Size; offset += record.Block {
		if !l.Holds(offset) {
			offset = l.GapEnd - record.Block
		} else if next.Dropped != l.Dropped || !next.Holds(offset) {
			f.stale = append(f.stale, documentKey(f.id, f.blockName(name, l, offset)))
		}
	}
	*l = next
}

// Commit stores the index, which makes what was appended readable.
func (f *Folder) Commit(ctx context.Context) error {
	if err := f.archive.Put(ctx, f.id, f.indexName(), f.Logs); err != nil {
		return err
	}
	if err := f.archive.store.remove(ctx, f.stale...); err != nil {
		return err
	}
	f.stale = nil
	return nil
}

// RemoveFolder deletes one of a record's folders.
func (a *Archive) RemoveFolder(ctx context.Context, id, key string) error {
	return a.store.removeUnder(ctx, records+id+"/logs/"+key+"/")
}
