package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"
)

// aliases are the command line's other names: kubectl's plugin, and that plugin's completions.
var aliases = []string{"kubectl-ray", "kubectl_complete-ray"}

// modified is the time of every file, so that the same binary gives the same archive. Zip has no earlier one.
var modified = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

// contents are the files of an archive.
type contents struct{ license, cli, operator, server []byte }

func (r release) writeArchive(platform string) error {
	system, arch, _ := strings.Cut(platform, "/")
	license, licenseErr := os.ReadFile("LICENSE")
	cli, cliErr := r.build("raykeeper", system, arch)
	operator, operatorErr := r.build("raykeeper-operator", system, arch)
	server, serverErr := r.build("raykeeper-server", system, arch)
	if err := cmp.Or(licenseErr, cliErr, operatorErr, serverErr); err != nil {
		return err
	}
	pack, extension := packTar, "tar.gz"
	if system == "windows" {
		pack, extension = packZip, "zip"
	}
	var archive bytes.Buffer
	if err := pack(&archive, contents{license, cli, operator, server}); err != nil {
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

func archived(mode fs.FileMode, content []byte) *fstest.MapFile {
	return &fstest.MapFile{Data: content, Mode: mode, ModTime: modified}
}

// tree returns the files by name. The programs' names end in suffix.
func (c contents) tree(suffix string, alias *fstest.MapFile) fs.FS {
	tree := fstest.MapFS{
		"LICENSE":                     archived(0o644, c.license),
		"raykeeper" + suffix:          archived(0o755, c.cli),
		"raykeeper-operator" + suffix: archived(0o755, c.operator),
		"raykeeper-server" + suffix:   archived(0o755, c.server),
	}
	for _, name := range aliases {
		tree[name+suffix] = alias
	}
	return tree
}

func packTar(w io.Writer, files contents) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	link := archived(fs.ModeSymlink|0o755, []byte("raykeeper"))
	return errors.Join(archive.AddFS(files.tree("", link)), archive.Close(), compressed.Close())
}

// packZip holds copies, since a link on Windows takes a privilege.
func packZip(w io.Writer, files contents) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files.tree(".exe", archived(0o755, files.cli))), archive.Close())
}
