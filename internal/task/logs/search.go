package logs

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/task/history"
)

// ErrNoMatch is the result of a search that has found nothing.
var ErrNoMatch = errors.New("no line matches")

// matches notes whether anything has been written.
type matches struct {
	io.Writer
	any bool
}

func (m *matches) Write(data []byte) (int, error) {
	m.any = m.any || len(data) > 0
	return m.Writer.Write(data)
}

func (m *matches) result(err error) error {
	if err == nil && !m.any {
		return ErrNoMatch
	}
	return err
}

// SearchPast prints the lines that match from all the logs that the history has of a job.
func (f *Follower) SearchPast(ctx context.Context, past *history.Past, pattern string) error {
	details, err := past.Details(ctx)
	if err != nil {
		return err
	}
	lines, err := past.Search(ctx, pattern)
	if err != nil {
		return err
	}
	defer func() { _ = lines.Close() }()
	found := &matches{Writer: f.Log}
	err = copyLines(found, lines)
	sayShortfalls(f.Say, details.Shortfalls)
	return found.result(err)
}

// Search is SearchPast where no history is kept. It reads the present attempt's logs from the Pods that still run.
func (d *Driver) Search(ctx context.Context, job *rayv1.RayJob, pods Saver, search *record.Search) error {
	scope, err := d.scope(ctx, job)
	if err != nil {
		return fmt.Errorf("there are no logs to search: %w", err)
	}
	sources, err := Sources(ctx, d.Ray.Reader, job, AllNodes)
	found := &matches{Writer: d.Log}
	for _, source := range sources {
		if source.RunsRay() && diagnose.RayRuns(source.Pod) {
			err = errors.Join(err, pods.searchPod(ctx, source, scope, search, found))
		}
	}
	return found.result(err)
}

func (s Saver) searchPod(ctx context.Context, source Source, scope record.Scope, search *record.Search, to io.Writer) error {
	from := s.openTar(ctx, source)
	defer func() { _ = from.Close() }()
	for archive := tar.NewReader(from); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return awaitTar(from)
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return fmt.Errorf("reading the logs of Pod %s: %w", source.Pod.Name, err)
		}
		name, log := ray.LogName(path.Clean(header.Name)), bufio.NewReader(archive)
		start, _ := log.Peek(ray.LogStart) // A short file gives what it has.
		if header.Typeflag != tar.TypeReg || !scope.Covers(name, ray.JobOfLog(name, start)) {
			continue
		}
		if err := search.In(to, path.Join(source.Pod.Name, name), log); err != nil {
			return err
		}
	}
}
