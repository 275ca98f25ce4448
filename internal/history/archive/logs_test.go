package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/raykeeper/raykeeper/internal/history/record"
)

// numbered is a log in which every part is known by its content.
var numbered = func() (log []byte) {
	for len(log) < 24*record.Block {
		log = fmt.Appendf(log, "the line at %d\n", len(log))
	}
	return log
}()

func readText(t fataler, text Text) string {
	t.Helper()
	var read strings.Builder
	check(t, text.CopyTo(context.Background(), &read))
	if int64(read.Len()) != text.Len() {
		t.Fatal("the length is ", text.Len(), " but ", read.Len(), " bytes were read")
	}
	return read.String()
}

// wantedText is what a reader is to get of a log whose file holds numbered.
func wantedText(l record.Log) string {
	t, stored := Text{log: l, to: l.Size}, numbered[l.Dropped:]
	return t.droppedLine() + string(stored[:l.GapStart]) + t.gapLine() + string(stored[l.GapEnd:l.Size])
}

// Whatever is done to a log, and wherever the server crashes, a reader gets the last commit whole.
func TestACrashLeavesTheLastCommit(t *testing.T) {
	parent, ctx := t.TempDir(), t.Context()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(parent, "")
		check(t, err)
		defer os.RemoveAll(dir)
		a := open(t, dir, Limits{Age: month})
		folder, committed := a.NewFolder("id", "pod"), record.Log{}
		folder.Logs["a"] = &record.Log{}
		check(t, folder.Commit(ctx))
		actions := rapid.SampledFrom([]string{"grow", "grow", "cut", "drop", "commit", "crash"})
		for _, action := range rapid.SliceOfN(actions, 1, 7).Draw(t, "actions") {
			l := folder.Logs["a"]
			next := *l
			switch action {
			case "grow":
				gained := numbered[l.Dropped+l.Size:][:rapid.SampledFrom([]int{1, 999, record.Block, 3 * record.Block}).Draw(t, "bytes")]
				// The source fails after it has given these.
				_ = folder.Append(ctx, "a", l, io.MultiReader(bytes.NewReader(gained), iotest.ErrReader(io.ErrUnexpectedEOF)))
				if l.Size != next.Size+int64(len(gained)) {
					t.Fatalf("%d bytes took the log from %d to %d", len(gained), next.Size, l.Size)
				}
			case "cut":
				next.GapStart, next.GapEnd = l.Cut(l.Size, record.LeastShare)
				folder.Replace("a", l, next)
			case "drop":
				next.Drop()
				folder.Replace("a", l, next)
			case "commit":
				check(t, folder.Commit(ctx))
				committed = *l
			case "crash":
				folder, err = a.Folder(ctx, "id", "pod")
				check(t, err)
			}
		}
		stored, err := open(t, dir, Limits{Age: month}).Folder(ctx, "id", "pod")
		check(t, err)
		text, err := stored.Text("a")
		check(t, err)
		if got, want := readText(t, text), wantedText(committed); got != want {
			t.Fatalf("got %d bytes that are not the %d of %+v", len(got), len(want), committed)
		}
	})
}

func TestPartsOfALog(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	folder, l := open(t, dir, Limits{Age: month}).NewFolder("id", "pod"), &record.Log{}
	const name = "../../../../escape"
	folder.Logs[name] = l
	check(t, folder.Append(ctx, name, l, bytes.NewReader(numbered)))
	next := *l
	next.GapStart, next.GapEnd = l.Cut(l.Size, 4*record.Block)
	folder.Replace(name, l, next)
	check(t, folder.Commit(ctx))
	if files, _ := filepath.Glob(filepath.Join(dir, records, "id/logs/pod/*")); len(files) != 5 {
		t.Errorf("want the index and four blocks, got %q", files)
	}
	text, err := folder.Text(name)
	check(t, err)
	lines := strings.SplitAfter(wantedText(*l), "\n")
	lines = lines[:len(lines)-1]
	for _, count := range []int{1, 2, 9000, len(lines) + 1} {
		tail, err := text.Tail(ctx, count)
		check(t, err)
		if got := readText(t, tail); got != strings.Join(lines[max(0, len(lines)-count):], "") {
			t.Errorf("the last %d lines start with %.40q", count, got)
		}
	}
	for want, part := range map[string]Text{
		"the line at 14\n": text.Between(14, 29),
		"":                 text.Between(1<<40, 1<<41),
		"\n[raykeeper: 5 bytes are left out here, to keep the session within its cap]\n": text.Between(9*record.Block, 9*record.Block+5),
	} {
		if got := readText(t, part); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if _, err := folder.Text("other"); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v for a log that there is not", err)
	}
}

func TestAFailedWriteLeavesTheEarlierObject(t *testing.T) {
	a := open(t, t.TempDir(), Limits{Age: month})
	check(t, a.Put(t.Context(), "id", "a.json", "earlier"))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	var got string
	if a.Put(ended, "id", "a.json", "later") == nil || a.Get(t.Context(), "id", "a.json", &got) != nil || got != "earlier" {
		t.Errorf("got %q", got)
	}
}
