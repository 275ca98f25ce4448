package upload

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inProject makes the files, and works among them.
func inProject(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o750))
		must(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func contents(t *testing.T, p Package) (names []string) {
	t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(p.Data), int64(len(p.Data)))
	must(t, err)
	for _, file := range archive.File {
		names = append(names, file.Name)
	}
	return names
}

func TestIgnorePatterns(t *testing.T) {
	for _, c := range []struct {
		lines, path    string
		isDir, ignored bool
	}{
		{"*.log", "a/b/c.log", false, true},
		{"*.log\r\n!keep.log\r", "a/keep.log", false, false},
		{"/data", "data", true, true},
		{"/data", "a/data", true, false},
		{"a/data", "b/a/data", true, false},
		{"data/", "a/data", true, true},
		{"data/", "a/data", false, false},
		{"data/**", "data", true, false},
		{"data/**", "data/a/b", false, true},
		{"a/**/z", "a/z", false, true},
		{"*.py[cod]", "x.pyc", false, true},
		{"{a,b}", "a", false, false},
		{"{a,b}", "{a,b}", false, true},
		{"#a", "#a", false, false},
		{`\#a  `, "#a", false, true},
		{"[", "x", false, false},
	} {
		if got := parseIgnore("", strings.Split(c.lines, "\n")).ignores(c.path, c.isDir); got != c.ignored {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestPack(t *testing.T) {
	inProject(t, map[string]string{
		"app/main.py": "", "app/.git/HEAD": "", "app/.gitignore": "*.tmp", "app/sub/a.tmp": "",
		"app/sub/.rayignore": "/x", "app/sub/x": "", "app/x": "", "app/secret": "",
		"lib/shapes/__init__.py": "", "single.py": "", "w-1-py3-none-any.whl": "wheel",
		"requirements.txt": "# pinned\r\nrequests==2\r\n\r\n", "conda.yml": "dependencies: [pip]",
	})
	must(t, os.Symlink("..", "app/sub/loop"))
	must(t, os.Symlink("absent", "app/broken"))
	must(t, os.Symlink("../single.py", "app/linked.py"))
	env := map[string]any{
		"working_dir": "app", "excludes": []any{"secret"}, "pip": "requirements.txt", "conda": "conda.yml",
		"py_modules": []any{"lib/shapes/", "single.py", "w-1-py3-none-any.whl", "s3://bucket/m.zip"},
	}
	var warnings []string
	packages, err := NewPacker(func(text string) { warnings = append(warnings, text) }).Pack(t.Context(), env)
	must(t, err)
	want := []any{
		[]string{".gitignore", "linked.py", "main.py", "sub/", "sub/.rayignore", "x"}, []string{"shapes/__init__.py"},
		[]string{"single.py"}, "wheel", 2,
		map[string]any{
			"working_dir": "gcs://" + packages[0].Name, "excludes": []any{"secret"}, "pip": []any{"requests==2"},
			"conda": map[string]any{"dependencies": []any{"pip"}},
			"py_modules": []any{"gcs://" + packages[1].Name, "gcs://" + packages[2].Name, "gcs://w-1-py3-none-any.whl",
				"s3://bucket/m.zip"},
		},
	}
	got := []any{contents(t, packages[0]), contents(t, packages[1]), contents(t, packages[2]), string(packages[3].Data), len(warnings), env}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheNameFollowsTheContents(t *testing.T) {
	inProject(t, map[string]string{"main.py": "1"})
	name := func() string {
		packages, err := NewPacker(nil).Pack(t.Context(), map[string]any{"working_dir": "."})
		must(t, err)
		return packages[0].Name
	}
	first := name()
	must(t, os.Chtimes("main.py", time.Unix(1e9, 0), time.Unix(1e9, 0)))
	touched := name()
	must(t, os.WriteFile("main.py", []byte("2"), 0o600))
	if edited := name(); touched != first || edited == first {
		t.Errorf("first %s, touched %s, edited %s", first, touched, edited)
	}
}

func TestRefusals(t *testing.T) {
	noise := make([]byte, 20<<10)
	_, _ = rand.Read(noise)
	inProject(t, map[string]string{"models/weights": string(noise), "main.py": "", "big.zip": string(noise)})
	packer := NewPacker(nil)
	packer.Limit = 10 << 10
	for want, env := range map[string]map[string]any{
		"models (20.0 KiB)":           {"working_dir": "."},
		"more than 10.0 KiB":          {"working_dir": "big.zip"},
		"a directory or a .zip file":  {"working_dir": "main.py"},
		"a .py file or a .whl file":   {"py_modules": []any{"big.zip"}},
		"pip must be a list of packa": {"pip": map[string]any{"packages": "absent.txt"}},
	} {
		if _, err := packer.Pack(t.Context(), env); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
