package logs

import (
	"archive/tar"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestUnpack(t *testing.T) {
	file := func(name string) tar.Header {
		return tar.Header{Name: name, Typeflag: tar.TypeReg, Size: 4, Mode: 0o4777}
	}
	for name, c := range map[string]struct {
		entries []tar.Header
		cut     int
		want    []string
		skipped int
		fails   bool
	}{
		"files": {entries: []tar.Header{{Name: "./", Typeflag: tar.TypeDir}, file("./a.log"),
			file("./old/b.log")}, want: []string{"out/a.log", "out/old/b.log"}},
		"names that leave": {entries: []tar.Header{file("../a"), file("b/../../a"), file("OUTSIDE")}, skipped: 3},
		"a control code":   {entries: []tar.Header{file("a\x1b[2J")}, skipped: 1},
		"a link and a file in it": {entries: []tar.Header{{Name: "up", Typeflag: tar.TypeSymlink, Linkname: ".."}, file("up/a")},
			want: []string{"out/up/a"}, skipped: 1},
		"other types": {entries: []tar.Header{{Name: "h", Typeflag: tar.TypeLink, Linkname: "../a"},
			{Name: "f", Typeflag: tar.TypeFifo}}, skipped: 2},
		"a link that was there": {entries: []tar.Header{file("planted/a")}, fails: true},
		"too many bytes":        {entries: []tar.Header{file("a"), file("b"), file("c")}, want: []string{"out/a", "out/b"}, skipped: 1},
		"too many entries": {entries: []tar.Header{file("a"), file("a"), file("a"), file("a")},
			want: []string{"out/a"}, skipped: 1, fails: true},
		"cut short": {entries: []tar.Header{file("a")}, cut: 1534, want: []string{"out/a"}, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			top := t.TempDir()
			archive := archiveOf(t, top, c.entries)
			made := errors.Join(os.Mkdir(top+"/out", 0o750), os.Symlink("..", top+"/out/planted"))
			root, err := os.OpenRoot(top + "/out")
			if err := errors.Join(made, err); err != nil {
				t.Fatal(err)
			}
			defer func() { _ = root.Close() }()
			archive.Truncate(archive.Len() - c.cut)
			_, skipped, err := unpack(root, archive, limits{bytes: 10, entries: 3})
			if len(skipped) != c.skipped || (err != nil) != c.fails {
				t.Errorf("skipped %q, with the error %v", skipped, err)
			}
			var got []string
			_ = fs.WalkDir(os.DirFS(top), ".", func(path string, entry fs.DirEntry, _ error) error {
				if info, _ := entry.Info(); !entry.IsDir() && path != "out/planted" {
					got = append(got, path)
					if info.Mode() != 0o600 {
						t.Errorf("%s has the mode %s", path, info.Mode())
					}
				}
				return nil
			})
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// archiveOf gives the entry named OUTSIDE an absolute path in top.
func archiveOf(t *testing.T, top string, entries []tar.Header) *bytes.Buffer {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, header := range entries {
		if header.Name == "OUTSIDE" {
			header.Name = filepath.Join(top, "a")
		}
		if err := writer.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
		_, _ = writer.Write(make([]byte, header.Size))
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return &archive
}
