package autoscaler

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// Together these two keep the promise that work which waits is named within a minute.
const (
	// waitThreshold is how long work may wait before the condition names it.
	waitThreshold = 30 * time.Second
	// verdictPause is the least time between two changes of the verdict, since each is a write to
	// the API server. Only a change from sound to faulty may come sooner.
	verdictPause = 20 * time.Second
)

// waitTracker follows the work that Ray lists as waiting. It goes by how long that is listed, not by
// what the plan expects, so it also names work that the plan is wrong about. The zero value is ready
// for use.
type waitTracker struct {
	started time.Time
	waits   map[string]*trackedWait
	usage   usage

	verdict Health
	changed time.Time
}

// trackedWait is one kind of work over time. Ray tells only how many such requests wait, not which.
type trackedWait struct {
	planner.Wait
	// since and lastListed are when Ray first and last listed it.
	since, lastListed time.Time
	// counts are those of the last two rounds. A placement group is unlisted for an instant whenever
	// Ray tries it again, so a fall has to last two rounds to be believed.
	counts [2]int64
	// stalledSince is when the count last fell, or the work last had a sound cause to wait.
	stalledSince time.Time
	// stuck means that the work should start and does not. It lasts until stalledSince is renewed.
	stuck bool
	// atMax and backedOff come and go from round to round in a busy group, so they are remembered.
	atMax, backedOff lastSeen
	// explained is the cause that was last given for it.
	explained diagnose.Finding
}

// listed reports whether Ray listed the work in the last round.
func (w *trackedWait) listed() bool { return w.counts[1] > 0 }

// recentlyQueued reports whether the work was named as a queue, which may now be empty only for a moment.
func (w *trackedWait) recentlyQueued(now time.Time) bool {
	return isNormalWait(w.explained.Reason) && !w.has(planner.NotJoined) && now.Sub(w.lastListed) < waitThreshold
}

// lastSeen is when a group was last the cause of a wait.
type lastSeen struct {
	group string
	at    time.Time
}

func (s lastSeen) recent(now time.Time) bool { return now.Sub(s.at) < waitThreshold }

// round is what one poll of the GCS showed.
type round struct {
	// mode is the cluster's autoscaler, or "" for none.
	mode     string
	view     View
	nodes    []ray.Node
	in       planner.Input
	waits    []planner.Wait
	backOffs []backOffStatus
	now      time.Time
}

// judge takes a round, and returns what AutoscalerReady should say of waiting work. The Status is empty if
// there is nothing to say.
func (t *waitTracker) judge(r round) Health {
	t.observe(r)
	paused := r.now.Sub(t.changed) < verdictPause
	if paused && t.verdict.Status == metav1.ConditionFalse {
		return t.verdict
	}
	verdict := r.explain(t.waits)
	if verdict != t.verdict && (!paused || verdict.Status == metav1.ConditionFalse) {
		t.verdict, t.changed = verdict, r.now
	}
	return t.verdict
}

// keepsStoredCondition reports whether the condition that was stored before this watcher began should stay.
// It may still be right about work that this watcher has not followed for long enough.
func (t *waitTracker) keepsStoredCondition(view View, now time.Time) bool {
	tooEarly := now.Sub(t.started) < waitThreshold+verdictPause
	return t.verdict.Status == "" && len(t.waits) > 0 && tooEarly && conditionIsAboutDemand(view)
}

// conditionIsAboutDemand reports whether the stored condition is about work that waits.
func conditionIsAboutDemand(view View) bool {
	stored := meta.FindStatusCondition(view.Cluster.Status.Conditions, rayv1.ConditionAutoscalerReady)
	return stored != nil && diagnose.AboutDemand(stored.Reason)
}

func (t *waitTracker) observe(r round) {
	if t.started.IsZero() {
		t.started = r.now
	}
	before := t.waits
	t.waits = make(map[string]*trackedWait, len(r.waits))
	for _, wait := range r.waits {
		w := before[wait.Key]
		if w == nil {
			w = &trackedWait{since: r.now, stalledSince: r.now}
		}
		w.update(wait, r.now)
		t.waits[wait.Key] = w
	}
	// Work that Ray no longer lists is kept for one more round, or for as long as it is recentlyQueued.
	for key, w := range before {
		if t.waits[key] != nil || !w.listed() && !w.recentlyQueued(r.now) {
			continue
		}
		if !w.listed() {
			w.stalledSince, w.stuck = r.now, false
		}
		w.counts = [2]int64{w.counts[1], 0}
		t.waits[key] = w
	}
	t.usage.observe(r.nodes, t.waits, r.now)
	for _, w := range t.waits {
		w.stuck = w.stuck || r.now.Sub(w.stalledSince) >= waitThreshold && t.usage.stalled(w, r.now)
	}
}

func (w *trackedWait) update(wait planner.Wait, now time.Time) {
	fell := max(wait.Count, w.counts[1]) < w.counts[0]
	w.Wait, w.counts, w.lastListed = wait, [2]int64{w.counts[1], wait.Count}, now
	if fell || !w.shouldStart() {
		w.stalledSince, w.stuck = now, false
	}
	if cause := w.cause(planner.GroupAtMax); cause != nil {
		w.atMax = lastSeen{cause.Group, now}
	}
	if cause := w.cause(planner.GroupBackedOff); cause != nil {
		w.backedOff = lastSeen{cause.Group, now}
	}
}

// shouldStart reports whether the plan sees nothing that holds some of the work back.
func (w *trackedWait) shouldStart() bool {
	return w.has(planner.SplitGPUs) || w.has(planner.HasRoom) || w.has(planner.NotAdded) && !w.has(planner.NotJoined)
}

func (w *trackedWait) has(kind planner.CauseKind) bool { return w.cause(kind) != nil }

func (w *trackedWait) cause(kind planner.CauseKind) *planner.Cause {
	i := slices.IndexFunc(w.Causes, func(c planner.Cause) bool { return c.Kind == kind })
	if i < 0 {
		return nil
	}
	return &w.Causes[i]
}
