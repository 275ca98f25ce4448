package archive

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"
)

// frontEnd is one version of the dashboard's web pages in the store.
type frontEnd struct {
	bytes int64
	// offered is when a session last brought it. Its record may not name it yet.
	offered time.Time
}

// frontEndGrace is how long a front end stays that no record names.
const frontEndGrace = time.Hour

func frontEndKey(digest string) string { return frontEnds + digest + ".zip" }

func (a *Archive) loadFrontEnds(ctx context.Context) error {
	sizes, err := a.store.list(ctx, frontEnds)
	for key, size := range sizes {
		a.pages[key] = &frontEnd{bytes: size}
		a.used += size
	}
	return err
}

// PutFrontEnd stores a dashboard's web pages, unless another session has brought the same, and returns their digest.
// That is of their content, so no cluster can choose the pages with which another's session is shown.
func (a *Archive) PutFrontEnd(ctx context.Context, files map[string][]byte) (string, error) {
	names, hash := slices.Sorted(maps.Keys(files)), sha256.New()
	for _, name := range names {
		_, _ = fmt.Fprintf(hash, "%q %d %s", name, len(files[name]), files[name]) // A hash takes every write.
	}
	digest := fmt.Sprintf("%x", hash.Sum(nil))
	a.pruning.Lock()
	defer a.pruning.Unlock()
	if a.offer(frontEndKey(digest), 0) {
		return digest, nil
	}
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	for _, name := range names {
		file, err := writer.Create(name)
		if err == nil {
			_, err = file.Write(files[name])
		}
		if err != nil {
			return "", err
		}
	}
	if err := writer.Close(); err != nil {
		return "", err
	}
	if err := a.store.write(ctx, frontEndKey(digest), packed.Bytes()); err != nil {
		return "", err
	}
	a.offer(frontEndKey(digest), a.store.room(int64(packed.Len())))
	return digest, nil
}

// offer reports whether a front end is stored. A size above 0 says that it has just been.
func (a *Archive) offer(key string, size int64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if size > 0 {
		a.pages[key] = &frontEnd{bytes: size}
		a.used += size
	}
	if a.pages[key] != nil {
		a.pages[key].offered = time.Now()
	}
	return a.pages[key] != nil
}

// FrontEnd returns the pages that PutFrontEnd stored.
func (a *Archive) FrontEnd(ctx context.Context, digest string) (fs.FS, error) {
	if !validID(digest) {
		return nil, fmt.Errorf("the dashboard's pages are %w", ErrNotFound)
	}
	packed, err := a.store.read(ctx, frontEndKey(digest))
	if err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
}

// pruneFrontEnds deletes those that no record needs.
func (a *Archive) pruneFrontEnds(ctx context.Context, now time.Time) error {
	a.mu.Lock()
	unused := maps.Clone(a.pages)
	for _, e := range a.entries {
		delete(unused, frontEndKey(e.FrontEnd))
	}
	maps.DeleteFunc(unused, func(key string, f *frontEnd) bool {
		return strings.HasSuffix(key, ".zip") && now.Sub(f.offered) < frontEndGrace
	})
	a.mu.Unlock()
	for key, f := range unused {
		if err := a.store.remove(ctx, key); err != nil {
			return err
		}
		a.mu.Lock()
		delete(a.pages, key)
		a.used -= f.bytes
		a.mu.Unlock()
	}
	return nil
}
