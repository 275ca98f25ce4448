package rayservice

import (
	"cmp"
	"context"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray"
)

const (
	// meteredPods bounds the Pods of a cluster whose metrics are read. A Service spreads requests evenly, so they stand for all.
	meteredPods = 16
	// meterTimeout keeps one Pod that hangs from delaying the verdict on the others.
	meterTimeout = 2 * time.Second
	// missingAfter is how long a Pod's metrics may be unread before that is a fault. A new proxy takes ten seconds to show.
	missingAfter = 25 * time.Second
	// recountInterval is how often new counts are passed on while the verdict stays, since each is a write of the status.
	recountInterval = 5 * time.Second
)

// meterInput says which Pods a meter reads.
type meterInput struct {
	limit float64
	// stage changes with the new cluster's share of the traffic. Each stage is judged by its own requests.
	stage     string
	next, old []meteredPod
}

// meteredPod is a Pod that takes requests.
type meteredPod struct {
	name string
	read func(context.Context) (map[string]ray.Requests, error)
}

// reading is what a meter has found.
type reading struct {
	stage     string
	limit     float64
	verdict   canary.Verdict
	next, old canary.Measure
	// missing says whose metrics have long been unread, and why, if the verdict is Unmeasured for that reason.
	missing string
}

// meter counts the requests of the two clusters of one upgrade. It lives in memory alone: a new operator begins the
// stage's count again, which only delays a verdict.
type meter struct {
	clock       clock.PassiveClock
	next, old   clusterMeter
	reading     reading
	publishedAt time.Time
}

// Close implements raywatch.Task.
func (*meter) Close() {}

// Step implements raywatch.Task.
func (m *meter) Step(ctx context.Context, in meterInput) (reading, time.Duration) {
	var both sync.WaitGroup
	now := m.clock.Now()
	both.Go(func() { m.old.read(ctx, in.old, in.limit, now) })
	m.next.read(ctx, in.next, in.limit, now)
	both.Wait()
	if in.stage != m.reading.stage {
		m.next.window = canary.Window{}
	}

	latest := reading{stage: in.stage, limit: in.limit, next: m.next.measure(), old: m.old.measure()}
	latest.verdict = canary.Judge(in.limit, latest.next, latest.old)
	if latest.verdict == canary.Unmeasured {
		latest.missing = cmp.Or(m.next.missing(now), m.old.missing(now))
	}
	recounted := m.reading
	recounted.next, recounted.old = latest.next, latest.old
	if latest != recounted || now.Sub(m.publishedAt) >= recountInterval {
		m.reading, m.publishedAt = latest, now
	}
	return m.reading, pollInterval
}

// clusterMeter turns the running totals of one cluster's proxies into a window of recent requests.
type clusterMeter struct {
	window canary.Window
	// totals is by proxy process. It outlives a Pod's time as an endpoint, so that its requests never count twice.
	totals map[string]ray.Requests
	// unread is by Pod. It has an entry under "" while the cluster has no Pod to read.
	unread map[string]unread
}

// unread keeps the first wording of a failure, since each new one would be a write of the status.
type unread struct {
	since time.Time
	cause string
}

func (c *clusterMeter) read(ctx context.Context, pods []meteredPod, limit float64, now time.Time) {
	ctx, cancel := context.WithTimeout(ctx, meterTimeout)
	defer cancel()
	var all sync.WaitGroup
	totals, errs := make([]map[string]ray.Requests, len(pods)), make([]error, len(pods))
	for i, pod := range pods {
		all.Go(func() { totals[i], errs[i] = pod.read(ctx) })
	}
	all.Wait()

	before := c.unread
	c.unread = map[string]unread{}
	if len(pods) == 0 {
		c.unread[""] = cmp.Or(before[""], unread{now, "no Pod takes requests"})
	}
	var added canary.Counts
	for i, pod := range pods {
		if errs[i] != nil {
			c.unread[pod.name] = cmp.Or(before[pod.name], unread{now, "Pod " + pod.name + ": " + errs[i].Error()})
		}
		for proxy, total := range totals[i] {
			added = added.Plus(c.advance(pod.name+"/"+proxy, total))
		}
	}
	c.window.Add(now, added, limit)
}

// advance returns what a proxy has answered since its last total. Ray drops series in its own time, so a total may fall.
func (c *clusterMeter) advance(proxy string, total ray.Requests) canary.Counts {
	if c.totals == nil {
		c.totals = map[string]ray.Requests{}
	}
	last := c.totals[proxy]
	c.totals[proxy] = total
	requests := max(total.Total-last.Total, 0)
	return canary.Counts{Requests: requests, Failed: min(max(total.Failed-last.Failed, 0), requests)}
}

func (c *clusterMeter) measure() canary.Measure {
	return canary.Measure{Counts: c.window.Total(), Partial: len(c.unread) > 0}
}

// missing returns the cause for the first Pod that has long been unread, or "".
func (c *clusterMeter) missing(now time.Time) string {
	for _, pod := range slices.Sorted(maps.Keys(c.unread)) {
		if now.Sub(c.unread[pod].since) >= missingAfter {
			return c.unread[pod].cause
		}
	}
	return ""
}

// updateMeter starts or stops the service's meter, or gives it the Pods that take requests now.
func (w *watchers) updateMeter(key client.ObjectKey, t *trial) {
	if t == nil {
		w.meters.Stop(key)
		return
	}
	in := meterInput{limit: t.limit, stage: t.stage(), next: w.meteredPods(t.next), old: w.meteredPods(t.old)}
	w.meters.Watch(key, t.id(), in, func() raywatch.Task[meterInput, reading] { return &meter{clock: clock.RealClock{}} })
}

func (w *watchers) meteredPods(c clusterState) (pods []meteredPod) {
	for i := range c.pods {
		if pod := &c.pods[i]; isEndpoint(pod) && len(pods) < meteredPods {
			cluster := c.asStarted()
			port := desired.MetricsPort(cluster, pod.Labels[rayv1.LabelGroup])
			node, address := w.dialer.Head(cluster, pod), net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(port)))
			read := func(ctx context.Context) (map[string]ray.Requests, error) { return node.ServeRequests(ctx, address) }
			pods = append(pods, meteredPod{pod.Name, read})
		}
	}
	return pods
}
