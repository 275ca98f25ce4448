package upload

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var errTooLarge = errors.New("too large")

// entry is a file or a directory to pack. The name of a directory ends in a slash.
type entry struct {
	name, path string
	info       fs.FileInfo
}

// walk lists what is in dir and not ignored. It follows links, as Ray does.
func (p *Packer) walk(ctx context.Context, dir, under string, lists []ignoreList, parents []fs.FileInfo) ([]entry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, name := range p.IgnoreFiles {
		text, err := os.ReadFile(filepath.Join(dir, name)) //nolint:gosec // The user's own file.
		if err == nil {
			lists = append(slices.Clip(lists), parseIgnore(under, strings.Split(string(text), "\n")))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	children, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, child := range children {
		name, path := under+child.Name(), filepath.Join(dir, child.Name())
		info, err := os.Stat(path)
		isDir, isLink := err == nil && info.IsDir(), child.Type()&fs.ModeSymlink != 0
		switch {
		case slices.ContainsFunc(lists, func(l ignoreList) bool { return l.ignores(name, isDir) }):
		case err != nil && isLink:
			p.Warn(path + " is left out: the link leads nowhere")
		case err != nil:
			return nil, err
		case isDir && slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
			p.Warn(path + " is left out: the link leads to a directory that holds it")
		case isDir:
			inside, err := p.walk(ctx, path, name+"/", lists, append(slices.Clip(parents), info))
			if err != nil {
				return nil, err
			}
			entries = append(append(entries, entry{name + "/", path, info}), inside...)
		case info.Mode().IsRegular():
			entries = append(entries, entry{name, path, info})
		default:
			p.Warn(path + " is left out: it is not a regular file")
		}
	}
	return entries, nil
}

// archive holds no times, so the same files give the same bytes, and are uploaded once.
func (p *Packer) archive(ctx context.Context, prefix string, entries []entry) ([]byte, error) {
	buffer := &bounded{ctx: ctx, limit: p.Limit}
	writer := zip.NewWriter(buffer)
	var err error
	for i := 0; i < len(entries) && err == nil; i++ {
		err = add(writer, prefix, entries[i])
	}
	if err == nil {
		err = writer.Close()
	}
	if errors.Is(err, errTooLarge) {
		return nil, fmt.Errorf("%w. The largest parts are %s. List what the job does not need in .rayignore",
			p.tooLarge(), largest(entries))
	}
	return buffer.data.Bytes(), err
}

func (p *Packer) tooLarge() error {
	return fmt.Errorf("it packs to more than %s, which is all that Ray accepts", Size(int64(p.Limit)))
}

func add(writer *zip.Writer, prefix string, e entry) error {
	header := &zip.FileHeader{Name: prefix + e.name, Method: zip.Deflate, ModifiedDate: 1<<5 | 1} // 1 January 1980, with no time zone.
	mode := fs.FileMode(0o644)
	if e.info.IsDir() || e.info.Mode()&0o111 != 0 {
		mode = 0o755
	}
	header.SetMode(e.info.Mode().Type() | mode)
	to, err := writer.CreateHeader(header)
	if err != nil || e.info.IsDir() {
		return err
	}
	from, err := os.Open(e.path)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	_, err = io.Copy(to, from)
	return err
}

type bounded struct {
	ctx   context.Context //nolint:containedctx // Write has no other way to learn of Ctrl-C.
	data  bytes.Buffer
	limit int
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.data.Len()+len(data) > b.limit {
		return 0, errTooLarge
	}
	if err := b.ctx.Err(); err != nil {
		return 0, err
	}
	return b.data.Write(data)
}

// largest names the three largest things at the top.
func largest(entries []entry) string {
	sizes := map[string]int64{}
	for _, e := range entries {
		if top, _, _ := strings.Cut(e.name, "/"); !e.info.IsDir() {
			sizes[top] += e.info.Size()
		}
	}
	largestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) }
	names := slices.SortedFunc(maps.Keys(sizes), largestFirst)
	names = names[:min(3, len(names))]
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%s)", name, Size(sizes[name]))
	}
	return strings.Join(names, ", ")
}

// Size writes a number of bytes for people.
func Size(count int64) string {
	if count < 1<<20 {
		return fmt.Sprintf("%.1f KiB", float64(count)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(count)/(1<<20))
}
