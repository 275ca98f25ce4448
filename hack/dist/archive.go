package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// The binary's other names: kubectl's plugin, and that plugin's completions.
var aliases = []string{"kubectl-ray", "kubectl_complete-ray"}

// With one time for every file, the same binary gives the same archive. Zip knows no earlier one.
var modified = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

func (r release) writeArchive(platform string) error {
	system, arch, _ := strings.Cut(platform, "/")
	binary, err := r.build(system, arch)
	if err != nil {
		return err
	}
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	pack, extension := packTar, "tar.gz"
	if system == "windows" {
		pack, extension = packZip, "zip"
	}
	var archive bytes.Buffer
	if err := pack(&archive, binary, license); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.folder, fmt.Sprintf("raykeeper_%s_%s_%s.%s", r.version, system, arch, extension)), archive.Bytes(), 0o644)
}

func (r release) build(system, arch string) ([]byte, error) {
	file := filepath.Join(r.folder, "raykeeper")
	defer os.Remove(file)
	if _, err := run([]string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + arch}, "go", "build", "-tags", "grpcnotrace", "-trimpath", "-o", file,
		"-ldflags", "-s -w -X github.com/raykeeper/raykeeper/internal/version.Current="+r.version, "./cmd/raykeeper"); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

func packTar(w io.Writer, binary, license []byte) (err error) {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	add := func(header tar.Header, content []byte) {
		header.ModTime, header.Size = modified, int64(len(content))
		if err == nil {
			err = archive.WriteHeader(&header)
		}
		if err == nil {
			_, err = archive.Write(content)
		}
	}
	add(tar.Header{Name: "LICENSE", Mode: 0o644}, license)
	add(tar.Header{Name: "raykeeper", Mode: 0o755}, binary)
	for _, alias := range aliases {
		add(tar.Header{Name: alias, Mode: 0o755, Typeflag: tar.TypeSymlink, Linkname: "raykeeper"}, nil)
	}
	return errors.Join(err, archive.Close(), compressed.Close())
}

// packZip holds copies, since a link on Windows takes a privilege.
func packZip(w io.Writer, binary, license []byte) (err error) {
	archive := zip.NewWriter(w)
	add := func(name string, mode fs.FileMode, content []byte) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: modified}
		header.SetMode(mode)
		var file io.Writer
		if err == nil {
			file, err = archive.CreateHeader(header)
		}
		if err == nil {
			_, err = file.Write(content)
		}
	}
	add("LICENSE", 0o644, license)
	for _, name := range append([]string{"raykeeper"}, aliases...) {
		add(name+".exe", 0o755, binary)
	}
	return errors.Join(err, archive.Close())
}
