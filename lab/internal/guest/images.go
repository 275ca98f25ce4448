//go:build linux

package guest

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/raykeeper/raykeeper/lab/internal/image"
	"github.com/raykeeper/raykeeper/lab/internal/programs"
)

const rootAccount = "root:x:0:0::/root:/bin/bash\n"

// patient lengthens the timeouts that Ray would not meet under emulation.
var patient = map[string]string{
	"RAY_raylet_start_wait_time_s": "600", "RAY_agent_register_timeout_ms": "600000", "RAY_worker_register_timeout_seconds": "600",
	"RAY_gcs_server_request_timeout_seconds": "600", "RAY_py_gcs_connect_timeout_s": "600", "RAY_gcs_rpc_server_connect_timeout_s": "600",
	"RAY_health_check_timeout_ms": "120000", "RAY_JOB_START_TIMEOUT_SECONDS": "1800",
}

// archive is a folder in the format of `docker save`. Its layers are not compressed, since emulation makes that dear.
type archive struct {
	dir    string
	images []map[string]any
}

// writeImages makes the image of each Ray from the lab's environment and a few of Debian's packages, and the image
// that holds a Pod's namespaces from those alone.
func (g Guest) writeImages(file string) error {
	a := &archive{dir: filepath.Join(g.Dir, "images")}
	defer os.RemoveAll(a.dir)
	base := "base.tar"
	err := errors.Join(os.MkdirAll(a.dir, 0o755), a.pack(base, g.Images.Cache.Dir(programs.GuestBase), "."))
	err = errors.Join(err, a.add(pauseImage, image.Image{Entrypoint: []string{"/bin/sleep", "infinity"}}, base))
	for _, version := range g.Rays {
		err = errors.Join(err, g.addRay(a, version, base))
	}
	manifest, _ := json.Marshal(a.images) // It holds only text.
	return errors.Join(err, os.WriteFile(filepath.Join(a.dir, "manifest.json"), manifest, 0o644), run("tar", "-cf", file, "-C", a.dir, "."))
}

func (g Guest) addRay(a *archive, version, base string) error {
	name := "rayproject/ray:" + version
	ray, err := g.Images.Pull(name)
	if err != nil {
		return err
	}
	maps.Copy(ray.Env, patient)
	maps.Copy(ray.Env, ray.ForcedEnv)
	env, err := programs.Ray(version)
	if err != nil {
		return err
	}
	prefix, packages, home := g.Images.Cache.Dir(env), version+".tar", version+"-home.tar"
	err = errors.Join(a.pack(packages, "/", strings.TrimPrefix(prefix, "/")), writeHome(filepath.Join(a.dir, home), ray, prefix))
	return errors.Join(err, a.add(name, ray, base, packages, home))
}

func (a *archive) pack(layer, dir, path string) error {
	return run("tar", "-cf", filepath.Join(a.dir, layer), "--owner=0", "--group=0", "--mode=a+rX", "--exclude=./dev/*", "-C", dir, path)
}

// writeHome writes the layer that gives the image's user an account and a home, and a way to the environment.
func writeHome(file string, img image.Image, prefix string) error {
	var layer strings.Builder
	w := tar.NewWriter(&layer)
	accounts := rootAccount + img.Account()
	err := w.WriteHeader(&tar.Header{Name: "etc/passwd", Mode: 0o644, Size: int64(len(accounts))})
	_, writeErr := io.WriteString(w, accounts)
	home := &tar.Header{Name: img.Home, Typeflag: tar.TypeDir, Mode: 0o755, Uid: img.UID, Gid: img.GID}
	err = errors.Join(err, writeErr, w.WriteHeader(home))
	for path, source := range img.Files {
		if path != prefix {
			err = errors.Join(err, w.WriteHeader(&tar.Header{Name: path, Typeflag: tar.TypeSymlink, Linkname: source}))
		}
	}
	return errors.Join(err, w.Close(), os.WriteFile(file, []byte(layer.String()), 0o644))
}

func (a *archive) add(name string, img image.Image, layers ...string) error {
	var env, digests []string
	for variable, value := range img.Env {
		env = append(env, variable+"="+value)
	}
	for _, layer := range layers {
		content, err := os.ReadFile(filepath.Join(a.dir, layer))
		if err != nil {
			return err
		}
		digests = append(digests, fmt.Sprintf("sha256:%x", sha256.Sum256(content)))
	}
	user := fmt.Sprintf("%d:%d", img.UID, img.GID)
	config, _ := json.Marshal(map[string]any{ // It holds only text.
		"os": "linux", "architecture": "amd64", "rootfs": map[string]any{"type": "layers", "diff_ids": digests},
		"config": map[string]any{"Entrypoint": img.Entrypoint, "Cmd": img.Cmd, "Env": env, "User": user, "WorkingDir": img.Dir},
	})
	file := fmt.Sprintf("%x.json", sha256.Sum256(config))
	a.images = append(a.images, map[string]any{"Config": file, "RepoTags": []string{name}, "Layers": layers})
	return os.WriteFile(filepath.Join(a.dir, file), config, 0o644)
}
