// Package image maps image names to programs on this machine.
package image

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/raykeeper/raykeeper/lab/internal/programs"
)

// Image is what the lab has in place of a container image.
type Image struct {
	Entrypoint, Cmd []string
	// Env gives way to the container's own variables; ForcedEnv does not.
	Env, ForcedEnv map[string]string
	User           string
	UID, GID       int
	Home, Dir      string
	// Files maps paths in the container to files and folders of the machine.
	Files map[string]string
	// Warning says how the image differs from the one that was asked for.
	Warning string
}

// Account returns the user's line of /etc/passwd.
func (i Image) Account() string {
	return fmt.Sprintf("%s:x:%d:%d::%s:/bin/bash\n", i.User, i.UID, i.GID, i.Home)
}

// Store finds images.
type Store struct {
	Cache programs.Cache
	// Operator is the path of raykeeper-operator.
	Operator string
}

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// repositories match whatever registry or mirror comes before them.
var repositories = []struct {
	name string
	pull func(s Store, tag string) (Image, error)
}{
	{"raykeeper", Store.operator},
	{"rayproject/ray", Store.ray},
	{"rayproject/ray-ml", Store.ray},
	{"valkey/valkey", Store.valkey},
	{"chrislusf/seaweedfs", Store.seaweedFS},
	{"kueue/kueue", Store.kueue},
}

// Pull returns the image for a reference, or an error that is fit for a Pod's status.
func (s Store) Pull(reference string) (Image, error) {
	repository, tag := split(reference)
	var known []string
	for _, r := range repositories {
		if strings.HasSuffix("/"+repository, "/"+r.name) {
			return r.pull(s, tag)
		}
		known = append(known, r.name)
	}
	return Image{}, fmt.Errorf("repository %q not found: the lab has only %s", repository, strings.Join(known, ", "))
}

func split(reference string) (repository, tag string) {
	reference, _, _ = strings.Cut(reference, "@")
	if colon := strings.LastIndex(reference, ":"); colon > strings.LastIndex(reference, "/") {
		return reference[:colon], reference[colon+1:]
	}
	return reference, "latest"
}

// operator runs the file FILE@TAG in place of FILE, if there is one. The server is the one beside it.
func (s Store) operator(tag string) (Image, error) {
	if _, err := os.Stat(s.Operator + "@" + tag); err == nil {
		s.Operator += "@" + tag
	}
	if _, err := os.Stat(s.Operator); err != nil {
		return Image{}, fmt.Errorf("%s is missing: run `make build`, or name the program with `lab run --operator`", s.Operator)
	}
	files := map[string]string{"/raykeeper-operator": s.Operator, "/raykeeper": s.Operator, "/manager": s.Operator}
	server := filepath.Join(filepath.Dir(s.Operator), "raykeeper-server")
	if _, err := os.Stat(server); err == nil {
		files["/raykeeper-server"] = server
	}
	return Image{
		Entrypoint: []string{"/raykeeper-operator"},
		Env:        map[string]string{"PATH": systemPath},
		User:       "nonroot", UID: 65532, GID: 65532, Home: "/home/nonroot", Dir: "/",
		Files: files,
	}, nil
}

func (s Store) ray(tag string) (Image, error) {
	version, _, _ := strings.Cut(tag, "-")
	warning := ""
	env, err := programs.Ray(version)
	if err != nil {
		version = programs.DefaultRay
		warning = fmt.Sprintf("Running Ray %s in place of tag %q: %v", version, tag, err)
		env, _ = programs.Ray(version) // The lab always has its default.
	}
	if !s.Cache.Installed(env) {
		return Image{}, fmt.Errorf("the lab has not installed Ray %s: start it with `lab run --ray %[1]s`", version)
	}
	// A conda environment works only at the path where it was installed.
	prefix := s.Cache.Dir(env)
	return Image{
		Cmd: []string{"/bin/bash"},
		Env: map[string]string{
			"PATH": prefix + "/bin:" + systemPath, "LANG": "C.UTF-8",
			// Without a cgroup Ray sees the whole machine. It would size its object store
			// by that, and kill tasks when programs outside the Pod fill the memory.
			"RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": "200000000",
			"RAY_memory_monitor_refresh_ms":             "0",
		},
		ForcedEnv: map[string]string{"RAY_USAGE_STATS_ENABLED": "0"},
		User:      "ray", UID: 1000, GID: 100, Home: "/home/ray", Dir: "/home/ray",
		Files:   map[string]string{prefix: prefix, "/home/ray/anaconda3": prefix},
		Warning: warning,
	}, nil
}

func (s Store) valkey(string) (Image, error) {
	if !s.Cache.Installed(programs.Valkey) {
		return Image{}, errors.New("the lab has not installed Valkey: start it with `lab run`")
	}
	prefix := s.Cache.Dir(programs.Valkey)
	return Image{
		Cmd:  []string{"valkey-server"},
		Env:  map[string]string{"PATH": prefix + "/bin:" + systemPath},
		User: "valkey", UID: 999, GID: 999, Home: "/data", Dir: "/data",
		Files: map[string]string{prefix: prefix},
	}, nil
}

func (s Store) seaweedFS(string) (Image, error) {
	if !s.Cache.Installed(programs.SeaweedFS) {
		return Image{}, errors.New("the lab has not installed SeaweedFS: start it with `lab run`")
	}
	prefix := s.Cache.Dir(programs.SeaweedFS)
	return Image{
		Entrypoint: []string{"weed"},
		Env:        map[string]string{"PATH": prefix + "/bin:" + systemPath},
		User:       "seaweed", UID: 1000, GID: 1000, Home: "/data", Dir: "/data",
		Files: map[string]string{prefix: prefix},
	}, nil
}

func (s Store) kueue(string) (Image, error) {
	if !s.Cache.Installed(programs.Kueue) {
		return Image{}, errors.New("the lab has not installed Kueue: start it with `lab run --with kueue`")
	}
	return Image{
		Entrypoint: []string{"/manager"},
		User:       "nonroot", UID: 65532, GID: 65532, Home: "/home/nonroot", Dir: "/",
		Files: map[string]string{"/manager": s.Cache.Program(programs.Kueue, "kueue")},
	}, nil
}
