package volume

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// payload maps paths in a volume to files.
type payload map[string]file

type file struct {
	text string
	mode fs.FileMode
}

// current is the link through which every file is reached. Programs that watch volumes know its name.
const current = "..data"

// write replaces all files atomically, in the kubelet's layout: it fills a new folder, then moves a link.
func (p payload) write(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	version := time.Now().UTC().Format("..2006_01_02_15_04_05.000000000")
	if err := p.fill(filepath.Join(dir, version)); err != nil {
		return err
	}
	link := filepath.Join(dir, current)
	old, _ := os.Readlink(link)
	if err := errors.Join(os.Symlink(version, link+"_tmp"), os.Rename(link+"_tmp", link)); err != nil {
		return err
	}
	for path := range p {
		top, _, _ := strings.Cut(filepath.Clean(path), "/")
		if err := os.Symlink(filepath.Join(current, top), filepath.Join(dir, top)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if old == "" {
		return nil
	}
	return prune(dir, old)
}

func (p payload) fill(dir string) error {
	errs := []error{os.Mkdir(dir, 0o755)}
	for path, file := range p {
		path = filepath.Join(dir, path)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(file.text), 0o600), os.Chmod(path, file.mode))
	}
	return errors.Join(errs...)
}

// prune removes the old version, and the links to files that only it had.
func prune(dir, old string) error {
	entries, err := os.ReadDir(filepath.Join(dir, old))
	errs := []error{err}
	for _, entry := range entries {
		link := filepath.Join(dir, entry.Name())
		if _, err := os.Stat(link); errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, os.Remove(link))
		}
	}
	return errors.Join(append(errs, os.RemoveAll(filepath.Join(dir, old)))...)
}
