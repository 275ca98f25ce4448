package desired_test

import (
	"fmt"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestShapeOfATPUSlice(t *testing.T) {
	for _, tt := range []struct{ kind, topology, podType, accelerator string }{
		{"tpu-v4-podslice", "2x2x2", "v4-16", "TPU-V4"},
		{"tpu-v5-lite-device", "2x2", "v5litepod-4", "TPU-V5LITEPOD"},
		{"tpu-v5-lite-podslice", "4x4", "v5litepod-16", "TPU-V5LITEPOD"},
		{"tpu-v5p-slice", "2x2x4", "v5p-32", "TPU-V5P"},
		{"tpu-v6e-slice", "4x4", "v6e-16", "TPU-V6E"},
		{"tpu7x", "2x2x2", "v7x-16", "TPU-V7X"},
	} {
		g := decode[rayv1.WorkerGroupSpec](t, fmt.Sprintf(`{groupName: pool, template: {spec: {
  nodeSelector: {cloud.google.com/gke-tpu-accelerator: %s, cloud.google.com/gke-tpu-topology: %s},
  containers: [{resources: {limits: {google.com/tpu: 4}}}]}}}`, tt.kind, tt.topology))
		equal(t, tt.kind, desired.Shape(g), desired.NodeShape{
			Resources: amounts{"TPU": 4, "accelerator_type:" + tt.accelerator: 1},
			FirstHost: amounts{"TPU-" + tt.podType + "-head": 1},
			Labels: texts{
				"ray.io/node-group": "pool", "ray.io/accelerator-type": tt.accelerator,
				"ray.io/tpu-pod-type": tt.podType, "ray.io/tpu-topology": tt.topology,
			},
			Slice: true,
		})
	}
}
