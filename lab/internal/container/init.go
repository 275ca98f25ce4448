//go:build linux

package container

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Init turns this process into the container that its standard input describes. It must run on the
// main thread, since capabilities belong to a thread. It returns only if it fails.
func Init() error {
	if os.Getpid() != 1 {
		return errors.New(InitCommand + " is for the lab's own use")
	}
	const failure = 3
	syscall.CloseOnExec(failure)
	err := become()
	_, _ = io.WriteString(os.NewFile(failure, "failure"), err.Error())
	return err
}

func become() error {
	var spec Spec
	if err := json.NewDecoder(os.Stdin).Decode(&spec); err != nil {
		return err
	}
	if err := enterRoot(spec); err != nil {
		return err
	}
	if err := os.Chdir(spec.Dir); err != nil {
		return err
	}
	program, err := spec.lookPath(spec.Command[0])
	if err != nil {
		return err
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	return fmt.Errorf("exec: %q: %w", program, syscall.Exec(program, spec.Command, spec.Env))
}

// dropCapabilities keeps even a container's root from making the machine's files writable.
func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// lookPath searches the container's PATH. The calling thread must have the container's root.
func (s Spec) lookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, variable := range s.Env {
		path, ok := strings.CutPrefix(variable, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(path) {
			file := filepath.Join(dir, name)
			if info, err := os.Stat(file); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
				return file, nil
			}
		}
	}
	return "", fmt.Errorf("exec: %q: executable file not found in $PATH", name)
}
