package autoscaler

import (
	"math"
	"time"

	"github.com/raykeeper/raykeeper/internal/controller/autoscaler/planner"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// usage notices when the resources that waiting work needs are taken or given back. A queue that is
// fed as fast as it is served keeps its length, so this is its only sign of life.
type usage struct {
	// resources has a digest of what all nodes have free of each.
	resources map[string]reading[uint64]
	// gpus has the nodes with several GPUs.
	gpus map[ray.NodeID]reading[planner.Devices]
}

// reading is a value, and when it was last seen to change. That is zero if it never was.
type reading[T comparable] struct {
	value   T
	changed time.Time
}

func (r reading[T]) still(now time.Time) bool { return now.Sub(r.changed) >= demandPatience }

// reread returns the readings of the values, given those of the round before.
func reread[K, T comparable](before map[K]reading[T], values map[K]T, now time.Time) map[K]reading[T] {
	readings := make(map[K]reading[T], len(values))
	for key, value := range values {
		r, known := before[key]
		if known && r.value != value {
			r.changed = now
		}
		r.value = value
		readings[key] = r
	}
	return readings
}

func (u *usage) observe(nodes []ray.Node, waits map[string]*trackedWait, now time.Time) {
	if len(waits) == 0 {
		*u = usage{}
		return
	}
	digests, devices := map[string]uint64{}, map[ray.NodeID]planner.Devices{}
	for _, w := range waits {
		for name := range w.Hardest.Resources {
			digests[name] = 0
		}
	}
	for _, node := range nodes {
		// An odd weight for each node shows work that ends on one as other work starts on another.
		weight := 2*uint64(node.ID[0]) + 1
		for name, amount := range node.Available {
			if _, needed := digests[name]; needed {
				digests[name] += math.Float64bits(amount) * weight
			}
		}
		if node.Total["GPU"] > 1 {
			devices[node.ID] = planner.DevicesOf(node)
		}
	}
	u.resources, u.gpus = reread(u.resources, digests, now), reread(u.gpus, devices, now)
}

// atRest reports whether nothing suggests that work of this kind is starting and ending. One
// resource that stands still is enough, since other work may use the rest.
func (u *usage) atRest(w *trackedWait, now time.Time) bool {
	if w.has(planner.SplitGPUs) {
		for _, node := range u.gpus {
			if node.still(now) && node.value.MayBlock(w.Hardest.Resources["GPU"]) {
				return true
			}
		}
	}
	moves := false
	for name := range w.Hardest.Resources {
		r := u.resources[name]
		if r == (reading[uint64]{}) {
			// No node lists a resource with which Serve spreads its replicas until it is used.
			continue
		}
		if r.still(now) {
			return true
		}
		moves = true
	}
	return !moves
}
