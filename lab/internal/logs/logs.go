// Package logs stores a container's output, and reads it back as the kubelet does.
package logs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"strconv"
	"time"

	"k8s.io/utils/ptr"
)

// stamp starts every stored line. It has a fixed width.
const stamp = "2006-01-02T15:04:05.000000000Z "

// Writer puts the time before each line.
type Writer struct {
	To      io.Writer
	midLine bool
}

func (w *Writer) Write(data []byte) (int, error) {
	var out []byte
	for line := range bytes.Lines(data) {
		if !w.midLine {
			out = time.Now().UTC().AppendFormat(out, stamp)
		}
		out = append(out, line...)
		w.midLine = line[len(line)-1] != '\n'
	}
	_, err := w.To.Write(out)
	return len(data), err
}

// Options select a part of a log.
type Options struct {
	TailLines, LimitBytes *int64
	Since                 time.Time
	Timestamps            bool
	// Follow, if set, keeps the copy going until it is closed.
	Follow <-chan struct{}
}

// ParseOptions reads the query of the API server's request for a log. It leaves Follow to the caller.
func ParseOptions(query url.Values) (Options, error) {
	o := Options{Timestamps: query.Get("timestamps") == "true"}
	var since *int64
	for name, field := range map[string]**int64{"tailLines": &o.TailLines, "limitBytes": &o.LimitBytes, "sinceSeconds": &since} {
		if !query.Has(name) {
			continue
		}
		n, err := strconv.ParseUint(query.Get(name), 10, 63)
		if err != nil {
			return o, fmt.Errorf("%s: %w", name, err)
		}
		*field = new(int64(n))
	}
	var err error
	if since != nil {
		o.Since = time.Now().Add(-time.Duration(*since) * time.Second)
	} else if query.Has("sinceTime") {
		o.Since, err = time.Parse(time.RFC3339, query.Get("sinceTime"))
	}
	return o, err
}

// Copy writes the selected part of the log at path to out.
func Copy(ctx context.Context, out io.Writer, path string, o Options) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if o.TailLines != nil {
		if err := seekTail(file, *o.TailLines); err != nil {
			return err
		}
	}
	lines := bufio.NewReader(file)
	for left := ptr.Deref(o.LimitBytes, math.MaxInt64); left > 0; {
		line, err := o.nextLine(ctx, lines)
		if len(line) < len(stamp) {
			return err
		}
		if at, _ := time.Parse(stamp, string(line[:len(stamp)])); at.Before(o.Since) {
			continue
		}
		if !o.Timestamps {
			line = line[len(stamp):]
		}
		if _, err := out.Write(line[:min(int64(len(line)), left)]); err != nil {
			return err
		}
		left -= int64(len(line))
	}
	return nil
}

func seekTail(file *os.File, count int64) error {
	starts := []int64{0}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 {
			starts = append(starts, starts[len(starts)-1]+int64(len(line)))
		}
		if err != nil {
			break
		}
	}
	_, err := file.Seek(starts[max(0, int64(len(starts)-1)-count)], io.SeekStart)
	return err
}

// nextLine returns the next line, or nothing at the end of the log.
func (o *Options) nextLine(ctx context.Context, lines *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		part, err := lines.ReadBytes('\n')
		line = append(line, part...)
		if !errors.Is(err, io.EOF) {
			return line, err
		}
		if o.Follow == nil {
			return line, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-o.Follow:
			o.Follow = nil
		case <-time.After(100 * time.Millisecond):
		}
	}
}
