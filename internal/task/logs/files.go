package logs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// piece is the most of a file that is in memory at a time.
const piece = 256 << 10

// Copy is Print for a log of any length: it reads the driver's file from the head's agent, which sends it in pieces.
func (d *Driver) Copy(ctx context.Context, job *rayv1.RayJob) error {
	log, err := d.openDriverFile(ctx, job)
	if err != nil {
		return d.printCopy(ctx, job, err, false)
	}
	defer func() { _ = log.Close() }()
	return copyLines(d.Log, log)
}

func (d *Driver) openDriverFile(ctx context.Context, job *rayv1.RayJob) (io.ReadCloser, error) {
	if _, err := d.scope(ctx, job); err != nil {
		return nil, err
	}
	head, why, err := portforward.FindHead(ctx, d.Ray.Reader, job)
	if head == nil {
		return nil, errors.Join(err, absence(why))
	}
	files, err := d.Ray.LogFiles(ctx, head.Pod)
	if err != nil {
		return nil, err
	}
	log, _, err := files.Read(ctx, ray.DriverLog(job.Status.JobID), 0, math.MaxInt64)
	return log, err
}

// scope says which logs of its cluster are those of the job's present attempt.
func (d *Driver) scope(ctx context.Context, job *rayv1.RayJob) (scope record.Scope, err error) {
	api, err := d.open(ctx, job)
	if err != nil {
		return scope, err
	}
	defer api.Close()
	known, err := api.Get(ctx, job.Status.JobID)
	if known == nil {
		return scope, errors.Join(err, ErrLost)
	}
	own := len(job.Spec.ClusterSelector) == 0
	return record.Scope{Own: own, Submissions: []string{job.Status.JobID}, Drivers: []string{known.Driver}}, nil
}

// Workers prints what the workers of a job have written in the Pods that still run, as POD/FILE:LINE:TEXT. With follow,
// it waits for the job to start, and goes on until the job has ended.
func (d *Driver) Workers(ctx context.Context, job *rayv1.RayJob, follow bool) error {
	tail := workerTail{Driver: d, places: map[string]*place{}, failed: map[string]bool{}}
	for shown := false; ; {
		began, last := time.Now(), !follow || rayspec.JobOver(job.Status.JobDeploymentStatus)
		why := ""
		switch scope, err := d.scope(ctx, job); {
		case err == nil:
			shown = true
			if err := tail.readAll(ctx, job, scope, last); err != nil {
				return err
			}
		case Refused(err), last && !shown:
			return fmt.Errorf("the workers' logs cannot be read from Ray: %w", err)
		default:
			why = err.Error()
		}
		if last {
			return nil
		}
		// A look at many files is followed by a rest as long, since it all passes through the API server.
		if !wait.Pause(ctx, time.Since(began)) {
			return wait.ErrInterrupted
		}
		if err := d.awaitChange(ctx, job, why); err != nil {
			return err
		}
	}
}

// workerTail remembers how far each file has been printed.
type workerTail struct {
	*Driver
	// places is by POD/FILE, and failed has the Pods whose failure has been reported.
	places map[string]*place
	failed map[string]bool
}

type place struct {
	offset int64
	lines  int
	// done is set on a file of another job, and on one whose worker has ended and that has been printed.
	done bool
}

func (t *workerTail) readAll(ctx context.Context, job *rayv1.RayJob, scope record.Scope, last bool) error {
	sources, err := Sources(ctx, t.Ray.Reader, job, AllNodes)
	for _, source := range sources {
		if !source.RunsRay() || !diagnose.RayRuns(source.Pod) {
			continue
		}
		if err := t.readPod(ctx, source.Pod, scope, last); ctx.Err() != nil {
			return wait.ErrInterrupted
		} else if err != nil && !t.failed[source.Pod.Name] {
			t.failed[source.Pod.Name] = true
			t.Say(fmt.Sprintf("The logs of Pod %s cannot be read at present: %v", source.Pod.Name, err))
		}
	}
	return err
}

func (t *workerTail) readPod(ctx context.Context, pod *corev1.Pod, scope record.Scope, last bool) error {
	files, err := t.Ray.LogFiles(ctx, pod)
	if err != nil {
		return err
	}
	defer files.Close()
	names, _, err := files.List(ctx, "")
	if err == nil && slices.Contains(names, "old/") {
		var ended []string
		ended, _, err = files.List(ctx, "old/")
		names = append(ended, names...)
	}
	for _, name := range names {
		worker, _ := ray.WorkerOfLog(ray.LogName(name))
		label := path.Join(pod.Name, ray.LogName(name))
		if worker == "" && ray.JobOfLog(name, nil) == "" {
			continue
		}
		if t.places[label] == nil {
			t.places[label] = &place{}
		}
		file := logFile{t.places[label], files, name, label}
		// Ray moves the file of a worker that has ended, and the next look finds it there.
		if failure := file.print(ctx, t.Log, scope, last); !ray.NotFound(failure) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

type logFile struct {
	*place
	from        *ray.LogFiles
	name, label string
}

// print writes the new lines. One that has no end yet waits for the next call, unless this is the last.
func (f logFile) print(ctx context.Context, to io.Writer, scope record.Scope, last bool) error {
	ended := strings.HasPrefix(f.name, "old/")
	for !f.done {
		text, more, err := f.next(ctx)
		if err != nil {
			return err
		}
		if name := ray.LogName(f.name); f.offset == 0 {
			if driver := ray.JobOfLog(name, text[:min(len(text), ray.LogStart)]); !scope.Covers(name, driver) {
				f.done = ended || driver != ""
				return nil
			}
		}
		if whole := bytes.LastIndexByte(text, '\n') + 1; more && whole > 0 || !more && !last && !ended {
			text = text[:whole]
		}
		f.offset += int64(len(text))
		for line := range bytes.Lines(text) {
			f.lines++
			if _, err := fmt.Fprintf(to, "%s:%d:%s\n", f.label, f.lines, bytes.TrimRight(line, "\r\n")); err != nil {
				return err
			}
		}
		if !more {
			f.done = ended
			return nil
		}
	}
	return nil
}

// next reads on from the offset. It asks for the byte before that too, since the agent refuses an empty range.
func (f logFile) next(ctx context.Context) (text []byte, more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	from := max(f.offset-1, 0)
	part, size, err := f.from.Read(ctx, f.name, from, from+piece)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = part.Close() }()
	text, err = io.ReadAll(part)
	return text[min(int(f.offset-from), len(text)):], len(text) == piece && size > from+piece, err
}
