// Package programs installs the lab's programs from conda-forge, on first use.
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
}

// DefaultRay is the Ray version that runs when no other is asked for.
const DefaultRay = "2.54.0"

// Every version that the lab installs is pinned here. Changing a pin gives the environment a new folder.
var (
	Kubernetes = Env{Name: "kubernetes", Packages: []string{"kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"}}
	Helm       = Env{Name: "helm", Packages: []string{"kubernetes-helm=4.2.0"}}
	// Traefik is a Gateway API implementation. The lab only puts it on PATH.
	Traefik = Env{Name: "traefik", Packages: []string{"traefik=3.7.1"}}
	// Valkey speaks Redis's protocol, and holds the state of a fault-tolerant cluster.
	Valkey = Env{Name: "valkey", Packages: []string{"valkey-server=9.1.0"}}
	// SeaweedFS is an S3 server, for the history.
	SeaweedFS = Env{Name: "seaweedfs", Packages: []string{"seaweedfs=4.18"}}

	tools = map[string]Env{
		"kubectl":       Kubernetes,
		"helm":          Helm,
		"actionlint":    {Name: "actionlint", Packages: []string{"actionlint=1.7.12"}},
		"golangci-lint": {Name: "golangci-lint", Packages: []string{"golangci-lint=2.12.2"}},
		"ruff":          {Name: "ruff", Packages: []string{"ruff=0.16.9"}},
		"mypy":          {Name: "mypy", Packages: []string{"python=3.11", "mypy=2.3.0"}},
	}

	rays = map[string]Env{
		"2.39.0": ray("2.39.0"),
		"2.54.0": ray("2.54.0"),
	}
)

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
func Tool(name string) (Env, error) {
	env, ok := tools[name]
	if !ok {
		return env, fmt.Errorf("unknown tool %q: choose one of %s", name, names(tools))
	}
	return env, nil
}

// Ray returns the environment that holds a version of Ray.
func Ray(version string) (Env, error) {
	env, ok := rays[version]
	if !ok {
		return env, fmt.Errorf("the lab has no Ray %q: choose from %s", version, names(rays))
	}
	return env, nil
}

func names(envs map[string]Env) string {
	return strings.Join(slices.Sorted(maps.Keys(envs)), ", ")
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

// Installed reports whether an installation of env ran to its end.
func (c Cache) Installed(env Env) bool {
	_, err := os.Stat(c.marker(env))
	return err == nil
}

func (c Cache) marker(env Env) string { return filepath.Join(c.Dir(env), ".installed") }
