package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// standIn returns the headers of an executable with one segment.
func standIn(machine elf.Machine, segment elf.ProgType) []byte {
	head := must(binary.Append(nil, binary.LittleEndian, elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1,
	}))
	return must(binary.Append(head, binary.LittleEndian, elf.Prog64{Type: uint32(segment)}))
}

var binaries = map[string][]byte{
	"amd64": standIn(elf.EM_X86_64, elf.PT_LOAD),
	"arm64": standIn(elf.EM_AARCH64, elf.PT_LOAD),
}

func writeFile(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func runOnStandIns(t *testing.T, flags ...string) error {
	dir := t.TempDir()
	for architecture, binary := range binaries {
		for _, program := range programs {
			writeFile(t, filepath.Join(dir, architecture, program), binary)
		}
	}
	return run(append(flags, "-version", "1.2.3", dir+"/amd64", dir+"/arm64"), io.Discard)
}

// startRegistry starts a registry that takes the password "right", and logs Docker in to it.
func startRegistry(t *testing.T, password string) string {
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != "right" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	host, home := server.Listener.Addr().String(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("DOCKER_CONFIG", home)
	writeFile(t, home+"/config.json", fmt.Appendf(nil, `{"auths": {%q: {"username": "ci", "password": %q}}}`, host, password))
	return host
}

func readArchive(t *testing.T, path string) v1.ImageIndex {
	dir, archive := t.TempDir(), tar.NewReader(bytes.NewReader(must(os.ReadFile(path))))
	for header, err := archive.Next(); !errors.Is(err, io.EOF); header, err = archive.Next() {
		if must(header, err).Typeflag == tar.TypeReg {
			writeFile(t, filepath.Join(dir, header.Name), must(io.ReadAll(archive)))
		}
	}
	root := must(layout.ImageIndexFromPath(dir))
	return must(root.ImageIndex(must(root.IndexManifest()).Manifests[0].Digest))
}

func TestFileAndRegistryGetTheSameImage(t *testing.T) {
	repository, file := startRegistry(t, "right")+"/team/raykeeper", t.TempDir()+"/image.tar"
	if err := errors.Join(runOnStandIns(t, "-output", file), runOnStandIns(t, "-push", repository)); err != nil {
		t.Fatal(err)
	}
	written := readArchive(t, file)
	pushed := must(remote.Index(must(name.NewTag(repository+":1.2.3")), remote.WithAuth(&authn.Basic{Username: "ci", Password: "right"})))
	if err := errors.Join(validate.Index(written), validate.Index(pushed)); err != nil {
		t.Fatal(err)
	}
	if a, b := must(written.Digest()), must(pushed.Digest()); a != b {
		t.Errorf("wrote %s but pushed %s", a, b)
	}

	got := map[string][]byte{}
	for _, entry := range must(pushed.IndexManifest()).Manifests {
		image := must(pushed.Image(entry.Digest))
		config := must(image.ConfigFile())
		if !config.Platform().Equals(*entry.Platform) || config.Config.User != "65532:65532" ||
			!cmp.Equal(config.Config.Entrypoint, []string{"/raykeeper-operator"}) {
			t.Errorf("%s has the config %+v", entry.Platform, config)
		}
		content := tar.NewReader(mutate.Extract(image))
		for _, program := range []string{"raykeeper-operator", "raykeeper-server"} {
			if header := must(content.Next()); header.Name != program || header.Mode != 0o555 {
				t.Errorf("%s holds %s with mode %o, want %s", entry.Platform, header.Name, header.Mode, program)
			}
			got[entry.Platform.Architecture] = must(io.ReadAll(content))
		}
		for _, alias := range []string{"manager", "raykeeper"} {
			link := must(content.Next())
			if link.Name != alias || link.Typeflag != tar.TypeSymlink || link.Linkname != "raykeeper-operator" {
				t.Errorf("%s holds %+v, want /%s to lead to the program", entry.Platform, link, alias)
			}
		}
	}
	if diff := cmp.Diff(binaries, got); diff != "" {
		t.Errorf("binaries (-want +got):\n%s", diff)
	}
}

func TestErrorsNameTheFix(t *testing.T) {
	second := func(_ any, err error) error { return err }
	for fix, err := range map[string]error{
		"docker login":      runOnStandIns(t, "-push", startRegistry(t, "wrong")+"/raykeeper:mine"),
		"-output or -push":  runOnStandIns(t),
		"names no registry": second(parseTarget("team/raykeeper", "1.2.3")),
		"not of the form":   second(parseTarget("two words", "1.2.3")),
		"GOOS=linux":        second(platformOf([]byte("#!/bin/sh\n"))),
		"CGO_ENABLED=0":     second(platformOf(standIn(elf.EM_X86_64, elf.PT_INTERP))),
		"GOARCH=amd64":      second(platformOf(standIn(elf.EM_RISCV, elf.PT_LOAD))),
	} {
		if err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("got the error %v, want one with %q", err, fix)
		}
	}
}
