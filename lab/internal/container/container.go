//go:build linux

// Package container runs a command as process 1 of new PID, mount and user namespaces, with a root of its own.
//
// The user namespace maps the container's user, and no other, to the lab's. So containers behave
// the same whether or not the lab runs as root.
package container

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/raykeeper/raykeeper/lab/internal/namespace"
	"github.com/raykeeper/raykeeper/lab/internal/sandbox"
)

// InitCommand is the hidden subcommand that must call [Init].
const InitCommand = "internal-container"

// Spec describes a container.
type Spec struct {
	Command      []string
	Env          []string
	Dir          string
	UID, GID     int
	ReadOnlyRoot bool
	// Folders and Files (path to text) are made in the root, before Mounts.
	Folders []string
	Files   map[string]string
	Mounts  []Mount
}

// Mount shows a file or folder of the sandbox inside a container.
type Mount struct {
	Source, Target string
	ReadOnly       bool
	// Host marks the machine's own files, in which not even a mount point may be made.
	Host bool
}

// Container is a container that has started.
type Container struct {
	spec    Spec
	process *os.Process
	done    chan struct{}
	status  int
}

// Start starts a container in a Pod's namespaces. It returns once the command has been executed.
func Start(pod *namespace.Set, spec Spec, output io.Writer) (*Container, error) {
	failure, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer failure.Close()
	encoded, _ := json.Marshal(spec) // It holds only text, numbers and booleans.
	cmd := sandbox.Self(InitCommand)
	cmd.Env = []string{}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(encoded), output, output
	cmd.ExtraFiles = []*os.File{writer}
	cmd.SysProcAttr = spec.identity()
	cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID
	cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP}
	if err := errors.Join(pod.Do(cmd.Start), writer.Close()); err != nil {
		return nil, err
	}
	if message, _ := io.ReadAll(failure); len(message) > 0 {
		_ = cmd.Wait()
		return nil, errors.New(string(message))
	}
	c := &Container{spec: spec, process: cmd.Process, done: make(chan struct{})}
	go func() {
		c.status, _ = sandbox.Wait(cmd)
		close(c.done)
	}()
	return c, nil
}

func (s Spec) identity() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Setsid:      true,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: s.UID, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: s.GID, HostID: os.Getegid(), Size: 1}},
	}
}

// Signal signals the main process, if it still runs.
func (c *Container) Signal(sig syscall.Signal) { _ = c.process.Signal(sig) }

// Done is closed once every process of the container has ended, and its output has been written.
func (c *Container) Done() <-chan struct{} { return c.done }

// Wait waits for the container's end, and returns its exit status.
func (c *Container) Wait() int {
	<-c.done
	return c.status
}
