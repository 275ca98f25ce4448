//go:build linux

package container

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/raykeeper/raykeeper/lab/internal/namespace"
	"github.com/raykeeper/raykeeper/lab/internal/sandbox"
)

// Streams are the standard streams of a command. Any may be nil.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
	// Terminal, if set, is used for all three.
	Terminal *os.File
}

// Exec runs a further command in the container, and returns its exit status. It is killed if ctx ends.
func (c *Container) Exec(ctx context.Context, command []string, streams Streams) (int, error) {
	if len(command) == 0 {
		return 0, errors.New("no command given")
	}
	cmd := &exec.Cmd{Args: command, Env: c.spec.Env, Dir: c.spec.Dir, SysProcAttr: c.spec.identity()}
	// A program with threads cannot join a user namespace, so the command gets a new one with the container's mapping.
	cmd.SysProcAttr.Unshareflags = unix.CLONE_NEWUSER
	if err := connect(cmd, streams); err != nil {
		return 0, err
	}
	if err := namespace.OnThread(func() error { return c.startInside(cmd) }); err != nil {
		return 0, err
	}
	done := make(chan int, 1)
	go func() {
		status, _ := sandbox.Wait(cmd)
		done <- status
	}()
	select {
	case status := <-done:
		return status, nil
	case <-ctx.Done():
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		return 0, ctx.Err()
	}
}

func connect(cmd *exec.Cmd, streams Streams) error {
	if tty := streams.Terminal; tty != nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
		cmd.SysProcAttr.Setctty = true
		return nil
	}
	cmd.Stdout, cmd.Stderr = streams.Out, streams.Err
	if streams.In == nil {
		return nil
	}
	// With cmd.Stdin, Wait would go on waiting for input after the command has ended.
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(in, streams.In)
		_ = in.Close()
	}()
	return nil
}

func (c *Container) startInside(cmd *exec.Cmd) error {
	// A thread may change its mount namespace only once its root and folder are its own.
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return err
	}
	var joined error
	err := c.process.WithHandle(func(pidfd uintptr) {
		joined = unix.Setns(int(pidfd), unix.CLONE_NEWNS|unix.CLONE_NEWPID|unix.CLONE_NEWNET|unix.CLONE_NEWUTS|unix.CLONE_NEWIPC)
	})
	if err := errors.Join(err, joined); err != nil {
		return errors.Join(errors.New("the container is not running"), err)
	}
	cmd.Path, err = c.spec.lookPath(cmd.Args[0])
	if err != nil {
		return err
	}
	return cmd.Start()
}
