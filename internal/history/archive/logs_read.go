package archive

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/raykeeper/raykeeper/internal/history/record"
)

// Text is a part of a log as a person reads it, with a line in place of what was left out.
type Text struct {
	folder *Folder
	name   string
	log    record.Log
	// from and to are offsets in the log.
	from, to int64
}

// Text returns the whole of one of the folder's logs.
func (f *Folder) Text(name string) (Text, error) {
	l := f.Logs[name]
	if l == nil {
		return Text{}, fmt.Errorf("the log %q is %w", name, ErrNotFound)
	}
	return Text{folder: f, name: name, log: *l, to: l.Size}, nil
}

// Between narrows the text to a range of the file as Ray wrote it.
func (t Text) Between(from, to int64) Text {
	within := func(offset int64) int64 { return min(max(offset-t.log.Dropped, t.from), t.to) }
	t.from, t.to = within(from), within(max(from, to))
	return t
}

// Tail narrows the text to its last lines. It reads only the blocks that hold them.
func (t Text) Tail(ctx context.Context, lines int) (Text, error) {
	buffer := blocks.Get().(*[record.Block]byte)
	defer blocks.Put(buffer)
	// The last byte belongs to the last line, even if it is a newline.
	for end := t.to - 1; end > t.from; {
		if !t.log.Holds(end - 1) {
			end = t.log.GapStart
			continue
		}
		start := max(t.from, (end-1)/record.Block*record.Block)
		data, err := t.read(ctx, buffer, start, end)
		if err != nil {
			return t, err
		}
		for at := bytes.LastIndexByte(data, '\n'); at >= 0; at = bytes.LastIndexByte(data[:at], '\n') {
			lines--
			if lines <= 0 {
				t.from = start + int64(at) + 1
				return t, nil
			}
		}
		end = start
	}
	return t, nil
}

// read returns the bytes between two offsets of one block.
func (t Text) read(ctx context.Context, buffer *[record.Block]byte, start, end int64) ([]byte, error) {
	first := start / record.Block * record.Block
	err := t.folder.readBlock(ctx, t.folder.blockName(t.name, &t.log, start), buffer[:end-first])
	return buffer[start-first : end-first], err
}

// gap returns the offsets of the text that are not stored.
func (t Text) gap() (start, end int64) {
	start = max(t.from, t.log.GapStart)
	return start, max(start, min(t.to, t.log.GapEnd))
}

func (t Text) droppedLine() string {
	if t.log.Dropped == 0 || t.from > 0 {
		return ""
	}
	return fmt.Sprintf("[raykeeper: the first %d bytes of this log are no longer kept]\n", t.log.Dropped)
}

func (t Text) gapLine() string {
	if start, end := t.gap(); end > start {
		return fmt.Sprintf("\n[raykeeper: %d bytes are left out here, to keep the session within its cap]\n", end-start)
	}
	return ""
}

// Len returns the number of bytes that Open gives.
func (t Text) Len() int64 {
	start, end := t.gap()
	return t.to - t.from - (end - start) + int64(len(t.droppedLine())+len(t.gapLine()))
}

// Open returns a reader that holds one block at a time.
func (t Text) Open(ctx context.Context) io.ReadCloser {
	buffer, at := blocks.Get().(*[record.Block]byte), t.from
	return &textReader{buffer: buffer, pending: []byte(t.droppedLine()), next: func() ([]byte, error) {
		start := at
		switch {
		case at >= t.to:
			return nil, io.EOF
		case !t.log.Holds(at):
			_, at = t.gap()
			return []byte(t.gapLine()), nil
		}
		at = min(t.to, (start/record.Block+1)*record.Block)
		return t.read(ctx, buffer, start, at)
	}}
}

type textReader struct {
	buffer  *[record.Block]byte
	pending []byte
	next    func() ([]byte, error)
	err     error
}

func (r *textReader) Read(into []byte) (int, error) {
	for len(r.pending) == 0 && r.err == nil {
		r.pending, r.err = r.next()
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(into, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func (r *textReader) Close() error {
	blocks.Put(r.buffer)
	return nil
}

// CopyTo writes the whole text.
func (t Text) CopyTo(ctx context.Context, to io.Writer) error {
	reader := t.Open(ctx)
	defer reader.Close()
	_, err := io.Copy(to, reader)
	return err
}
