package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestBadInputWritesNothing(t *testing.T) {
	for want, spoil := range map[string]func(*release){
		"1.2.3-rc.1":           func(r *release) { r.version = "v1.2.3" },
		"linux/amd64":          func(r *release) { r.platforms = []string{"linux"} },
		"at least one OS/ARCH": func(r *release) { r.platforms = nil },
		"REGISTRY/NAME[:TAG]":  func(r *release) { r.image = "registry.example.com/a,b=c" },
	} {
		r := release{version: "1.2.3", folder: filepath.Join(t.TempDir(), "new"), helm: "helm", platforms: []string{"linux/arm64"}}
		spoil(&r)
		if err := r.write(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if _, err := os.Stat(r.folder); err == nil {
			t.Errorf("%s: the folder was made", want)
		}
	}
}

func TestImageValues(t *testing.T) {
	for image, want := range map[string]string{
		"": "",
		"registry.example.com:5000/team/raykeeper": "--set-string image.repository=registry.example.com:5000/team/raykeeper,image.tag=",
		"registry.example.com/raykeeper:7":         "--set-string image.repository=registry.example.com/raykeeper,image.tag=7",
	} {
		if got, err := imageValues(image); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, %v, want %q", image, got, err, want)
		}
	}
}

func TestZipHasTheBinaryUnderEachName(t *testing.T) {
	var packed bytes.Buffer
	if err := packZip(&packed, contents{[]byte("license"), []byte("binary"), []byte("operator"), []byte("server")}); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"LICENSE": "license", "raykeeper.exe": "binary", "kubectl-ray.exe": "binary", "kubectl_complete-ray.exe": "binary",
		"raykeeper-operator.exe": "operator", "raykeeper-server.exe": "server",
	} {
		if got, err := fs.ReadFile(archive, name); string(got) != want {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, want)
		}
	}
}

func TestTarLinksTheOtherNamesToTheBinary(t *testing.T) {
	var packed bytes.Buffer
	if err := packTar(&packed, contents{[]byte("license"), []byte("binary"), []byte("operator"), []byte("server")}); err != nil {
		t.Fatal(err)
	}
	plain, err := gzip.NewReader(&packed)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	archive := tar.NewReader(plain)
	for h, err := archive.Next(); err == nil; h, err = archive.Next() {
		got = append(got, fmt.Sprintf("%s %o %d %d %s", h.Name, h.Mode, h.ModTime.UTC().Year(), h.Size, h.Linkname))
	}
	want := []string{
		"LICENSE 644 1980 7 ", "kubectl-ray 755 1980 0 raykeeper", "kubectl_complete-ray 755 1980 0 raykeeper",
		"raykeeper 755 1980 6 ", "raykeeper-operator 755 1980 8 ", "raykeeper-server 755 1980 6 ",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
