package activity

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/lastcopy"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	callTimeout = 10 * time.Second
	// silenceLimit is how long a head may fail to answer before the status says so.
	silenceLimit = 10 * time.Second
	// A look is followed by a pause of at least restFactor times its length, so that a large cluster costs its
	// head and the operator a bounded share of their time.
	restFactor = 4
	// dashboardInterval is the least pause between two looks at the dashboard, which cost more than those at the GCS.
	dashboardInterval = time.Second
)

// Watchers runs a watcher for each cluster of which something is asked. It is a source of events for the RayCluster controller.
type Watchers struct {
	raywatch.Pool[Order, Answer]
	Heads      *raywatch.Dialer
	LastCopies *lastcopy.Gate
}

// Ask returns the latest answer at once. The watcher also carries out the order, which takes a question for Nodes.
func (w *Watchers) Ask(c feature.Cluster, q Question, order Order) Answer {
	key, head := client.ObjectKeyFromObject(c), RunningHead(c.Pods)
	if head == nil || q == (Question{}) {
		w.Stop(key)
		return Answer{}
	}
	answer, _ := w.Watch(key, fmt.Sprint(head.UID, diagnose.Restarts(head), q), order, func() raywatch.Task[Order, Answer] {
		address := func(port int32) string { return net.JoinHostPort(head.Status.PodIP, strconv.Itoa(int(port))) }
		started, dialed := c.AsStarted(), w.Heads.Head(c.RayCluster, head)
		cluster := c.ObjectMeta.DeepCopy()
		return &watcher{
			copied:   func(ctx context.Context, pod string) bool { return w.LastCopies.BeforeDrain(ctx, cluster, pod) },
			Question: q, head: dialed, headName: head.Name, viaProxy: w.Heads.Proxy,
			gcsAddress: address(desired.GCSPort(started)), dashboard: dialed.Work(address(desired.DashboardListenPort(started))),
		}
	})
	return answer
}

// watcher answers one question about one run of one head.
type watcher struct {
	Question
	head       *raywatch.Head
	headName   string
	viaProxy   bool
	gcsAddress string
	gcs        *ray.GCS
	dashboard  *ray.Work
	// copied reports whether the history has its last copy of a Pod. Ray ends an empty node at once, and its logs with it.
	copied func(ctx context.Context, pod string) bool

	answer            Answer
	nodesOut, workOut outage
	nextWork          time.Time
	drains            map[ray.NodeID]*drain
	nextInquiry       time.Time
}

// Close implements raywatch.Task.
func (w *watcher) Close() {
	w.dashboard.Close()
	if w.gcs != nil {
		w.gcs.Close()
	}
}

// Step implements raywatch.Task.
func (w *watcher) Step(ctx context.Context, order Order) (Answer, time.Duration) {
	pause := w.Interval
	if start := time.Now(); (w.Drivers || w.AllWork) && !start.Before(w.nextWork) {
		work, err := w.readWork(ctx)
		w.answer.Work, w.answer.WorkFault = work, w.workOut.explain(err, w.explainDashboard)
		w.nextWork = time.Now().Add(rest(dashboardInterval, start))
	}
	if start := time.Now(); w.Nodes {
		err := w.lookAtNodes(ctx, order)
		w.answer.NodesFault = w.nodesOut.explain(err, w.explainGCS)
		pause = rest(pause, start)
	}
	return w.answer, pause
}

// rest returns the pause after a look. A look that timed out is repeated no later than one that took a second.
func rest(least time.Duration, start time.Time) time.Duration {
	return max(least, restFactor*min(time.Since(start), time.Second))
}

// outage is a run of failed calls.
type outage struct {
	since   time.Time
	finding *diagnose.Finding
}

// explain returns a finding once the calls have failed for silenceLimit. It keeps the first, so that the status settles.
func (o *outage) explain(err error, describe func(error) *diagnose.Finding) *diagnose.Finding {
	switch {
	case err == nil:
		*o = outage{}
	case o.since.IsZero():
		o.since = time.Now()
	case o.finding == nil && time.Since(o.since) >= silenceLimit:
		o.finding = describe(err)
	}
	return o.finding
}

func (w *watcher) explainDashboard(err error) *diagnose.Finding {
	return cmp.Or(w.head.Explain(err), &diagnose.Finding{
		Reason:  rayv1.ReasonDashboardUnreachable,
		Message: fmt.Sprintf("the dashboard of Pod %s does not say what runs: %s", w.headName, diagnose.Quote(err.Error())),
		Fix:     "Check the head's log, and that the operator's Pod can reach that port.",
	})
}

func (w *watcher) explainGCS(err error) *diagnose.Finding {
	fix := "Let the operator's Pod reach that port."
	if w.viaProxy {
		fix = "Let the operator's Pod reach that port, since --use-kubernetes-proxy cannot carry calls to a GCS."
	}
	return cmp.Or(w.head.Explain(err), &diagnose.Finding{
		Reason:  rayv1.ReasonGCSUnreachable,
		Message: fmt.Sprintf("the GCS at %s does not say which workers are busy: %s", w.gcsAddress, diagnose.Quote(err.Error())),
		Fix:     fix,
	})
}
