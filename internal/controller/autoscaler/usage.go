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
	// resources has, for each resource, a digest of the amounts that all nodes have free.
	resources map[string]sample[uint64]
	// gpus has the nodes with several GPUs.
	gpus map[ray.NodeID]sample[planner.Devices]
}

// sample is a value, and when it was last seen to change. That time is zero if it never was.
type sample[T comparable] struct {
	value   T
	changed time.Time
}

func (r sample[T]) unchanged(now time.Time) bool { return now.Sub(r.changed) >= waitThreshold }

// resample returns the samples of the values, given those of the round before.
func resample[K, T comparable](before map[K]sample[T], values map[K]T, now time.Time) map[K]sample[T] {
	samples := make(map[K]sample[T], len(values))
	for key, value := range values {
		r, known := before[key]
		if known && r.value != value {
			r.changed = now
		}
		r.value = value
		samples[key] = r
	}
	return samples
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
		// Each node has its own odd weight, so that the digest changes when work ends on one as other work
		// starts on another.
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
	u.resources, u.gpus = resample(u.resources, digests, now), resample(u.gpus, devices, now)
}

// stalled reports whether nothing suggests that work of this kind is starting and ending. One resource that
// stands still is enough, since other work may use the rest.
func (u *usage) stalled(w *trackedWait, now time.Time) bool {
	if w.has(planner.SplitGPUs) {
		for _, node := range u.gpus {
			if node.unchanged(now) && node.value.MayBlock(w.Hardest.Resources["GPU"]) {
				return true
			}
		}
	}
	moves := false
	for name := range w.Hardest.Resources {
		r := u.resources[name]
		if r == (sample[uint64]{}) {
			// No node lists this resource. Those with which Serve spreads its replicas appear only once they
			// are used.
			continue
		}
		if r.unchanged(now) {
			return true
		}
		moves = true
	}
	return !moves
}
