package metrics

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
)

var (
	workers         = describe("raykeeper_cluster_workers", "Worker Pods of a RayCluster: desired, ready, min and max.", "namespace", "name", "count")
	autoscalerReady = describe("raykeeper_autoscaler_ready", "1 if a RayCluster's AutoscalerReady condition is true, 0 if it is false.", "namespace", "name", "mode", "reason")

	pendingWork    = describe("raykeeper_autoscaler_pending_requests", "Tasks, actors and bundles that wait for resources.", "namespace", "name")
	infeasibleWork = describe("raykeeper_autoscaler_infeasible_requests", "Tasks, actors and bundles that no worker group can hold.", "namespace", "name")
	gcsErrors      = describe("raykeeper_autoscaler_gcs_errors_total", "Rounds in which the GCS gave no usable answer.", "namespace", "name")
	groupBlocked   = describe("raykeeper_autoscaler_group_blocked", "1 while work waits for a group that may not grow.", "namespace", "name", "group", "reason")
	replicasAdded  = describe("raykeeper_autoscaler_replicas_added_total", "Replicas that the native autoscaler has added.", "namespace", "name", "group")
	replicasGone   = describe("raykeeper_autoscaler_replicas_removed_total", "Replicas that the native autoscaler has removed.", "namespace", "name", "group")
)

// roundTime has no labels: a histogram for each cluster would outweigh all its other series.
var roundTime = prometheus.NewHistogram(prometheus.HistogramOpts{
	Name:    "raykeeper_autoscaler_round_duration_seconds",
	Help:    "Time that the native autoscaler takes to read one cluster's demand and plan for it.",
	Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
})

func init() { ctrlmetrics.Registry.MustRegister(roundTime) }

// meters maps a cluster's UID to the *Meter of its native autoscaler.
var meters sync.Map

// Meter counts the work of one run of the native autoscaler. The zero value is ready for use, and
// its series last from the first round until Close.
type Meter struct {
	mu      sync.Mutex
	cluster types.UID
	reading reading
}

// reading is replaced, never changed in place, so that a slow scrape does not hold up the autoscaler.
type reading struct {
	gcsErrors int
	// answered is false while demand is unknown.
	answered            bool
	pending, infeasible float64
	groups              []groupReading
}

type groupReading struct {
	name           string
	added, removed int
	full, held     bool
}

func (m *Meter) update(cluster types.UID, change func(*reading)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cluster == "" {
		m.cluster = cluster
		meters.Store(cluster, m)
	}
	m.reading.groups = slices.Clone(m.reading.groups)
	change(&m.reading)
}

// Silent records a round without an answer from the GCS.
func (m *Meter) Silent(cluster types.UID) {
	m.update(cluster, func(r *reading) { r.gcsErrors, r.answered = r.gcsErrors+1, false })
}

// Planned records a round's demand and decision. Groups that have left the spec are forgotten.
func (m *Meter) Planned(cluster types.UID, in planner.Input, decision planner.Decision, took time.Duration) {
	roundTime.Observe(took.Seconds())
	m.update(cluster, func(r *reading) {
		unmet, before := decision.Infeasible, r.groups
		r.answered, r.groups = true, make([]groupReading, len(in.Groups))
		r.pending, r.infeasible = requests(in.Demands, in.Gangs), requests(unmet.Demands, unmet.Gangs)+requests(unmet.Floor, nil)
		for i, group := range in.Groups {
			g := &r.groups[i]
			if old := find(before, group.Name); old != nil {
				*g = *old
			}
			g.name, g.full, g.held = group.Name, slices.Contains(decision.Full, group.Name), slices.Contains(decision.Held, group.Name)
		}
	})
}

// Applied records changes that are stored in the cluster's spec.
func (m *Meter) Applied(cluster types.UID, changes []planner.Change) {
	m.update(cluster, func(r *reading) {
		for _, change := range changes {
			if g := find(r.groups, change.Group); g != nil {
				g.added, g.removed = g.added+change.Add, g.removed+len(change.Remove)
			}
		}
	})
}

// Close ends the series, unless a later run has taken them over.
func (m *Meter) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	meters.CompareAndDelete(m.cluster, m)
}

func (m *Meter) read() reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reading
}

func find(groups []groupReading, name string) *groupReading {
	if i := slices.IndexFunc(groups, func(g groupReading) bool { return g.name == name }); i >= 0 {
		return &groups[i]
	}
	return nil
}

func requests(demands []ray.Demand, gangs []ray.Gang) (n float64) {
	for _, demand := range demands {
		n += float64(demand.Count)
	}
	for _, gang := range gangs {
		n += float64(len(gang.Bundles))
	}
	return n
}

var truth = map[metav1.ConditionStatus]float64{metav1.ConditionTrue: 1, metav1.ConditionFalse: 0}

func (s scrape) scaling(c *rayv1.RayCluster) {
	s.gauge(workers, float64(c.Status.DesiredWorkerReplicas), c.Namespace, c.Name, "desired")
	s.gauge(workers, float64(c.Status.ReadyWorkerReplicas), c.Namespace, c.Name, "ready")
	if health := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionAutoscalerReady); health != nil {
		// Unknown has no value: a sidecar that cannot be watched may well work.
		if ready, known := truth[health.Status]; known {
			s.gauge(autoscalerReady, ready, c.Namespace, c.Name, rayspec.AutoscalerMode(c), word(health.Reason))
		}
		s.gauge(workers, float64(c.Status.MinWorkerReplicas), c.Namespace, c.Name, "min")
		s.gauge(workers, float64(c.Status.MaxWorkerReplicas), c.Namespace, c.Name, "max")
	}
	if meter, native := meters.Load(c.UID); native {
		s.native(c, meter.(*Meter).read())
	}
}

func (s scrape) native(c *rayv1.RayCluster, r reading) {
	s.send(gcsErrors, prometheus.CounterValue, float64(r.gcsErrors), c.Namespace, c.Name)
	if r.answered {
		s.gauge(pendingWork, r.pending, c.Namespace, c.Name)
		s.gauge(infeasibleWork, r.infeasible, c.Namespace, c.Name)
	}
	for i, g := range r.groups {
		// A repeated series would fail the whole scrape.
		if find(r.groups[:i], g.name) != nil {
			continue
		}
		s.send(replicasAdded, prometheus.CounterValue, float64(g.added), c.Namespace, c.Name, g.name)
		s.send(replicasGone, prometheus.CounterValue, float64(g.removed), c.Namespace, c.Name, g.name)
		if r.answered && g.full {
			s.gauge(groupBlocked, 1, c.Namespace, c.Name, g.name, "MaxReplicas")
		}
		if r.answered && g.held {
			s.gauge(groupBlocked, 1, c.Namespace, c.Name, g.name, rayv1.ReasonGroupBackedOff)
		}
	}
}
