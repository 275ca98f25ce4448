// Package bundle saves objects, events and logs for a bug report, with secrets removed. It reads no
// Secret and no ConfigMap.
package bundle

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// folder holds everything in the archive.
const folder = "raykeeper-bundle"

// Request says what a bundle is about.
type Request struct {
	// Namespaces are those to look in; "" or none means all.
	Namespaces []string
	// Roots are objects such as "RayJob/name", saved with what they own. None means every ray.io object.
	Roots     []string
	Operators []install.Operator
	// Report is the doctor's text. Secrets are removed from it too.
	Report  []byte
	Version string
}

// Summary says what was saved.
type Summary struct {
	Path                  string
	Objects, Events, Logs int
	// LeftOut says what is not in the bundle, and why.
	LeftOut []string
}

func (s Summary) String() string {
	text := fmt.Sprintf("Saved %s, %s and %s in %s.",
		diagnose.Count(s.Objects, "object"), diagnose.Count(s.Events, "event"), diagnose.Count(s.Logs, "log"), s.Path)
	if len(s.LeftOut) > 0 {
		text += fmt.Sprintf(" Its about.txt names %s that it lacks.", diagnose.Count(len(s.LeftOut), "thing"))
	}
	return text + "\nSecrets were removed, but a program can log one that no manifest shows: look through it before you share it."
}

// file is one member of the archive.
type file struct{ name, text string }

// Write saves a bundle as a .tar.gz that only its owner can read. After an error, what was at the
// path is still there.
func Write(ctx context.Context, server *rest.Config, target string, request Request) (Summary, error) {
	var summary Summary
	err := replace(target, func(out io.Writer) error {
		found, err := collect(ctx, server, request)
		if err != nil {
			return err
		}
		summary = Summary{target, len(found.objects), len(found.events), len(found.logs), found.leftOut}
		files, err := found.files(request)
		if err != nil {
			return err
		}
		return errors.Join(archive(out, files), ctx.Err())
	})
	if err != nil {
		return Summary{}, fmt.Errorf("--bundle %s: %w", target, err)
	}
	return summary, nil
}

// files removes the secrets. Every object is seen before any text is written, since a value from
// one may recur in any other.
func (c *collection) files(request Request) ([]file, error) {
	secrets := redact.NewSecrets(setByOperator)
	for _, o := range c.seen {
		secrets.RemoveFrom(o.Object)
	}
	scrubber := secrets.Scrubber()

	about := fmt.Sprintf("raykeeper %s\nKubernetes %s\nsaved at %s\n\n",
		request.Version, cmp.Or(c.server, "unknown"), time.Now().UTC().Format(time.RFC3339))
	about += fmt.Sprintf("%s stands for a value that was taken out. A log has at most its last %d lines and %d KiB.\n",
		redact.Removed, logLines, logBytes>>10)
	if len(c.leftOut) > 0 {
		about += "\nLeft out:\n- " + scrubber.Text(strings.Join(c.leftOut, "\n- ")) + "\n"
	}
	files := []file{{"about.txt", about}, {"report.txt", scrubber.Text(string(request.Report))}}
	for _, o := range c.objects {
		scrubber.Object(o.Object)
		text, err := yaml.Marshal(o.Object)
		if err != nil {
			return nil, err
		}
		files = append(files, file{path.Join(o.GetNamespace(), strings.ToLower(o.GetKind()), fileName(o.GetName())+".yaml"), string(text)})
	}
	var events strings.Builder
	for _, e := range c.events {
		events.WriteString(eventLine(e, scrubber))
	}
	files = append(files, file{"events.txt", events.String()})
	for _, log := range c.logs {
		files = append(files, file{log.name, scrubber.Text(log.text)})
	}
	return files, nil
}

// fileName makes the name of an RBAC object, which may hold nearly anything, safe on every system.
func fileName(name string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, name)
}

func archive(out io.Writer, files []file) error {
	zipped := gzip.NewWriter(out)
	members := tar.NewWriter(zipped)
	now := time.Now().Truncate(time.Second)
	for _, f := range files {
		header := &tar.Header{Name: path.Join(folder, f.name), Mode: 0o600, Size: int64(len(f.text)), ModTime: now}
		if err := members.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.WriteString(members, f.text); err != nil {
			return err
		}
	}
	return errors.Join(members.Close(), zipped.Close())
}

// replace writes a private file beside the target, and renames it once it is whole.
func replace(target string, write func(io.Writer) error) error {
	if old, err := os.Lstat(target); target == "-" || (err == nil && !old.Mode().IsRegular()) {
		return errors.New("that is no regular file: give a name such as bundle.tar.gz")
	}
	temporary, err := os.CreateTemp(filepath.Dir(target), ".raykeeper-bundle-*")
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(target), failure.Err)
	} else if err != nil {
		return err
	}
	err = errors.Join(write(temporary), temporary.Sync(), temporary.Close())
	if err == nil {
		err = os.Rename(temporary.Name(), target)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temporary.Name()))
	}
	return nil
}
