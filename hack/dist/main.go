// Dist writes a release to a folder: an archive of the three programs for each platform, both charts, one
// manifest that installs the operator, and the checksums of all. It runs in the checkout's root.
//
//	dist -version VERSION -output FOLDER [-image REGISTRY/NAME[:TAG]] [-helm COMMAND] OS/ARCH...
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

type release struct {
	version, folder, image, helm string
	platforms                    []string
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "raykeeper's version, which is also the image's default tag")
	flag.StringVar(&r.folder, "output", "", "write to this `folder`, which must not exist yet")
	flag.StringVar(&r.image, "image", "", "the `REGISTRY/NAME[:TAG]` that the manifest runs")
	flag.StringVar(&r.helm, "helm", "helm", "the `command` that runs Helm")
	flag.Parse()
	r.platforms = flag.Args()
	if err := r.write(); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func (r release) check() error {
	if r.folder == "" || strings.TrimSpace(r.helm) == "" || len(r.platforms) == 0 {
		return errors.New("give -version, -output and at least one OS/ARCH")
	}
	// It must serve as a chart's version and as an image's tag.
	if !regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`).MatchString(r.version) {
		return fmt.Errorf("the version %q is not of the form 1.2.3 or 1.2.3-rc.1", r.version)
	}
	for _, platform := range r.platforms {
		if !regexp.MustCompile(`^\w+/\w+$`).MatchString(platform) {
			return fmt.Errorf("the platform %q is not of the form linux/amd64", platform)
		}
	}
	_, err := imageValues(r.image)
	return err
}

// write ends with the checksums, so a folder that has them is whole.
func (r release) write() error {
	if err := r.check(); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(r.folder), 0o755), os.Mkdir(r.folder, 0o755)); err != nil {
		return err
	}
	if err := r.writeCharts(); err != nil {
		return err
	}
	for _, platform := range r.platforms {
		fmt.Println("Building for", platform)
		if err := r.writeArchive(platform); err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
	}
	return r.writeChecksums()
}

func (r release) writeChecksums() error {
	files, err := os.ReadDir(r.folder)
	if err != nil {
		return err
	}
	var sums []byte
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(r.folder, file.Name()))
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), file.Name())
		fmt.Println("Wrote", filepath.Join(r.folder, file.Name()))
	}
	return os.WriteFile(filepath.Join(r.folder, "SHA256SUMS"), sums, 0o644)
}

// run returns a program's standard output.
func run(env []string, words ...string) ([]byte, error) {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(words, " "), err)
	}
	return out, nil
}
