// Package upload packs the local files that a runtime environment names, as Ray's own client does.
package upload

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/text/yamljson"
)

// Package is a file for Ray's package API.
type Package struct {
	// Name follows gcs:// in the runtime environment. Source is the path that the user gave.
	Name, Source string
	Data         []byte
}

// Hashed reports whether the name is a hash of the contents. A wheel has to keep its own name.
func (p Package) Hashed() bool { return !strings.HasSuffix(p.Name, ".whl") }

// Packer says what to leave out of a package.
type Packer struct {
	// IgnoreFiles are read in every directory. Excludes apply beside the environment's own.
	IgnoreFiles, Excludes []string
	// Limit is the size of the largest package, in bytes.
	Limit int
	Warn  func(string)
}

// NewPacker heeds the variables that Ray's client does.
func NewPacker(warn func(string)) *Packer {
	p := &Packer{
		IgnoreFiles: []string{".rayignore"}, Excludes: []string{".git", ".venv", "venv", "__pycache__"},
		Limit: ray.MaxPackage, Warn: warn,
	}
	if os.Getenv("RAY_RUNTIME_ENV_IGNORE_GITIGNORE") != "1" {
		p.IgnoreFiles = append(p.IgnoreFiles, ".gitignore")
	}
	if list, set := os.LookupEnv("RAY_OVERRIDE_RUNTIME_ENV_DEFAULT_EXCLUDES"); set {
		p.Excludes = nil
		for item := range strings.SplitSeq(list, ",") {
			p.Excludes = append(p.Excludes, strings.TrimSpace(item))
		}
	}
	return p
}

// Pack rewrites env so that it names no local file, and returns the packages that it then needs.
// It leaves values of the wrong type to validation.
func (p *Packer) Pack(ctx context.Context, env map[string]any) (packages []Package, err error) {
	excludes := slices.Clone(p.Excludes)
	listed, _ := env["excludes"].([]any)
	for _, item := range listed {
		if text, isText := item.(string); isText {
			excludes = append(excludes, text)
		}
	}
	replace := func(key string, value any, module bool) (any, error) {
		path, _ := value.(string)
		if path == "" || strings.Contains(path, "://") {
			return value, nil
		}
		made, err := p.pack(ctx, path, module, excludes)
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", key, path, err)
		}
		packages = append(packages, made)
		return "gcs://" + made.Name, nil
	}
	if env["working_dir"] != nil {
		env["working_dir"], err = replace("working_dir", env["working_dir"], false)
		if err != nil {
			return nil, err
		}
	}
	modules, _ := env["py_modules"].([]any)
	for i := range modules {
		modules[i], err = replace("py_modules", modules[i], true)
		if err != nil {
			return nil, err
		}
	}
	return packages, inlineRequirements(env)
}

func (p *Packer) pack(ctx context.Context, path string, module bool, excludes []string) (Package, error) {
	made := Package{Source: path}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return made, err
	}
	info, err := os.Stat(absolute)
	base, extension := filepath.Base(absolute), filepath.Ext(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return made, errors.New("it does not exist on this machine; give a path from the current directory, or a URL")
	case err != nil:
	case info.IsDir():
		prefix := ""
		if module {
			prefix = base + "/"
		}
		var entries []entry
		entries, err = p.walk(ctx, path, "", []ignoreList{parseIgnore("", excludes)}, []fs.FileInfo{info})
		if err == nil {
			made.Data, err = p.archive(ctx, prefix, entries)
		}
	case module && extension == ".py":
		made.Data, err = p.archive(ctx, "", []entry{{base, path, info}})
	case module && extension != ".whl":
		err = errors.New("it must be a directory, a .py file or a .whl file")
	case !module && extension != ".zip":
		err = errors.New("it must be a directory or a .zip file")
	case info.Size() > int64(p.Limit):
		err = p.tooLarge()
	default:
		made.Data, err = os.ReadFile(path) //nolint:gosec // The user's own file.
	}
	made.Name = fmt.Sprintf("_ray_pkg_%.16x.zip", sha256.Sum256(made.Data))
	if extension == ".whl" && err == nil && !info.IsDir() {
		made.Name = base
	}
	return made, err
}

// inlineRequirements reads the files of packages that Ray would look for on the head.
func inlineRequirements(env map[string]any) error {
	for _, installer := range []string{"pip", "uv"} {
		holder, key := env, installer
		if options, isMapping := env[installer].(map[string]any); isMapping {
			holder, key = options, "packages"
		}
		path, isPath := holder[key].(string)
		if !isPath {
			continue
		}
		text, err := os.ReadFile(path) //nolint:gosec // The user's own file.
		if err != nil {
			return fmt.Errorf("%s must be a list of packages or a requirements file: %w", installer, err)
		}
		lines := []any{}
		for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
			line = strings.TrimSpace(line)
			if line != "" && line[0] != '#' {
				lines = append(lines, line)
			}
		}
		holder[key] = lines
	}
	if path, _ := env["conda"].(string); strings.HasSuffix(path, ".yml") || strings.HasSuffix(path, ".yaml") {
		text, err := os.ReadFile(path) //nolint:gosec // The user's own file.
		if err == nil {
			env["conda"], err = yamljson.Mapping(string(text), "channels and dependencies")
		}
		if err != nil {
			return fmt.Errorf("conda %q: %w", path, err)
		}
	}
	return nil
}
