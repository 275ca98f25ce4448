package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"
)

const (
	// requestsAtOnce bounds the requests of one step that reads or deletes many objects.
	requestsAtOnce = 16
	// page is the room that a file system gives to the smallest file.
	page = 4 << 10
	// listPage is long, because a folder is walked again for each page. A bucket gives shorter ones.
	listPage = 100_000
	// bucketPage is the most that every cloud lists at once.
	bucketPage = 1000
)

// ErrNotFound is in the error for something that the archive does not hold.
var ErrNotFound = errors.New("not in the history")

// store is a bucket, or a folder. Each write replaces an object at once, or not at all.
type store struct {
	bucket *blob.Bucket
	// dir is empty for a bucket.
	dir string
}

// openStore takes the URL of a bucket whose driver the program has linked, or file:///FOLDER.
func openStore(ctx context.Context, address string) (store, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return store{}, err
	}
	if parsed.Scheme != fileblob.Scheme {
		bucket, err := blob.OpenBucket(ctx, address)
		return store{bucket: bucket}, err
	}
	if parsed.Host != "" || parsed.RawQuery != "" {
		return store{}, errors.New("write a folder as file:///FOLDER, with three slashes and no options")
	}
	// The temporary file must be on the same volume, and a second file for attributes would double the writes.
	bucket, err := fileblob.OpenBucket(parsed.Path, &fileblob.Options{
		CreateDir: true, NoTempDir: true, Metadata: fileblob.MetadataDontWrite,
	})
	return store{bucket: bucket, dir: parsed.Path}, err
}

func (s store) write(ctx context.Context, key string, data []byte) error {
	// A writer that is closed after its context has ended leaves the object as it was.
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	var file *os.File
	writer, err := s.bucket.NewWriter(ctx, key, &blob.WriterOptions{
		ContentType: "application/octet-stream",
		BeforeWrite: func(as func(any) bool) error { as(&file); return nil },
	})
	if err != nil {
		return err
	}
	_, err = writer.Write(data)
	if err == nil && file != nil {
		// Without this, a power cut could leave an empty file in place of the earlier one.
		err = file.Sync()
	}
	if err != nil {
		abandon()
		_ = writer.Close()
		return err
	}
	return writer.Close()
}

func (s store) open(ctx context.Context, key string) (io.ReadCloser, error) {
	reader, err := s.bucket.NewReader(ctx, key, nil)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return nil, fmt.Errorf("%s: %w", key, ErrNotFound)
	} else if err != nil {
		return nil, err
	}
	return reader, nil
}

func (s store) read(ctx context.Context, key string) ([]byte, error) {
	reader, err := s.open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(reader)
}

// list returns the room that each object under a prefix takes, by key.
func (s store) list(ctx context.Context, prefix string) (map[string]int64, error) {
	sizes, length := map[string]int64{}, bucketPage
	for token := blob.FirstPageToken; len(token) > 0; {
		objects, next, err := s.bucket.ListPage(ctx, token, length, &blob.ListOptions{Prefix: prefix})
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			sizes[object.Key] = s.room(object.Size)
		}
		token = next
		// Room is made for a whole page at once, so only a long list gets long pages.
		if s.dir != "" {
			length = listPage
		}
	}
	return sizes, nil
}

func (s store) room(size int64) int64 {
	if s.dir == "" {
		return size
	}
	return (size + page - 1) / page * page
}

// remove takes an object that has gone already for no error.
func (s store) remove(ctx context.Context, keys ...string) error {
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for _, key := range keys {
		group.Go(func() error {
			if err := s.bucket.Delete(ctx, key); gcerrors.Code(err) != gcerrors.NotFound {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// removeUnder takes a prefix that ends in a slash.
func (s store) removeUnder(ctx context.Context, prefix string) error {
	if s.dir != "" {
		return os.RemoveAll(filepath.Join(s.dir, prefix)) // The bucket would leave the folders behind.
	}
	sizes, err := s.list(ctx, prefix)
	if err != nil {
		return err
	}
	return s.remove(ctx, slices.Collect(maps.Keys(sizes))...)
}
