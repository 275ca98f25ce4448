// Package dist tests the ways to get raykeeper, outside the checkout and in an empty lab:
//
//	make build lab dist
//	bin/lab run -- go test ./test/dist -args -release "$PWD/dist/release"
package dist

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"debug/buildinfo"
	"flag"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var release = flag.String("release", "", "the absolute path of the `folder` that make dist wrote")

// archives returns the release's archives of the binary.
func archives(t *testing.T) []string {
	t.Helper()
	if *release == "" {
		t.Skip("needs -release: see make test-dist")
	}
	files, _ := filepath.Glob(filepath.Join(*release, "raykeeper_*"))
	if len(files) == 0 {
		t.Fatalf("%s holds no archive: run make dist", *release)
	}
	return files
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestScript(t *testing.T) {
	version := strings.Split(filepath.Base(archives(t)[0]), "_")[1]
	goEnv := strings.Split(string(must(exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOROOT").Output())), "\n")
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "REPO="+must(filepath.Abs("../..")), "RELEASE="+*release, "VERSION="+version,
			"PLATFORM="+runtime.GOOS+"_"+runtime.GOARCH, "KUBECONFIG="+os.Getenv("KUBECONFIG"),
			"LAB_DIR="+os.Getenv("LAB_DIR"), "HOME="+env.WorkDir,
			"GOCACHE="+goEnv[0], "MODULES="+goEnv[1], "GO="+filepath.Join(goEnv[2], "bin", "go"),
			"PATH="+filepath.Join(env.WorkDir, "bin")+":"+os.Getenv("PATH"))
		return nil
	}})
}

// Only one of the binaries can run here, so each is asked what it was built for.
func TestEachArchiveIsForItsPlatform(t *testing.T) {
	for _, file := range archives(t) {
		parts := strings.Split(filepath.Base(file), "_")
		arch, _, _ := strings.Cut(parts[3], ".")
		build := must(buildinfo.Read(bytes.NewReader(binaryIn(file))))
		for key, value := range map[string]string{"GOOS": parts[2], "GOARCH": arch, "CGO_ENABLED": "0"} {
			if !slices.Contains(build.Settings, debug.BuildSetting{Key: key, Value: value}) {
				t.Errorf("%s was not built with %s=%s: %v", file, key, value, build.Settings)
			}
		}
	}
}

func binaryIn(file string) []byte {
	packed := bytes.NewReader(must(os.ReadFile(file)))
	if strings.Contains(filepath.Base(file), "_windows_") {
		return must(fs.ReadFile(must(zip.NewReader(packed, packed.Size())), "raykeeper.exe"))
	}
	for archive := tar.NewReader(must(gzip.NewReader(packed))); ; {
		if must(archive.Next()).Name == "raykeeper" {
			return must(io.ReadAll(archive))
		}
	}
}
