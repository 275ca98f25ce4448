//go:build linux

package programs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Install installs those of envs that are missing, and reports its progress.
func (c Cache) Install(progress io.Writer, envs ...Env) error {
	for _, env := range envs {
		if c.Installed(env) {
			continue
		}
		if err := c.install(progress, env); err != nil {
			return fmt.Errorf("installing %s: %w", env.Name, err)
		}
	}
	return nil
}

// install works in place, since a conda environment cannot be moved. The marker comes last,
// so the next call discards whatever an interrupted one left.
func (c Cache) install(progress io.Writer, env Env) error {
	conda, err := findConda()
	if err != nil {
		return err
	}
	lock, err := c.lock(progress, env)
	if err != nil {
		return fmt.Errorf("%w: set RAYKEEPER_LAB_CACHE to a folder that you can write to", err)
	}
	defer lock.Close()
	if c.Installed(env) {
		return nil
	}
	if err := os.RemoveAll(c.Dir(env)); err != nil {
		return err
	}
	fmt.Fprintf(progress, "lab: installing %s from conda-forge into %s (first use only)\n", strings.Join(env.Packages, " "), c.Dir(env))
	defer showProgress(progress, env.Name)()

	args := []string{"create", "--yes", "--quiet", "--prefix", c.Dir(env), "--override-channels", "--channel", "conda-forge"}
	if out, err := runLocked(lock, conda, append(args, env.Packages...)...); err != nil {
		return fmt.Errorf("%s: %w\n%s\nCheck the disk space and the connection to conda-forge, then run the command again", conda, err, out)
	}
	if env.Compile {
		// This fails on the templates and test data that packages ship as .py files, which nothing imports.
		_, _ = runLocked(lock, c.Program(env, "python"), "-I", "-m", "compileall", "-qq", "-j0", "-x", "/tests?/", c.Dir(env)+"/lib")
	}
	return os.WriteFile(c.marker(env), nil, 0o644)
}

func findConda() (string, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("none of micromamba, mamba and conda is on PATH. Install micromamba, which is one file and needs no root: " +
		"https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html")
}

func (c Cache) lock(progress io.Writer, env Env) (*os.File, error) {
	if err := os.MkdirAll(string(c), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(c.Dir(env)+".lock", os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		return file, nil
	}
	fmt.Fprintf(progress, "lab: waiting for another lab that is installing %s\n", env.Name)
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// runLocked shares the lock with the program, so that nobody starts afresh while a part of it still writes.
func runLocked(lock *os.File, program string, args ...string) ([]byte, error) {
	cmd := exec.Command(program, args...)
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.CombinedOutput()
	return bytes.TrimSpace(out), err
}

func showProgress(progress io.Writer, name string) (stop func()) {
	start, ticker, done := time.Now(), time.NewTicker(10*time.Second), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				fmt.Fprintf(progress, "lab: still installing %s (%s)\n", name, time.Since(start).Round(time.Second))
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}
