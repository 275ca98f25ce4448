//go:build linux

package programs

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// fakeConda puts a conda on PATH that runs script with the prefix as $5.
func fakeConda(t *testing.T, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "conda"), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

func TestInstallRecoversAndRunsOnce(t *testing.T) {
	cache := Cache(t.TempDir())
	fakeConda(t, `mkdir "$5"; echo the disk is full; exit 1`)
	if err := cache.Install(io.Discard, Helm); !strings.Contains(fmt.Sprint(err), "the disk is full") || cache.Installed(Helm) {
		t.Fatalf("a failed installation gave %v, and installed = %t", err, cache.Installed(Helm))
	}
	fakeConda(t, `mkdir "$5" && echo run >> "$5/../runs" && sleep 0.2`)
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			if err := cache.Install(io.Discard, Helm); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if runs, _ := os.ReadFile(filepath.Join(string(cache), "runs")); string(runs) != "run\n" || !cache.Installed(Helm) {
		t.Errorf("got runs %q and installed = %t, want one run that worked", runs, cache.Installed(Helm))
	}
}

func TestInstallSaysWhatIsMissing(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if err := Cache(t.TempDir()).Install(io.Discard, Helm); !strings.Contains(fmt.Sprint(err), "Install micromamba") {
		t.Errorf("got %v, want advice to install micromamba", err)
	}
}
