package planner

import (
	"slices"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// Devices is the GPUs of one node. Of what they have free, Ray tells only the sum.
type Devices struct{ count, free int64 }

// DevicesOf returns the node's GPUs.
func DevicesOf(node ray.Node) Devices {
	return Devices{count: fixed(node.Total["GPU"]) / one, free: fixed(node.Available["GPU"])}
}

// MayBlock tells whether the sum suffices for a request while no device may. Ray chooses a node by
// the sum, and the request then waits there: https://github.com/ray-project/ray/issues/54729.
func (d Devices) MayBlock(gpus float64) bool {
	want := fixed(gpus)
	if d.count < 2 || want == 0 || want > d.free {
		return false
	}
	if want < one {
		return d.free < d.count*want
	}
	return d.free%one != 0
}

// splitDevices returns, once each, the Devices that could block a request.
func splitDevices(hosts []*host) []Devices {
	var split []Devices
	for _, h := range hosts {
		d := DevicesOf(h.Node)
		if d.count > 1 && d.free > 0 && d.free < d.count*one && !slices.Contains(split, d) {
			split = append(split, d)
		}
	}
	return split
}
