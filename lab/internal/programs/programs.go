// Package programs installs the lab's programs on first use, most of them from conda-forge.
package programs

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Env is a conda environment: packages that are installed together.
type Env struct {
	Name     string
	Packages []string
	// Compile asks for .pyc files, which a container cannot write for itself.
	Compile bool
	// GoCommand, if set, makes Packages one Go module with its version. This command of it is built in place of
	// any conda package, and the module's charts are kept beside it.
	GoCommand string
	// Debian makes Packages those of Debian 12, which are unpacked with all that they depend on, and not set up.
	Debian bool
}

// The versions that run when no others are asked for.
const (
	DefaultRay        = "2.54.0"
	DefaultKubernetes = "1.34"
	DefaultHelm       = "4"
)

// Every version that the lab installs is pinned here. Changing a pin gives the environment a new folder.
var (
	Kubernetes = kubernetes("1.34.3")
	Helm       = Env{Name: "helm", Packages: []string{"kubernetes-helm=4.2.0"}}
	// Traefik is a Gateway API implementation. The lab only puts it on PATH.
	Traefik = Env{Name: "traefik", Packages: []string{"traefik=3.7.1"}}
	// Valkey speaks Redis's protocol, and holds the state of a fault-tolerant cluster.
	Valkey = Env{Name: "valkey", Packages: []string{"valkey-server=9.1.0"}}
	// SeaweedFS is an S3 server, for the history.
	SeaweedFS = Env{Name: "seaweedfs", Packages: []string{"seaweedfs=4.18"}}
	// Kueue is not in conda-forge.
	Kueue = Env{Name: "kueue", Packages: []string{"sigs.k8s.io/kueue@v0.17.8"}, GoCommand: "cmd/kueue"}
	// Prometheus is only put on PATH, with promtool.
	Prometheus = Env{Name: "prometheus", Packages: []string{"prometheus=2.34.0"}}
	// Kubelet and GuestSystem run only in the guest. GuestBase is the lowest layer of its images.
	Kubelet     = Env{Name: "kubelet", Packages: []string{"kubernetes-node=1.34.3"}}
	GuestSystem = Env{Name: "guest-system", Debian: true, Packages: []string{
		"linux-image-cloud-amd64", "containerd", "containernetworking-plugins", "bash", "coreutils", "mount", "kmod", "iproute2",
	}}
	GuestBase = Env{Name: "guest-base", Debian: true, Packages: []string{
		"bash", "dash", "coreutils", "findutils", "grep", "sed", "procps", "libc-bin",
	}}

	tools = map[string]Env{
		"kubectl":       Kubernetes,
		"helm":          Helm,
		"promtool":      Prometheus,
		"actionlint":    {Name: "actionlint", Packages: []string{"actionlint=1.7.12"}},
		"golangci-lint": {Name: "golangci-lint", Packages: []string{"golangci-lint=2.12.2"}},
		"ruff":          {Name: "ruff", Packages: []string{"ruff=0.16.9"}},
		"mypy":          {Name: "mypy", Packages: []string{"python=3.11", "mypy=2.3.0"}},
	}

	rays = map[string]Env{
		"2.39.0": ray("2.39.0"),
		"2.54.0": ray("2.54.0"),
	}
	// The first of each of these is the oldest that the chart supports.
	planes = map[string]Env{"1.29": kubernetes("1.29.4"), DefaultKubernetes: Kubernetes}
	helms  = map[string]Env{"3": {Name: "helm", Packages: []string{"kubernetes-helm=3.14.4"}}, DefaultHelm: Helm}

	neighbours = map[string]Env{"kueue": Kueue, "prometheus": Prometheus}
)

func kubernetes(version string) Env {
	return Env{Name: "kubernetes", Packages: []string{"kubernetes-server=" + version, "kubernetes-client=" + version, "etcd=3.4.16"}}
}

func ray(version string) Env {
	packages := []string{
		"python=3.11", "ray-default=" + version,
		// Ray's command line does not start with click 8.3, and older Ray packages do not say so.
		"click=8.2.1",
		// Ray Serve needs these, which ray-default leaves out.
		"fastapi=0.136.3", "uvicorn=0.48.0", "starlette=1.6.0", "watchfiles=1.1.1",
	}
	return Env{Name: "ray-" + version, Packages: packages, Compile: true}
}

// Tool returns the environment that holds the named tool.
func Tool(name string) (Env, error) { return find(tools, "tool", name) }

// Ray returns the environment that holds a version of Ray.
func Ray(version string) (Env, error) { return find(rays, "Ray", version) }

// Plane returns the environment that holds a minor version of Kubernetes.
func Plane(version string) (Env, error) { return find(planes, "Kubernetes", version) }

// HelmOf returns the environment that holds a major version of Helm.
func HelmOf(version string) (Env, error) { return find(helms, "Helm", version) }

// Neighbour returns the environment of a program that often runs beside the operator.
func Neighbour(name string) (Env, error) { return find(neighbours, "neighbour", name) }

func find(envs map[string]Env, what, name string) (Env, error) {
	env, ok := envs[name]
	if !ok {
		return env, fmt.Errorf("the lab has no %s %q: choose from %s", what, name, strings.Join(slices.Sorted(maps.Keys(envs)), ", "))
	}
	return env, nil
}

// Cache is the absolute path of the folder that holds the environments.
type Cache string

// DefaultCache returns $RAYKEEPER_LAB_CACHE, or a folder in the user's cache.
func DefaultCache() (Cache, error) {
	dir := os.Getenv("RAYKEEPER_LAB_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w: set RAYKEEPER_LAB_CACHE to a folder for the lab's programs", err)
		}
		dir = filepath.Join(base, "raykeeper-lab")
	}
	dir, err := filepath.Abs(dir)
	return Cache(dir), err
}

// Dir returns the prefix at which env is, or will be, installed.
func (c Cache) Dir(env Env) string {
	sum := sha256.Sum256([]byte(strings.Join(env.Packages, " ")))
	return filepath.Join(string(c), fmt.Sprintf("%s-%x", env.Name, sum[:4]))
}

// Program returns the path of one of env's programs.
func (c Cache) Program(env Env, name string) string { return filepath.Join(c.Dir(env), "bin", name) }

// Chart returns the folder of a chart that came with a Go command.
func (c Cache) Chart(env Env, name string) string { return filepath.Join(c.Dir(env), "charts", name) }

// Installed reports whether an installation of env ran to its end.
func (c Cache) Installed(env Env) bool {
	_, err := os.Stat(c.marker(env))
	return err == nil
}

func (c Cache) marker(env Env) string { return filepath.Join(c.Dir(env), ".installed") }
