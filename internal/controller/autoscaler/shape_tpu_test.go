package autoscaler

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestASliceTeachesNeitherItsNameNorAHostsIndex(t *testing.T) {
	host := func(index string, labelled bool) ray.Node {
		node := ray.Node{Total: ray.Resources{"TPU": 4, "accelerator_type:TPU-V4": 1, "slice-a": 1, "seat": 1}}
		if index == "0" {
			node.Total["TPU-v4-16-head"] = 1
		}
		if labelled {
			node.Labels = map[string]string{ray.LabelTPUSlice: "slice-a", ray.LabelTPUWorker: index, "ray.io/tpu-pod-type": "v4-16"}
		}
		return node
	}
	// Ray 2.39 lists no labels.
	for _, labelled := range []bool{true, false} {
		got := shape{resources: ray.Resources{"seat": 1}}
		got.learn([]ray.Node{host("1", labelled), host("0", labelled)})
		want := shape{
			resources: ray.Resources{"TPU": 4, "accelerator_type:TPU-V4": 1, "seat": 1}, firstHost: ray.Resources{"TPU-v4-16-head": 1},
			labels: map[string]string{}, slice: labelled, learned: true,
		}
		if labelled {
			want.labels["ray.io/tpu-pod-type"] = "v4-16"
		}
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(shape{})); diff != "" {
			t.Errorf("with labels %t (-want +got):\n%s", labelled, diff)
		}
	}
}
