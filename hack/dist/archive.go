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

// aliases are the command line's other names: kubectl's plugin, and that plugin's completions.
var aliases = []string{"kubectl-ray", "kubectl_complete-ray"}

// modified is the time of every file, so that the same binary gives the same archive. Zip has no earlier one.
var modified = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

// contents are the files of an archive.
type contents struct{ license, cli, operator []byte }

func (r release) writeArchive(platform string) (err error) {
	system, arch, _ := strings.Cut(platform, "/")
	var files contents
	files.license, err = os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	files.cli, err = r.build("raykeeper", system, arch)
	if err != nil {
		return err
	}
	files.operator, err = r.build("raykeeper-operator", system, arch)
	if err != nil {
		return err
	}
	pack, extension := packTar, "tar.gz"
	if system == "windows" {
		pack, extension = packZip, "zip"
	}
	var archive bytes.Buffer
	if err := pack(&archive, files); err != nil {
		return err
	}
	name := fmt.Sprintf("raykeeper_%s_%s_%s.%s", r.version, system, arch, extension)
	return os.WriteFile(filepath.Join(r.folder, name), archive.Bytes(), 0o644)
}

func (r release) build(program, system, arch string) ([]byte, error) {
	file := filepath.Join(r.folder, program)
	defer os.Remove(file)
	env := []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + arch}
	ldflags := "-s -w -X github.com/raykeeper/raykeeper/internal/version.Current=" + r.version
	_, err := run(env, "go", "build", "-tags", "grpcnotrace", "-trimpath", "-ldflags", ldflags, "-o", file, "./cmd/"+program)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

func packTar(w io.Writer, files contents) (err error) {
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
	add(tar.Header{Name: "LICENSE", Mode: 0o644}, files.license)
	add(tar.Header{Name: "raykeeper", Mode: 0o755}, files.cli)
	add(tar.Header{Name: "raykeeper-operator", Mode: 0o755}, files.operator)
	for _, alias := range aliases {
		add(tar.Header{Name: alias, Mode: 0o755, Typeflag: tar.TypeSymlink, Linkname: "raykeeper"}, nil)
	}
	return errors.Join(err, archive.Close(), compressed.Close())
}

// packZip holds copies, since a link on Windows takes a privilege.
func packZip(w io.Writer, files contents) (err error) {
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
	add("LICENSE", 0o644, files.license)
	for _, name := range append([]string{"raykeeper"}, aliases...) {
		add(name+".exe", 0o755, files.cli)
	}
	add("raykeeper-operator.exe", 0o755, files.operator)
	return errors.Join(err, archive.Close())
}
