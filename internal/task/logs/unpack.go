package logs

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// limits bound what one Pod can put on the user's disk.
type limits struct {
	bytes   int64
	entries int
}

// unpack writes an archive's regular files under root. Any program in the Pod can shape the
// archive, so it makes no link or device, takes over no mode, and writes nowhere else.
func unpack(root *os.Root, from io.Reader, left limits) (files int, skipped []string, err error) {
	archive := tar.NewReader(from)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, skipped, nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return files, skipped, err
		}
		left.entries--
		if left.entries < 0 {
			return files, skipped, errors.New("it holds too many files; fetch the rest with kubectl cp")
		}
		name := filepath.FromSlash(header.Name)
		safeName := filepath.IsLocal(name) && !strings.ContainsFunc(name, unicode.IsControl)
		switch {
		case header.Typeflag == tar.TypeDir:
			continue
		case header.Typeflag != tar.TypeReg, !safeName, header.Size > left.bytes:
			skipped = append(skipped, header.Name)
			continue
		}
		left.bytes -= header.Size
		if err := write(root, name, archive); err != nil {
			return files, skipped, fmt.Errorf("writing %q: %w", name, err)
		}
		files++
	}
}

func write(root *os.Root, name string, from io.Reader) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o750); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}
