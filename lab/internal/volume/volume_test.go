package volume

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestWriteReplacesAllFiles(t *testing.T) {
	dir := t.TempDir()
	for _, p := range []payload{{"old": {"1", 0o644}, "a/kept": {"1", 0o644}}, {"new": {"2", 0o644}, "a/kept": {"2", 0o400}}} {
		if err := p.write(dir); err != nil {
			t.Fatal(err)
		}
	}
	if text, err := os.ReadFile(filepath.Join(dir, "a/kept")); string(text) != "2" {
		t.Errorf("a/kept holds %q, %v; want 2", text, err)
	}
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if len(names) != 4 || strings.Join(names[1:], " ") != "..data a new" {
		t.Errorf("the volume holds %q, want one version, ..data, a and new", names)
	}
}

func TestSubPathStaysInItsVolume(t *testing.T) {
	set := NewSet(t.TempDir(), nil, nil)
	dir := filepath.Join(set.dir, "data")
	if err := errors.Join(os.Mkdir(dir, 0o755), os.Symlink(t.TempDir(), filepath.Join(dir, "out"))); err != nil {
		t.Fatal(err)
	}
	for sub, allowed := range map[string]bool{"new/folder": true, "../other": false, "out": false, "out/new": false} {
		_, _, err := set.Resolve(corev1.VolumeMount{Name: "data", SubPathExpr: "$(SUB)"}, map[string]string{"SUB": sub})
		if (err == nil) != allowed {
			t.Errorf("subPath %q: got %v, want allowed = %t", sub, err, allowed)
		}
	}
}
