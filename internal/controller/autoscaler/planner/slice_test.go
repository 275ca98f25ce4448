package planner

import (
	"testing"

	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestSlices(t *testing.T) {
	slices := func(options ...option) Group {
		g := newGroup("tpu", res{"TPU": 4}, append([]option{hosts(2), firstHost(res{"head": 1})}, options...)...)
		g.Slice = true
		return g
	}
	// firstJoined is slice "a", of which only the first host has joined. Its head is reserved.
	firstJoined := with(Replica{State: Starting, Nodes: []ray.Node{{
		Status: ray.NodeRunning, Total: res{"TPU": 4, "head": 1, "a": 1}, Available: res{"TPU": 4, "a": 1},
		Labels: labels{ray.LabelTPUSlice: "a", ray.LabelTPUWorker: "0"},
	}}})
	reserve := func(id string) ray.Gang {
		return gang(id, "PACK", tasks(1, res{"head": 1}, is(ray.LabelTPUWorker, "0")))
	}
	onSlice := func(name string) ray.Gang {
		return gang("w", "SPREAD", tasks(2, res{"TPU": 4}, is(ray.LabelTPUSlice, name)))
	}
	checkPlans(t, []planCase{
		{"a slice is reserved by its first host", input(slices(), reserve("a")), "tpu+1"},
		{"one slice for each reservation", input(slices(), reserve("a"), reserve("b")), "tpu+2"},
		{"a starting slice counts", input(slices(pending(0)), reserve("a")), ""},
		{"a later host", input(slices(), tasks(2, res{"TPU": 4}, is(ray.LabelTPUWorker, "1"))), "tpu+2"},
		{"a host that no slice has", input(slices(), tasks(1, res{"TPU": 4}, is(ray.LabelTPUWorker, "2"))), "never:tasks"},
		{"other groups number no hosts", input(cpus(), tasks(1, cpu(1), is(ray.LabelTPUWorker, "0"))), "never:tasks"},
		{"work waits for the rest of its slice", input(slices(firstJoined), onSlice("a")), ""},
		{"also when it names the slice as a resource", input(slices(firstJoined), tasks(2, res{"TPU": 4, "a": 1})), ""},
		{"no new slice has the name of another", input(slices(firstJoined), onSlice("b")), "never:gang"},
	})
}
