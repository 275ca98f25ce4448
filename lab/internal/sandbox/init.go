//go:build linux

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// inheritedPipe is the descriptor of the caller's signal pipe in process 1, and of the ready pipe in the service.
const inheritedPipe = 3

// Failed is the exit status when the lab itself fails, as with env and timeout.
const Failed = 125

// Init is process 1 of a sandbox. It returns the exit status of the command.
func Init() (int, error) {
	var spec Spec
	if os.Getpid() != 1 || json.Unmarshal([]byte(os.Getenv(specVariable)), &spec) != nil {
		return 0, errors.New(InitCommand + " is for the lab's own use")
	}
	var command atomic.Pointer[os.Process]
	relaySignals(&command)
	if err := isolate(); err != nil {
		return 0, refused(err)
	}
	if err := prepareEnvironment(spec); err != nil {
		return 0, err
	}
	if spec.Published != nil {
		if err := relayPublished(); err != nil {
			return 0, err
		}
	}
	service := 0
	if spec.Service != nil {
		var err error
		service, err = startService(spec.Service)
		if err != nil {
			return 0, err
		}
	}
	cmd := exec.Command(spec.Command[0], spec.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return 127, err
	} else if err != nil {
		return 126, err
	}
	command.Store(cmd.Process)
	return reap(cmd.Process.Pid, service)
}

// relaySignals passes the caller's signals to the command. Before there is one, any signal ends the sandbox.
func relaySignals(command *atomic.Pointer[os.Process]) {
	direct := make(chan os.Signal, 1)
	signal.Notify(direct, forwarded...)
	go func() {
		for sig := range direct {
			if command.Load() == nil {
				os.Exit(128 + int(sig.(syscall.Signal)))
			}
		}
	}()
	syscall.CloseOnExec(inheritedPipe)
	go func() {
		signalPipe, sig := os.NewFile(inheritedPipe, "signalPipe"), []byte{0}
		for {
			if _, err := signalPipe.Read(sig); err != nil {
				os.Exit(Failed)
			}
			process := command.Load()
			if process == nil {
				os.Exit(128 + int(sig[0]))
			}
			_ = process.Signal(syscall.Signal(sig[0]))
		}
	}()
}

func isolate() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	if err := unix.Mount("tmpfs", sharedMemory, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, ""); err != nil {
		return fmt.Errorf("mounting %s: %w", sharedMemory, err)
	}
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	return netlink.LinkSetUp(loopback)
}

// prepareEnvironment makes the scratch folder, and the environment that the service and the command inherit.
func prepareEnvironment(spec Spec) error {
	bin, tmp := filepath.Join(Scratch, "bin"), filepath.Join(Scratch, "tmp")
	errs := []error{
		os.MkdirAll(bin, 0o755), os.MkdirAll(tmp, 0o755), os.Unsetenv(specVariable),
		os.Setenv("PATH", bin+":"+os.Getenv("PATH")), os.Setenv("TMPDIR", tmp),
	}
	// No proxy can be reached from here, and the cluster's addresses must not be sent to one.
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"} {
		errs = append(errs, os.Unsetenv(name))
	}
	for name, path := range spec.Programs {
		errs = append(errs, os.Symlink(path, filepath.Join(bin, name)))
	}
	for name, value := range spec.Env {
		errs = append(errs, os.Setenv(name, value))
	}
	return errors.Join(errs...)
}

func startService(args []string) (pid int, err error) {
	ready, writer, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer ready.Close()
	cmd := Self(args...)
	cmd.Stderr = os.Stderr
	cmd.ExtraFiles = []*os.File{writer}
	// Its own session keeps Ctrl-C away, so that the command can still use the service to clean up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), writer.Close()); err != nil {
		return 0, err
	}
	if _, err := ready.Read([]byte{0}); err != nil {
		return 0, errors.New("the cluster did not start")
	}
	return cmd.Process.Pid, nil
}

// Ready must be called first in a service. It returns the function that lets the command start.
func Ready() (func() error, error) {
	if os.Getppid() != 1 || os.Getenv("TMPDIR") != filepath.Join(Scratch, "tmp") {
		return nil, errors.New("this command is for the lab's own use")
	}
	syscall.CloseOnExec(inheritedPipe)
	return func() error {
		pipe := os.NewFile(inheritedPipe, "ready")
		_, err := pipe.Write([]byte{0})
		return errors.Join(err, pipe.Close())
	}, nil
}

// reap collects orphans, as process 1 must, until the command or the service ends.
func reap(command, service int) (int, error) {
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, err
		case pid == command:
			return exitStatus(status), nil
		case pid == service:
			return 0, errors.New("the cluster stopped before the command ended")
		}
	}
}
