//go:build linux

package container

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/raykeeper/raykeeper/lab/internal/sandbox"
)

// system is what every container borrows from the machine, where the machine has it.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/sys/devices/system",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release", "/etc/protocols", "/etc/services", "/etc/ssl/certs", "/etc/terminfo",
}

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// enterRoot makes a root in memory and moves into it. Mounts are attached after the move,
// so that no link in a volume can lead a mount point out of the container.
func enterRoot(spec Spec) error {
	mounts, links := borrowed()
	mounts = append(mounts, spec.Mounts...)
	slices.SortStableFunc(mounts, func(a, b Mount) int {
		return cmp.Compare(len(filepath.Clean(a.Target)), len(filepath.Clean(b.Target)))
	})
	trees := make([]tree, len(mounts))
	for i, mount := range mounts {
		var err error
		trees[i], err = detach(mount)
		if err != nil {
			return err
		}
	}
	if err := pivot(); err != nil {
		return fmt.Errorf("making the root: %w", err)
	}
	if err := populate(spec, links); err != nil {
		return err
	}
	for _, tree := range trees {
		if err := tree.attach(); err != nil {
			return err
		}
	}
	if err := makePoint(spec.Dir, true); err != nil {
		return fmt.Errorf("workingDir: %w", err)
	}
	return seal(spec, trees)
}

func borrowed() (mounts []Mount, links map[string]string) {
	links = map[string]string{
		"/var/run": "../run", "/dev/ptmx": "pts/ptmx", "/dev/fd": "/proc/self/fd",
		"/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
	}
	for _, path := range slices.Concat(system, devices) {
		if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
			links[path] = target
		} else if _, err := os.Stat(path); err == nil {
			mounts = append(mounts, Mount{Source: path, Target: path, Host: true})
		}
	}
	return mounts, links
}

func pivot() error {
	// Any folder would serve: the new root covers it in this mount namespace alone.
	if err := mountMemory(sandbox.Scratch); err != nil {
		return err
	}
	if err := errors.Join(os.Chdir(sandbox.Scratch), os.Mkdir(sandbox.Scratch+"/proc", 0o755)); err != nil {
		return err
	}
	// The kernel grants a new /proc only while the old one is still in sight.
	if err := unix.Mount("proc", "proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}

func populate(spec Spec, links map[string]string) error {
	unix.Umask(0o022)
	var errs []error
	for _, dir := range append([]string{"/tmp", "/var/tmp", "/run", "/etc", "/dev/pts"}, spec.Folders...) {
		errs = append(errs, os.MkdirAll(dir, 0o755))
	}
	for path, target := range links {
		errs = append(errs, os.Symlink(target, path))
	}
	for path, text := range spec.Files {
		errs = append(errs, os.WriteFile(path, []byte(text), 0o644))
	}
	errs = append(errs, os.Chmod("/tmp", 0o777|os.ModeSticky), unix.Mount("devpts", "/dev/pts", "devpts", 0, "newinstance,ptmxmode=0666"))
	return errors.Join(errs...)
}

// seal comes last, since a read-only volume may hold the mount point of another.
func seal(spec Spec, trees []tree) error {
	var errs []error
	for _, tree := range trees {
		if tree.ReadOnly {
			errs = append(errs, readOnly(tree.fd, "", 0))
		}
	}
	// Access to these is checked against the real user, who may be the machine's root.
	for _, path := range []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"} {
		if _, err := os.Stat(path); err == nil {
			errs = append(errs, unix.Mount(path, path, "", unix.MS_BIND, ""), readOnly(unix.AT_FDCWD, path, 0))
		}
	}
	if spec.ReadOnlyRoot {
		errs = append(errs, readOnly(unix.AT_FDCWD, "/", 0))
	}
	null, err := unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return errors.Join(append(errs, err, unix.Dup3(null, 0, 0))...)
}
