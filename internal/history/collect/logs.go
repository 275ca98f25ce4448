package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// probeTime and fetchTime bound the two steps of a round. What they leave is taken up by the next.
	probeTime = 8 * time.Second
	fetchTime = 8 * time.Second
	// stallTime is how long a node may take over one request that gives no data.
	stallTime = 5 * time.Second
	// probesAtOnce is in Pods, and high enough that a lost node's Pods do not hold up the others.
	probesAtOnce = 64
	storesAtOnce = 8
	// copiedPrecision is how far a stored time of copying may lag, so that an idle session is not written in every round.
	copiedPrecision = time.Minute
)

// folder is a folder of logs, and what the rounds remember of it.
type folder struct {
	*archive.Folder
	// changed is set until the index has been stored.
	changed atomic.Bool
	// turn is where the next round goes on among the logs that have long been quiet.
	turn int
}

// harvest is what a round has found in one Pod.
type harvest struct {
	pod    *livePod
	folder *folder
	gains  []gain

	mu      sync.Mutex
	behind  bool
	failure error
}

// fail notes why the Pod's copy is not whole. A step that only ran out of time goes on in the next round.
func (h *harvest) fail(step context.Context, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil && step.Err() != nil {
		h.behind = true
	} else {
		h.failure = cmp.Or(h.failure, err)
	}
}

// copyLogs finds what the Pods' logs have gained, divides the session's cap anew, and stores what fits.
func (s *session) copyLogs(ctx context.Context, pods []*livePod) {
	began := time.Now().UTC()
	// The Pod that has waited longest goes first, so that none is starved in a cluster too large for one round.
	slices.SortFunc(pods, func(a, b *livePod) int { return a.copied.Compare(b.copied) })
	var harvests []*harvest
	for _, pod := range pods {
		s.folder(string(pod.UID))
		if pod.run != nil {
			harvests = append(harvests, &harvest{pod: pod, folder: s.folder(pod.run.Key)})
		}
	}
	var outputs sync.WaitGroup
	outputs.Go(func() { s.copyOutputs(ctx, pods) })
	probing, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	each(harvests, probesAtOnce, func(h *harvest) { h.fail(probing, s.probe(probing, h, began)) })
	outputs.Wait()

	share := s.divide(harvests, began)
	s.fetchAll(ctx, harvests, share)
	s.commit(ctx, harvests, share)
	for _, h := range harvests {
		h.conclude(began, s.shared.known())
	}
}

// each calls do for the items, for a limited number at once.
func each[T any](items []T, limit int, do func(T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { do(item); return nil })
	}
	_ = group.Wait() // No call returns an error.
}

// divide returns the most that one log may keep, and drops the logs for which even the least is too much, or that
// have been quiet for longer than a record is kept.
func (s *session) divide(harvests []*harvest, now time.Time) (share int64) {
	growth := map[*record.Log]int64{}
	for _, h := range harvests {
		for _, g := range h.gains {
			growth[g.log] = g.size - g.log.Size
		}
	}
	var claims []record.Claim
	for _, f := range s.folders {
		for _, l := range f.Logs {
			claims = append(claims, record.Claim{Log: l, Growth: growth[l]})
		}
	}
	share, crowded := record.Divide(claims, s.SessionBytes)
	doomed := map[*record.Log]bool{}
	for _, l := range crowded {
		doomed[l] = true
	}
	for _, f := range s.folders {
		for name, l := range f.Logs {
			_, grows := growth[l]
			if l.Size > 0 && !grows && (doomed[l] || now.Sub(l.Changed) > s.Archive.MaxAge()) {
				next := *l
				next.Drop()
				f.Replace(name, l, next)
				f.changed.Store(true)
			}
		}
	}
	return share
}

// fetchAll takes the smallest gains first, so that one flood does not keep the other logs waiting.
func (s *session) fetchAll(ctx context.Context, harvests []*harvest, share int64) {
	var gains []gain
	for _, h := range harvests {
		gains = append(gains, h.gains...)
	}
	slices.SortFunc(gains, func(a, b gain) int { return cmp.Compare(a.size-a.log.Size, b.size-b.log.Size) })
	fetching, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	known := s.shared.known()
	each(gains, storesAtOnce, func(g gain) {
		before := *g.log
		g.fail(fetching, g.fetch(ctx, fetching, share, known))
		if *g.log != before {
			g.log.Changed = time.Now().UTC()
			g.folder.changed.Store(true)
		}
	})
}

// commit cuts every log to its share, and stores the indexes that have changed.
func (s *session) commit(ctx context.Context, harvests []*harvest, share int64) {
	var changed []*folder
	for _, f := range s.folders {
		for name, l := range f.Logs {
			next := *l
			next.GapStart, next.GapEnd = l.Cut(l.Size, share)
			if next != *l {
				f.Replace(name, l, next)
				f.changed.Store(true)
			}
		}
		if f.changed.Load() {
			changed = append(changed, f)
		}
	}
	var failures sync.Map
	each(changed, storesAtOnce, func(f *folder) {
		if err := f.Commit(ctx); err != nil {
			failures.Store(f, err)
		} else {
			f.changed.Store(false)
		}
	})
	for _, h := range harvests {
		if err, failed := failures.Load(h.folder); failed {
			h.failure = cmp.Or(h.failure, err.(error))
		}
	}
}

// conclude notes in the Pod and its run how far the copy has come.
func (h *harvest) conclude(began time.Time, known secrets) {
	pod, run := h.pod, h.pod.run
	pod.behind, pod.obstacle, run.Obstacle = h.behind && h.failure == nil, nil, ""
	if slices.ContainsFunc(h.gains, func(g gain) bool { return ray.UserLog(g.name) }) {
		run.Whole = false
	}
	// The agent does not answer while Ray starts.
	started := diagnose.RayContainer(pod.Pod).Ready || !run.Copied.IsZero()
	if h.failure != nil && (started || errors.Is(h.failure, archive.ErrFull)) {
		run.Obstacle = known.scrubber.Text(diagnose.Quote(h.failure.Error()))
		pod.obstacle = fmt.Errorf("Pod %s: %s", pod.Name, run.Obstacle) //nolint:staticcheck // Pod is a name.
	}
	if h.failure != nil || h.behind {
		return
	}
	pod.copied, run.Whole = began, run.Whole || pod.last
	if pod.last || began.Sub(run.Copied) > copiedPrecision {
		run.Copied = began
	}
}
