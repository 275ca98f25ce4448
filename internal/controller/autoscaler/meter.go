package autoscaler

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// RoundTime times the rounds of all native autoscalers. It has no labels, since a histogram for
// each cluster would outweigh all the cluster's other series.
var RoundTime = prometheus.NewHistogram(prometheus.HistogramOpts{
	Name:    "raykeeper_autoscaler_round_duration_seconds",
	Help:    "Time that the native autoscaler takes to read one cluster's demand and plan for it.",
	Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
})

// meters maps a cluster's UID to the *Meter of its native autoscaler.
var meters sync.Map

// Meter counts the work of one run of the native autoscaler. The zero value is ready for use, and
// ReadMeter finds it from the first round until Close.
type Meter struct {
	mu      sync.Mutex
	cluster types.UID
	reading Reading
}

// Reading is what a Meter has counted. It is a snapshot, so a slow scrape does not hold up the autoscaler.
type Reading struct {
	GCSErrors int
	// DemandKnown is false while the GCS does not answer. Pending, Infeasible, and each group's Full
	// and BackedOff are then out of date.
	DemandKnown         bool
	Pending, Infeasible float64
	Groups              []GroupReading
}

// GroupReading is the part of a Reading that concerns one worker group.
type GroupReading struct {
	Name           string
	Added, Removed int
	// Full and BackedOff say why work waits for this group: it is at maxReplicas, or its Pods do not start.
	Full, BackedOff bool
}

// ReadMeter returns the counts of a cluster's native autoscaler, or false if none runs.
func ReadMeter(cluster types.UID) (Reading, bool) {
	value, found := meters.Load(cluster)
	if !found {
		return Reading{}, false
	}
	m := value.(*Meter)
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reading, true
}

// GCSFailed records a round without a usable answer from the GCS.
func (m *Meter) GCSFailed(cluster types.UID) {
	m.update(cluster, func(r *Reading) {
		r.GCSErrors++
		r.DemandKnown = false
	})
}

// Planned records a round's demand and decision. Groups that have left the spec are forgotten.
func (m *Meter) Planned(cluster types.UID, in planner.Input, decision planner.Decision, took time.Duration) {
	RoundTime.Observe(took.Seconds())
	m.update(cluster, func(r *Reading) {
		unmet := decision.Infeasible
		r.DemandKnown = true
		r.Pending = countRequests(in.Demands, in.Gangs)
		r.Infeasible = countRequests(unmet.Demands, unmet.Gangs) + countRequests(unmet.Floor, nil)
		groups := make([]GroupReading, len(in.Groups))
		for i, group := range in.Groups {
			g := &groups[i]
			if old := r.Group(group.Name); old != nil {
				*g = *old
			}
			g.Name = group.Name
			g.Full = slices.Contains(decision.Full, group.Name)
			g.BackedOff = slices.Contains(decision.BackedOff, group.Name)
		}
		r.Groups = groups
	})
}

// Applied records changes that are stored in the cluster's spec.
func (m *Meter) Applied(cluster types.UID, changes []planner.Change) {
	m.update(cluster, func(r *Reading) {
		// A scrape may still be reading the old slice.
		r.Groups = slices.Clone(r.Groups)
		for _, change := range changes {
			if g := r.Group(change.Group); g != nil {
				g.Added += change.Add
				g.Removed += len(change.Remove)
			}
		}
	})
}

// Close hides the meter from ReadMeter, unless a later run has replaced it already.
func (m *Meter) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	meters.CompareAndDelete(m.cluster, m)
}

func (m *Meter) update(cluster types.UID, change func(*Reading)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cluster == "" {
		m.cluster = cluster
		meters.Store(cluster, m)
	}
	change(&m.reading)
}

// Group returns the first group of that name, or nil.
func (r Reading) Group(name string) *GroupReading {
	if i := slices.IndexFunc(r.Groups, func(g GroupReading) bool { return g.Name == name }); i >= 0 {
		return &r.Groups[i]
	}
	return nil
}

func countRequests(demands []ray.Demand, gangs []ray.Gang) (n float64) {
	for _, demand := range demands {
		n += float64(demand.Count)
	}
	for _, gang := range gangs {
		n += float64(len(gang.Bundles))
	}
	return n
}
