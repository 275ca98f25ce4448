//go:build linux

package programs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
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
	fmt.Fprintf(progress, "lab: installing %s into %s (first use only)\n", strings.Join(env.Packages, " "), c.Dir(env))
	defer showProgress(progress, env.Name)()
	switch {
	case env.GoCommand != "":
		err = c.buildWithGo(lock, env)
	case env.Debian:
		err = c.unpackDebian(lock, env)
	default:
		err = c.createWithConda(lock, env)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(c.marker(env), nil, 0o644)
}

func (c Cache) createWithConda(lock *os.File, env Env) error {
	conda, err := findConda()
	if err != nil {
		return err
	}
	args := []string{"create", "--yes", "--quiet", "--prefix", c.Dir(env), "--override-channels", "--channel", "conda-forge"}
	if out, err := runLocked(lock, exec.Command(conda, append(args, env.Packages...)...)); err != nil {
		return fmt.Errorf("%s: %w\n%s\nCheck the disk space and the connection to conda-forge, then run the command again", conda, err, out)
	}
	if env.Compile {
		// This fails on the templates and test data that packages ship as .py files, which nothing imports.
		python := exec.Command(c.Program(env, "python"), "-I", "-m", "compileall", "-qq", "-j0", "-x", "/tests?/", c.Dir(env)+"/lib")
		_, _ = runLocked(lock, python)
	}
	return nil
}

func (c Cache) buildWithGo(lock *os.File, env Env) error {
	module, version, _ := strings.Cut(env.Packages[0], "@")
	runGo := func(args ...string) (string, error) {
		cmd := exec.Command("go", args...)
		// Outside any module, nothing is added to a go.mod.
		cmd.Dir = string(c)
		cmd.Env = append(os.Environ(), "GOBIN="+filepath.Join(c.Dir(env), "bin"), "CGO_ENABLED=0")
		out, err := runLocked(lock, cmd)
		if err != nil {
			err = fmt.Errorf("go %s: %w\n%s\nCheck that Go is on PATH and can download modules, then run it again", args[0], err, out)
		}
		return string(out), err
	}
	if _, err := runGo("install", module+"/"+env.GoCommand+"@"+version); err != nil {
		return err
	}
	source, err := runGo("list", "-m", "-f", "{{.Dir}}", env.Packages[0])
	if err != nil {
		return err
	}
	return os.CopyFS(c.Chart(env, ""), os.DirFS(filepath.Join(source, "charts")))
}

// unpackDebian runs no script of the packages, and so needs no root.
func (c Cache) unpackDebian(lock *os.File, env Env) error {
	packages := strings.Join(env.Packages, ",")
	args := []string{"--quiet", "--mode=chrootless", "--variant=extract", "--include=" + packages, "bookworm", c.Dir(env)}
	if out, err := runLocked(lock, exec.Command("mmdebstrap", args...)); err != nil {
		return fmt.Errorf("mmdebstrap: %w\n%s\nCheck the disk space and the connection to Debian, then run the command again", err, out)
	}
	return nil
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
func runLocked(lock *os.File, cmd *exec.Cmd) ([]byte, error) {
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
