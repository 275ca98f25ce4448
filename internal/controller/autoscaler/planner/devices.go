package planner

import (
	"slices"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// Devices is the GPUs of one node. Ray reports only the sum of what they have free.
type Devices struct{ count, free int64 }

// DevicesOf returns the node's GPUs.
func DevicesOf(node ray.Node) Devices {
	return Devices{count: toFixed(node.Total["GPU"]) / fixedOne, free: toFixed(node.Available["GPU"])}
}

// MayBlock reports whether the free sum covers a request that possibly no device has room for. Ray chooses a
// node by the sum, and the request then waits there: https://github.com/ray-project/ray/issues/54729.
func (d Devices) MayBlock(gpus float64) bool {
	want := toFixed(gpus)
	if d.count < 2 || want == 0 || want > d.free {
		return false
	}
	if want < fixedOne {
		return d.free < d.count*want
	}
	return d.free%fixedOne != 0
}

// splitDevices returns, once each, the Devices that could block a request.
func splitDevices(hosts []*host) []Devices {
	var split []Devices
	for _, h := range hosts {
		d := DevicesOf(h.Node)
		if d.count > 1 && d.free > 0 && d.free < d.count*fixedOne && !slices.Contains(split, d) {
			split = append(split, d)
		}
	}
	return split
}
