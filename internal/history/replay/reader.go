// Package replay answers questions from the archive: what happened to a job, what its logs say, and all that Ray's
// dashboard asks. It does not check who asks.
package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// shownRows is how many jobs, and how many failed tasks, the details of a record hold.
const shownRows = 50

// Past is one record, opened for reading.
type Past struct {
	archive *archive.Archive
	record  *record.Record
	// sessions are the record itself for a cluster. For a job they are those in which it may have run, the oldest first.
	sessions []*session
}

// session reads what is stored beside a session's record.
type session struct {
	archive *archive.Archive
	*record.Record
}

// Sessions returns the summaries of the sessions behind a record, the oldest first.
func Sessions(a *archive.Archive, r *record.Record) []record.Summary {
	if r.Kind == record.KindCluster {
		return []record.Summary{r.Summary}
	}
	found := a.Select(func(s *record.Summary) bool {
		if s.Kind != record.KindCluster || s.NamespaceUID != r.NamespaceUID {
			return false
		}
		used := slices.ContainsFunc(r.Attempts, func(attempt record.Attempt) bool { return attempt.Cluster == s.Name })
		overlaps := (s.Open() || !s.End.Before(r.Start)) && (r.Open() || !s.Start.After(r.End))
		return s.Owner.UID == r.UID || (used && overlaps)
	})
	slices.Reverse(found)
	return found
}

// Open reads a record's sessions.
func Open(ctx context.Context, a *archive.Archive, r *record.Record) (*Past, error) {
	p := &Past{archive: a, record: r}
	for _, summary := range Sessions(a, r) {
		read, err := a.Record(ctx, summary.ID)
		if archive.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err == nil {
			p.sessions = append(p.sessions, &session{a, read})
		}
	}
	return p, nil
}

// absence is an error for something that the history lacks, in words for its reader.
type absence string

func (a absence) Error() string { return string(a) }
func (absence) Unwrap() error   { return archive.ErrNotFound }

func absent(format string, args ...any) error { return absence(fmt.Sprintf(format, args...)) }

// eachRow visits the rows of one of the session's tables, decoded and as they are stored, until visit returns false.
func eachRow[T any](ctx context.Context, s *session, table string, visit func(row T, stored archive.Row) bool) error {
	for stored, err := range s.archive.Rows(ctx, s.ID, table) {
		if err != nil {
			return err
		}
		var row T
		_ = json.Unmarshal(stored.Value, &row) // A field of another type than today's Ray gives it stays empty.
		if !visit(row, stored) {
			break
		}
	}
	return nil
}

// findRow returns the first row that passes a test. Its stored form is nil if there is none.
func findRow[T any](ctx context.Context, s *session, table string, test func(T) bool) (found T, stored json.RawMessage, err error) {
	err = eachRow(ctx, s, table, func(row T, raw archive.Row) bool {
		if test(row) {
			found, stored = row, raw.Value
		}
		return stored == nil
	})
	return found, stored, err
}

// owns reports whether the session's cluster was made for the record's job, or is the record's own.
func (p *Past) owns(s *session) bool { return s.ID == p.record.ID || s.Owner.UID == p.record.UID }

// scope says which logs and jobs of a session are the record's.
func (p *Past) scope(ctx context.Context, s *session) (record.Scope, error) {
	scope := record.Scope{Own: p.owns(s)}
	if scope.Own {
		return scope, nil
	}
	for _, attempt := range p.record.Attempts {
		scope.Submissions = append(scope.Submissions, attempt.Submission)
	}
	err := eachRow(ctx, s, archive.Jobs, func(job record.Job, _ archive.Row) bool {
		if job.Driver != "" && slices.Contains(scope.Submissions, job.Submission) {
			scope.Drivers = append(scope.Drivers, job.Driver)
		}
		return true
	})
	return scope, err
}

// Details gathers all that says what happened.
func (p *Past) Details(ctx context.Context) (*record.Details, error) {
	d := &record.Details{Record: *p.record}
	for _, s := range p.sessions {
		if err := p.addRayState(ctx, d, s); err != nil {
			return nil, err
		}
		if s.ID != d.ID {
			d.Sessions, d.Shortfalls = append(d.Sessions, *s.Record), append(d.Shortfalls, s.Shortfalls...)
			d.RayVersion = cmp.Or(s.RayVersion, d.RayVersion)
		}
	}
	if len(p.sessions) == 0 && len(d.Attempts) > 0 {
		d.Shortfalls = append(d.Shortfalls, noSession)
	}
	return d, nil
}

const noSession = "No session of the job's cluster is kept, so there are no logs: " +
	"it ran while raykeeper-server did not, or retention has deleted it."

func (p *Past) addRayState(ctx context.Context, d *record.Details, s *session) error {
	scope, err := p.scope(ctx, s)
	if err != nil {
		return err
	}
	drivers := map[string]bool{}
	err = eachRow(ctx, s, archive.Jobs, func(job record.Job, _ archive.Row) bool {
		if !ray.IsAnchor(job.Submission) && (scope.Own || slices.Contains(scope.Submissions, job.Submission)) {
			drivers[job.Driver] = true
			d.Jobs = keepLatest(d.Jobs, job, func(job record.Job) int64 { return job.Start })
		}
		return true
	})
	if err != nil {
		return err
	}
	// Ray's own drivers are in no list of jobs. The supervisor of each job ends with a task that counts as failed.
	return eachRow(ctx, s, archive.FailedTasks, func(task record.Task, _ archive.Row) bool {
		if drivers[task.Job] || (scope.Own && !strings.HasPrefix(task.Name, "JobSupervisor.")) {
			d.FailedTaskCount++
			d.FailedTasks = keepLatest(d.FailedTasks, task, func(task record.Task) int64 { return int64(task.End) })
		}
		return true
	})
}

// keepLatest adds a row to a list that is sorted by time, and drops the earliest beyond shownRows.
func keepLatest[T any](rows []T, row T, timeOf func(T) int64) []T {
	at, _ := slices.BinarySearchFunc(rows, row, func(a, b T) int { return cmp.Compare(timeOf(a), timeOf(b)) })
	rows = slices.Insert(rows, at, row)
	return rows[max(0, len(rows)-shownRows):]
}

// Pod returns the manifest of the latest Pod of a name.
func (p *Past) Pod(ctx context.Context, name string) (manifest json.RawMessage, err error) {
	for _, s := range slices.Backward(p.sessions) {
		for _, pod := range slices.Backward(s.Pods) {
			if pod.Name == name {
				err = p.archive.Get(ctx, s.ID, archive.OfPod(pod.UID), &manifest)
				return manifest, err
			}
		}
	}
	return nil, absent("the record has no Pod %q", name)
}

// MainSession returns the session whose dashboard shows the record best: the first that knew the job's last attempt,
// or else the last in which Ray answered.
func (p *Past) MainSession(ctx context.Context) (*record.Summary, error) {
	var best *record.Summary
	for _, s := range p.sessions {
		if s.FrontEnd == "" {
			continue
		}
		best = &s.Summary
		if n := len(p.record.Attempts); n > 0 && p.record.Attempts[n-1].Cluster == s.Name {
			isLast := func(job record.Job) bool { return job.Submission == p.record.Attempts[n-1].Submission }
			if _, found, err := findRow(ctx, s, archive.Jobs, isLast); found != nil || err != nil {
				return best, err
			}
		}
	}
	if best == nil {
		return nil, absent("no dashboard of %s %s is kept, since none answered while it was recorded", p.record.Kind, p.record.Name)
	}
	return best, nil
}
