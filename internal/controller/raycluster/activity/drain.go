package activity

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// anchorPatience is how long an anchor may take to start. Its node is then drained without one.
	anchorPatience = 30 * time.Second
	// anchorsAtOnce bounds the anchors that are starting, each of which costs the head a job's submission.
	anchorsAtOnce = 16
	// inquiryInterval is the pause between two inquiries into what draining nodes hold. The first waits as long,
	// by when Ray has heard of every task that a node had begun.
	inquiryInterval = 2 * time.Second
)

// Order names the Pods that a watcher is to drain.
type Order struct {
	Pods sets.Set[string]
	// Timeout is the longest that a drain may take.
	Timeout time.Duration
}

// drain is what a watcher remembers of a node that it drains. Losing it only repeats a request.
type drain struct {
	// anchoring is when the node's anchor was first asked for, and draining when Ray first showed the node as draining.
	anchoring, draining time.Time
	// holding is from the last inquiry.
	holding
}

// beginDrains asks Ray to drain the nodes that still take work. It reports whether it has drained any.
func (w *watcher) beginDrains(ctx context.Context, nodes []ray.Node, timeout time.Duration) (drained bool, err error) {
	var anchoring int
	for _, node := range nodes {
		if node.Status == ray.NodeDraining {
			continue
		}
		busy := node.Status == ray.NodeRunning
		if busy && (anchoring == anchorsAtOnce || w.awaitsAnchor(ctx, node, timeout)) {
			anchoring = min(anchoring+1, anchorsAtOnce)
			continue
		}
		if !busy && !w.copied(ctx, node.Pod) {
			continue
		}
		// Ray refuses to drain a node as idle if it has just been given work. The next look then finds it busy.
		if _, _, err := w.gcs.Drain(ctx, node.ID, busy, "its Pod is being replaced"); err != nil {
			return drained, err
		}
		drained = true
	}
	return drained, nil
}

// awaitsAnchor asks for the node's anchor, and reports whether it is worth waiting for. A head may have no dashboard.
func (w *watcher) awaitsAnchor(ctx context.Context, node ray.Node, timeout time.Duration) bool {
	d := w.drains[node.ID]
	d.anchoring = cmp.Or(d.anchoring, time.Now())
	if time.Since(d.anchoring) >= anchorPatience {
		return false
	}
	starting, err := w.dashboard.Anchor(ctx, node, timeout)
	if err != nil {
		log.FromContext(ctx).V(1).Info("cannot anchor a worker that is to be drained", "pod", node.Pod, "error", err)
		return !errors.Is(err, syscall.ECONNREFUSED)
	}
	return starting
}

// inquire asks the dashboard now and then what the draining nodes hold, and lifts the anchors that have done their part.
// Without a dashboard there are no anchors, and Ray ends a drain by itself, so a failure is only logged.
func (w *watcher) inquire(ctx context.Context, nodes []ray.Node) {
	now := time.Now()
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node ray.Node) bool {
		d := w.drains[node.ID]
		if node.Status == ray.NodeDraining {
			d.draining = cmp.Or(d.draining, now)
		}
		return d.draining.IsZero() || now.Sub(d.draining) < inquiryInterval
	})
	if len(nodes) == 0 || now.Before(w.nextInquiry) {
		return
	}
	listed, err := w.list(ctx)
	holdings := listed.holdings(nodes)
	for _, node := range nodes {
		w.drains[node.ID].holding = holdings[node.ID]
		if holdings[node.ID].anchorIdles && w.copied(ctx, node.Pod) {
			err = errors.Join(err, w.dashboard.LiftAnchor(ctx, node))
		}
	}
	if err != nil {
		log.FromContext(ctx).V(1).Info("cannot follow what draining workers hold", "error", err)
	}
	w.nextInquiry = time.Now().Add(rest(inquiryInterval, now))
}

func (w *watcher) list(ctx context.Context) (listing, error) {
	actors, allActors, err := w.dashboard.Actors(ctx)
	if err != nil {
		return listing{}, err
	}
	tasks, allTasks, err := w.dashboard.Tasks(ctx)
	if err == nil && !allTasks {
		// Serve's requests soon fill Ray's record of tasks. But a task that was crowded out would have a job.
		var drivers ray.Drivers
		drivers, err = w.dashboard.Drivers(ctx)
		allTasks = len(drivers.Running) == 0
	}
	return listing{actors: actors, tasks: tasks, complete: err == nil && allActors && allTasks}, err
}
