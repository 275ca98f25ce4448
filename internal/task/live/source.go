package live

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

const (
	// listPage is small, since only one page of whole objects is in memory at a time.
	listPage = 250
	// retryPause follows a failure that may pass by itself, and refusedPause one that takes a new right or a CRD.
	retryPause, refusedPause = 2 * time.Second, 30 * time.Second
	// watchSeconds is how long the API server keeps a watch. A connection that has died in silence shows after that.
	watchSeconds = 300
)

// key is an object's namespace and name, or a record's id.
type key struct{ namespace, name string }

// source keeps the rows of one scope. An informer would hold a whole list in memory, and would not say when it is cut off.
// Its fields are under the index's lock.
type source struct {
	*Index
	scope
	// rows is nil until the first list, and after a refusal.
	rows    map[key]*Row
	failure error
	// tried is closed once the first list has ended, well or badly.
	tried chan struct{}
}

func newSource(x *Index, of scope) *source {
	return &source{Index: x, scope: of, tried: make(chan struct{})}
}

// await returns nil if the source has rows, even if they are no longer fresh.
func (s *source) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-s.tried:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rows == nil {
		return s.failure
	}
	return nil
}

func (s *source) watch(ctx context.Context) {
	s.repeat(ctx, func() error {
		version, err := s.list(ctx)
		for err == nil {
			version, err = s.follow(ctx, version)
		}
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			return nil
		}
		return err
	})
}

// repeat runs an attempt again whenever it ends.
func (s *source) repeat(ctx context.Context, attempt func() error) {
	for pause := time.Duration(0); wait.Pause(ctx, pause); {
		err := attempt()
		pause = retryPause
		refused := apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || meta.IsNoMatchError(err) || errors.Is(err, ErrNoHistory)
		switch {
		case refused:
			pause = refusedPause
			s.replace(nil, err)
		case err != nil:
			s.mu.Lock()
			rows := s.rows
			s.mu.Unlock()
			s.replace(rows, err)
		default:
			pause = settleTime
		}
	}
}

func (s *source) emptyList() client.ObjectList {
	if s.kind == kindNamespace {
		return &corev1.NamespaceList{}
	}
	list, _ := s.client.Scheme().New(rayv1.GroupVersion.WithKind(s.kind + "List")) // The scheme has the kinds.
	return list.(client.ObjectList)
}

func (s *source) list(ctx context.Context) (version string, err error) {
	rows := map[key]*Row{}
	for next := ""; ; {
		page := s.emptyList()
		if err := s.client.List(ctx, page, client.InNamespace(s.namespace), client.Limit(listPage), client.Continue(next)); err != nil {
			return "", err
		}
		_ = meta.EachListItem(page, func(item runtime.Object) error { // It fails only for what is no list.
			row := RowOf(item.(client.Object))
			rows[key{row.Namespace, row.Name}] = row
			return nil
		})
		if next = page.GetContinue(); next == "" {
			s.replace(rows, nil)
			return page.GetResourceVersion(), nil
		}
	}
}

// follow applies the changes after a version until the watch ends, and returns the version that it has reached.
func (s *source) follow(ctx context.Context, version string) (string, error) {
	options := &metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchSeconds))}
	events, err := s.client.Watch(ctx, s.emptyList(), &client.ListOptions{Namespace: s.namespace, Raw: options})
	if err != nil {
		return "", err
	}
	defer events.Stop()
	began := time.Now()
	for event := range events.ResultChan() {
		if event.Type == watch.Error {
			return "", apierrors.FromObject(event.Object)
		}
		object := event.Object.(client.Object)
		version = object.GetResourceVersion()
		switch event.Type {
		case watch.Deleted:
			s.set(key{object.GetNamespace(), object.GetName()}, nil)
		case watch.Added, watch.Modified:
			s.set(key{object.GetNamespace(), object.GetName()}, RowOf(object))
		default:
		}
	}
	if time.Since(began) < time.Second {
		// The client gives an empty watch for some failures to connect.
		return "", errors.New("the API server ends each watch at once")
	}
	return version, nil
}

// replace takes the result of a list, or a failure.
func (s *source) replace(rows map[key]*Row, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for at, old := range s.rows {
		if rows[at] == nil {
			s.noteTrend(old, nil)
		}
	}
	for at, row := range rows {
		s.noteTrend(s.rows[at], row)
	}
	s.rows, s.failure = rows, failure
	delete(s.snapshots, s.kind) // Those who have awaited the list look at once.
	s.touch(s.kind)
	select {
	case <-s.tried:
	default:
		close(s.tried)
	}
}

// set stores one row, or with nil removes it.
func (s *source) set(at key, row *Row) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteTrend(s.rows[at], row)
	if row == nil {
		delete(s.rows, at)
	} else {
		s.rows[at] = row
	}
	s.touch(s.kind)
}

// ErrNoHistory is for a Feed to say that no history is kept.
var ErrNoHistory = errors.New("no history is kept")

// Feed gives all records of jobs, and then their changes, until it ends.
type Feed func(ctx context.Context, take func(record.Changes) error) error

// FollowHistory adds the jobs of the history to the index. Call it at most once.
func (x *Index) FollowHistory(feed Feed) {
	s := newSource(x, scope{kind: KindJob})
	x.mu.Lock()
	x.past = s
	x.mu.Unlock()
	x.start(func(ctx context.Context) {
		s.repeat(ctx, func() error {
			first := true
			return feed(ctx, func(changes record.Changes) error {
				s.takeRecords(changes, first)
				first = false
				return nil
			})
		})
	})
}

func (s *source) takeRecords(changes record.Changes, all bool) {
	rows := map[key]*Row{}
	for i := range changes.Items {
		if summary := &changes.Items[i]; summary.Kind == record.KindJob {
			rows[key{name: summary.ID}] = RowOfRecord(summary)
		}
	}
	if all {
		s.replace(rows, nil)
		return
	}
	for at, row := range rows {
		s.set(at, row)
	}
	for _, id := range changes.Gone {
		s.set(key{name: id}, nil)
	}
}

// HistoryFailure returns the reason that the jobs of the history are missing or not fresh, or nil.
func (x *Index) HistoryFailure() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.past == nil {
		return ErrNoHistory
	}
	return x.past.failure
}
