package collect

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// A step is not repeated before restFactor times its length has passed, so a head with many tasks is asked seldom.
	restFactor  = 20
	longestRest = 10 * time.Minute
	stepTimeout = 40 * time.Second
	// lastStateTime leaves a last copy the time to store the record before the operator gives up.
	lastStateTime = 45 * time.Second
)

// stateCopier copies what the head's dashboard shows. It runs beside the rounds, since one reply can take Ray many seconds.
type stateCopier struct {
	archive *archive.Archive
	id      string
	shared  *shared

	// cancel ends the copy that runs in the background, and running waits for it. Only the recorder uses these.
	cancel  context.CancelFunc
	running sync.WaitGroup
	// lastAt is when the latest last copy began.
	lastAt time.Time
	// busy is held during a copy, and guards the rest.
	busy *semaphore.Weighted

	dashboard *ray.Snapshots
	last      bool
	// copied is when a copy last began that got to its end.
	copied time.Time
	// notBefore holds when each step may next be taken, and tables and digests what the steps have stored.
	notBefore map[string]time.Time
	tables    map[string]*archive.Table
	digests   map[string]digest
	seen      rayState
}

func newStateCopier(a *archive.Archive, id string, shared *shared) *stateCopier {
	return &stateCopier{
		archive: a, id: id, shared: shared, cancel: func() {}, busy: semaphore.NewWeighted(1),
		notBefore: map[string]time.Time{}, tables: map[string]*archive.Table{}, digests: map[string]digest{},
		seen: rayState{tasksCopied: map[string]time.Time{}},
	}
}

// start starts a copy in the background, unless one runs. None follows soon after a last copy, whose rows it could
// replace with older ones from the dashboard's cache.
func (c *stateCopier) start(dashboard *ray.Snapshots) {
	if time.Since(c.lastAt) < period || !c.busy.TryAcquire(1) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel = cancel
	c.running.Go(func() {
		defer c.busy.Release(1)
		defer cancel()
		c.copy(ctx, dashboard, false)
	})
}

// copyLast takes every step, however recently it was taken.
func (c *stateCopier) copyLast(ctx context.Context, dashboard *ray.Snapshots) {
	c.stop()
	ctx, cancel := context.WithTimeout(ctx, lastStateTime)
	defer cancel()
	c.lastAt = time.Now()
	c.copy(ctx, dashboard, true)
}

// refresh copies the jobs for a reader, who needs a job's ids to find its workers' logs, and the failed tasks if that is cheap.
func (c *stateCopier) refresh(ctx context.Context, dashboard *ray.Snapshots) {
	ctx, cancel := context.WithTimeout(ctx, stallTime)
	defer cancel()
	if c.busy.Acquire(ctx, 1) != nil {
		return
	}
	defer c.busy.Release(1)
	c.dashboard, c.last = dashboard, false
	if c.greet(ctx) == nil && c.copyJobs(ctx) == nil {
		c.step(ctx, "failed tasks", c.copyFailedTasks)
	}
}

func (c *stateCopier) stop() {
	c.cancel()
	c.running.Wait()
}

func (c *stateCopier) copy(ctx context.Context, dashboard *ray.Snapshots, last bool) {
	var err error
	defer func() {
		if err != nil {
			log.Log.Error(err, "cannot copy Ray's state", "id", c.id)
		}
	}()
	defer survive(&err)
	began := time.Now()
	c.dashboard, c.last = dashboard, last
	if failure := c.greet(ctx); failure != nil {
		if ctx.Err() == nil {
			c.noteStale("The head's dashboard does not answer: " + diagnose.Quote(failure.Error()))
		}
		return
	}
	c.shared.lack("dashboard", "")
	c.copyAll(ctx)
	if ctx.Err() == nil {
		c.copied = began
	}
}

// greet reads Ray's version, which also shows whether the dashboard answers.
func (c *stateCopier) greet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stallTime)
	defer cancel()
	version, session, err := c.dashboard.Version(ctx)
	if err != nil {
		return err
	}
	token, err := c.dashboard.Token(ctx)
	c.shared.learnToken(token)
	c.shared.mu.Lock()
	defer c.shared.mu.Unlock()
	c.shared.rayVersion, c.shared.raySession = version, session
	return err
}

// noteEnd is called after stop.
func (c *stateCopier) noteEnd(hadLastCopy bool) {
	c.shared.mu.Lock()
	everAnswered := c.shared.rayVersion != ""
	c.shared.mu.Unlock()
	if everAnswered && !hadLastCopy {
		c.noteStale("The head had no last copy")
	}
}

func (c *stateCopier) noteStale(why string) {
	text := "Ray's jobs, tasks, actors and nodes may be missing or out of date. "
	if !c.copied.IsZero() {
		text = fmt.Sprintf("Ray's jobs, tasks, actors and nodes are shown as they were at %s. ", diagnose.Time(c.copied))
	}
	c.shared.lack("dashboard", c.shared.scrubber().Text(text+why+"."))
}

// step takes one step if it is due, and reports whether it did and succeeded. what completes "Ray's".
func (c *stateCopier) step(ctx context.Context, what string, do func(context.Context) error) bool {
	began := time.Now()
	if !c.last && (began.Before(c.notBefore[what]) || ctx.Err() != nil) {
		return false
	}
	stepping, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	err := do(stepping)
	c.notBefore[what] = time.Now().Add(min(restFactor*time.Since(began), longestRest))
	switch {
	case err == nil:
		c.shared.lack(what, "")
	case c.last || (ctx.Err() == nil && c.greet(ctx) == nil): // A head that has just stopped has a shortfall of its own.
		shortfall := fmt.Sprintf("Ray's %s may be missing or out of date: %s.", what, diagnose.Quote(err.Error()))
		c.shared.lack(what, c.shared.scrubber().Text(shortfall))
	}
	return err == nil
}
