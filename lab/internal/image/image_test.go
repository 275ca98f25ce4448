package image

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/raykeeper/raykeeper/lab/internal/programs"
)

func TestPull(t *testing.T) {
	store := Store{Cache: programs.Cache(t.TempDir()), Operator: os.Args[0]}
	env, err := programs.Ray(programs.DefaultRay)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(filepath.Join(store.Cache.Dir(env), ".installed"), 0o755); err != nil {
		t.Fatal(err)
	}
	for reference, want := range map[string]string{
		"raykeeper":                           "user nonroot.",
		"localhost:5000/team/raykeeper:v1":    "user nonroot.",
		"rayproject/ray:2.54.0":               "user ray.",
		"mirror/rayproject/ray-ml:2.54.0-gpu": "user ray.",
		"rayproject/ray:2.54.0@sha256:abc":    "user ray.",
		"rayproject/ray":                      `in place of tag "latest"`,
		"rayproject/ray:2.9.0":                `Running Ray 2.54.0 in place of tag "2.9.0"`,
		"rayproject/ray:2.39.0-py311":         "lab run --ray 2.39.0",
		"notrayproject/ray:2.54.0":            "not found",
		"localhost:5000/busybox":              `repository "localhost:5000/busybox" not found`,
	} {
		img, err := store.Pull(reference)
		if got := fmt.Sprintf("user %s%s. %v", img.User, img.Warning, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want it to contain %q", reference, got, want)
		}
	}
	store.Operator += "-absent"
	if _, err := store.Pull("raykeeper"); !strings.Contains(fmt.Sprint(err), "make build") {
		t.Errorf("without the operator: got %v, want advice to run make build", err)
	}
}
