//go:build linux

// Package namespace makes and enters the namespaces that the containers of a Pod share.
package namespace

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Set is a network, a host-name and an IPC namespace.
type Set struct{ files []*os.File }

// New makes a set with the given host name.
func New(hostname string) (*Set, error) {
	s := &Set{}
	err := OnThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC); err != nil {
			return err
		}
		for _, kind := range []string{"net", "uts", "ipc"} {
			file, err := os.Open("/proc/thread-self/ns/" + kind)
			if err != nil {
				return err
			}
			s.files = append(s.files, file)
		}
		return unix.Sethostname([]byte(hostname))
	})
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("making namespaces: %w", err)
	}
	return s, nil
}

// Network returns a descriptor of the network namespace.
func (s *Set) Network() int { return int(s.files[0].Fd()) }

// Do calls f inside the set. Sockets and processes that f makes stay there; its goroutines do not.
func (s *Set) Do(f func() error) error {
	return OnThread(func() error {
		for _, file := range s.files {
			if err := unix.Setns(int(file.Fd()), 0); err != nil {
				return fmt.Errorf("entering the Pod's namespaces: %w", err)
			}
		}
		return f()
	})
}

// Close lets the kernel free the namespaces once nothing runs in them.
func (s *Set) Close() {
	for _, file := range s.files {
		_ = file.Close()
	}
}

// OnThread calls f on a thread that ends with it, so that f may change the thread's namespaces.
func OnThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- f()
	}()
	return <-done
}
