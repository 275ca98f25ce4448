//go:build linux

// Package sandbox runs a command in namespaces of its own, of which nothing outlives it.
//
// The caller starts a copy of itself as process 1 of the namespaces. When that process ends,
// for whatever reason, the kernel ends all the others and frees the mounts and the network.
package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// InitCommand is the hidden subcommand that must call [Init].
	InitCommand = "internal-init"
	// Scratch is a folder in memory that exists only inside the sandbox.
	Scratch = sharedMemory + "/lab"

	sharedMemory = "/dev/shm"
	specVariable = "LAB_SANDBOX_SPEC"
)

// Spec says what runs in a sandbox.
type Spec struct {
	Command []string
	// Env is added to the command's environment.
	Env map[string]string
	// Programs maps the names that the command finds first on its PATH to files.
	Programs map[string]string
	// Service, if set, holds the arguments of a copy of this program that runs beside the command.
	// The command starts once the service has called [Ready].
	Service []string
	// Published, if set, comes from [Publish]. Process 1 learns only that it is set.
	Published *os.File
}

var forwarded = []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP}

// Run runs spec in a new sandbox, and returns the exit status of its command.
func Run(spec Spec) (int, error) {
	if err := checkVisible(spec); err != nil {
		return 0, err
	}
	// The pipe carries signals for the command. Its end tells process 1 that the caller has died.
	signalPipe, writer, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer signalPipe.Close()
	defer writer.Close()
	signals := make(chan os.Signal, 4)
	defer close(signals)
	signal.Notify(signals, forwarded...)
	defer signal.Stop(signals)

	cmd, err := startInit(spec, signalPipe)
	if err != nil {
		return 0, err
	}
	go func() {
		for sig := range signals {
			if !sentByTerminal(sig) {
				_, _ = writer.Write([]byte{byte(sig.(syscall.Signal))})
			}
		}
	}()
	return Wait(cmd)
}

// Wait waits for cmd to end, and returns its exit status.
func Wait(cmd *exec.Cmd) (int, error) {
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	return exitStatus(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
}

// exitStatus returns the status that a shell would report.
func exitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func checkVisible(spec Spec) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	paths := []string{dir}
	for _, path := range spec.Programs {
		paths = append(paths, filepath.Dir(path))
	}
	for _, path := range paths {
		if strings.HasPrefix(path+"/", sharedMemory+"/") {
			return fmt.Errorf("the lab has its own %s, which would hide %s: use another folder", sharedMemory, path)
		}
	}
	return nil
}

func startInit(spec Spec, signalPipe *os.File) (*exec.Cmd, error) {
	encoded, _ := json.Marshal(spec) // It holds only text.
	start := func(attr *syscall.SysProcAttr) (*exec.Cmd, error) {
		cmd := Self(InitCommand)
		cmd.Env = append(os.Environ(), specVariable+"="+string(encoded))
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		cmd.ExtraFiles = []*os.File{signalPipe, spec.Published}
		cmd.SysProcAttr = attr
		return cmd, cmd.Start()
	}
	const namespaces = unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC
	cmd, err := start(&syscall.SysProcAttr{Cloneflags: namespaces})
	if errors.Is(err, syscall.EPERM) {
		cmd, err = start(&syscall.SysProcAttr{
			Cloneflags:  namespaces | unix.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		})
	}
	if err != nil {
		return nil, refused(err)
	}
	return cmd, nil
}

func refused(err error) error {
	return fmt.Errorf(`cannot set up namespaces: %w
The lab needs user namespaces. Run it as root, or allow them with the setting that your system has:
  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0    (Ubuntu 24.04 and later)
  sudo sysctl kernel.unprivileged_userns_clone=1                (older Debian)
  sudo sysctl user.max_user_namespaces=15000
A container that runs the lab must be privileged`, err)
}

// Self returns a command that runs this very program, even if its file has been replaced since.
func Self(args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Args[0] = "lab"
	return cmd
}

// sentByTerminal reports whether the command, which shares our process group, has got sig already.
// Many programs take a second Ctrl-C as an order to skip their clean-up.
func sentByTerminal(sig os.Signal) bool {
	if sig != syscall.SIGINT && sig != syscall.SIGQUIT {
		return false
	}
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	foreground, err := unix.IoctlGetUint32(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && int(foreground) == unix.Getpgrp()
}
