//go:build unix

package archive

import "syscall"

// volumeSize returns the size of the file system that holds a folder.
func volumeSize(dir string) (int64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(dir, &stat)
	return int64(stat.Blocks) * int64(stat.Bsize), err //nolint:unconvert // The types differ between systems.
}
