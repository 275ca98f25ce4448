//go:build linux

package container

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// tree is a mount that is held by a descriptor, so that its source need not stay in sight.
type tree struct {
	Mount
	fd  int
	dir bool
}

func detach(mount Mount) (tree, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, mount.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err == nil && mount.Host {
		err = readOnly(fd, "", unix.AT_RECURSIVE)
	}
	var stat unix.Stat_t
	if err == nil {
		err = unix.Fstat(fd, &stat)
	}
	if errors.Is(err, unix.ENOSYS) {
		return tree{}, errors.New("the lab's containers need Linux 5.12 or later")
	}
	if err != nil {
		return tree{}, fmt.Errorf("opening %s: %w", mount.Source, err)
	}
	return tree{Mount: mount, fd: fd, dir: stat.Mode&unix.S_IFMT == unix.S_IFDIR}, nil
}

func (t tree) attach() error {
	err := makePoint(t.Target, t.dir)
	if err == nil {
		err = unix.MoveMount(t.fd, "", unix.AT_FDCWD, t.Target, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
	}
	if err != nil {
		return fmt.Errorf("mounting %s: %w", t.Target, err)
	}
	return nil
}

// makePoint makes a folder or an empty file, even below a folder of the machine.
func makePoint(path string, dir bool) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	parent := filepath.Dir(filepath.Clean(path))
	if err := makePoint(parent, true); err != nil {
		return err
	}
	create := func() error {
		if dir {
			return os.Mkdir(path, 0o755)
		}
		return os.WriteFile(path, nil, 0o644)
	}
	if err := create(); !errors.Is(err, unix.EROFS) {
		return err
	}
	if err := shadow(parent); err != nil {
		return err
	}
	return create()
}

// shadow replaces a read-only folder by one in memory that shows the same entries.
// An overlay would be simpler, but a user namespace may not put one over a folder that has mounts below it.
func shadow(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var trees []tree
	links := map[string]string{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if target, err := os.Readlink(path); err == nil {
			links[path] = target
			continue
		}
		tree, err := detach(Mount{Source: path, Target: path})
		if err != nil {
			return err
		}
		trees = append(trees, tree)
	}
	if err := mountMemory(dir); err != nil {
		return err
	}
	var errs []error
	for path, target := range links {
		errs = append(errs, os.Symlink(target, path))
	}
	for _, tree := range trees {
		errs = append(errs, tree.attach(), unix.Close(tree.fd))
	}
	return errors.Join(errs...)
}

func mountMemory(dir string) error { return unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=755") }

func readOnly(fd int, path string, flags uint) error {
	return unix.MountSetattr(fd, path, flags|unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}
