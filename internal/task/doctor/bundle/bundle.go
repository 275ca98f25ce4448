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
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/task/doctor"
	"github.com/raykeeper/raykeeper/internal/task/doctor/install"
	"github.com/raykeeper/raykeeper/internal/text/redact"
	"github.com/raykeeper/raykeeper/internal/version"
)

// folder holds everything in the archive.
const folder = "raykeeper-bundle"

// Request says what a bundle is about.
type Request struct {
	// About is saved with what it owns. No name means every ray.io object, and no namespace all of them.
	About     doctor.Ref
	Operators []install.Operator
	// Report is the doctor's text. Secrets are removed from it too.
	Report []byte
}

func (c *collection) summary(target string) string {
	text := fmt.Sprintf("Saved %s, %s and %s in %s.",
		diagnose.Count(len(c.objects), "object"), diagnose.Count(len(c.events), "event"), diagnose.Count(len(c.logs), "log"), target)
	if len(c.leftOut) > 0 {
		text += fmt.Sprintf(" Its about.txt names %s that it lacks.", diagnose.Count(len(c.leftOut), "thing"))
	}
	return text + "\nSecrets were removed, but a program can log one that no manifest shows: look through it before you share it."
}

// file is one member of the archive.
type file struct{ name, text string }

// Write saves a bundle as a .tar.gz that only its owner can read, and says what it holds. After an
// error, what was at the path is still there.
func Write(ctx context.Context, server *rest.Config, target string, request Request) (summary string, err error) {
	err = replace(target, func(out io.Writer) error {
		found, err := collect(ctx, server, request)
		if err != nil {
			return err
		}
		summary = found.summary(target)
		files, err := found.files(request)
		if err != nil {
			return err
		}
		return errors.Join(archive(out, files), ctx.Err())
	})
	if err != nil {
		return "", fmt.Errorf("--bundle %s: %w", target, err)
	}
	return summary, nil
}

// files removes the secrets. Every object is seen before any text is written, since a value from
// one may recur in any other.
func (c *collection) files(request Request) ([]file, error) {
	secrets := redact.NewSecrets(desired.SetByOperator)
	for _, o := range c.seen {
		secrets.RemoveFrom(o.Object)
	}
	scrubber := secrets.Scrubber()

	about := fmt.Sprintf("raykeeper %s\nKubernetes %s\nsaved at %s\n\n",
		version.Current, cmp.Or(c.server, "unknown"), time.Now().UTC().Format(time.RFC3339))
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
	if err != nil {
		// The wrapper only adds the temporary file's name.
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(target), cmp.Or(errors.Unwrap(err), err))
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
