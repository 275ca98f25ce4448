package desired_test

import (
	"fmt"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

type amounts = map[string]float64

func TestShape(t *testing.T) {
	const tpus = "resources: {limits: {google.com/tpu: 4}}"
	slice := func(kind, topology string) string {
		return fmt.Sprintf("cloud.google.com/gke-tpu-accelerator: %s, cloud.google.com/gke-tpu-topology: %s", kind, topology)
	}
	for _, tt := range []struct {
		group, ray, selector string
		want                 amounts
	}{
		{want: amounts{}},
		{ray: "resources: {limits: {cpu: 1500m, memory: 1Ki, nvidia.com/gpu: 2}}", want: amounts{"CPU": 2, "memory": 1024, "GPU": 2}},
		{ray: "resources: {requests: {cpu: 1, memory: 1Ki}}", want: amounts{"CPU": 1}},
		{
			group: "rayStartParams: {num-cpus: '0', memory: $M, object-store-memory: '9'}",
			ray:   "resources: {limits: {cpu: 1, memory: 1}}", want: amounts{"object_store_memory": 9},
		},
		{group: `rayStartParams: {resources: '"{\"a\": 0.5}"'}`, want: amounts{"a": 0.5}},
		{group: "rayStartParams: {resources: $R}", want: amounts{}},
		{group: "resources: {cpu: '3', a: 300m}", want: amounts{"CPU": 3, "a": 0.3}},
		{
			group: "resources: {a: '1', b: '1'}",
			ray:   `env: [{name: RAY_OVERRIDE_RESOURCES, value: '{"a": 2}'}]`, want: amounts{"a": 2, "b": 1},
		},
		{ray: tpus, selector: slice("other", "4x4"), want: amounts{"TPU": 4}},
		{ray: tpus, selector: slice("tpu-v6e-slice", "4xx"), want: amounts{"TPU": 4}},
		{selector: slice("tpu-v6e-slice", "4x4"), want: amounts{}},
	} {
		g := decode[rayv1.WorkerGroupSpec](t, fmt.Sprintf(
			"{groupName: pool, labels: {zone: a}, template: {spec: {nodeSelector: {%s}, containers: [{%s}]}}, %s}",
			tt.selector, tt.ray, tt.group))
		equal(t, tt.group+tt.ray+tt.selector, desired.Shape(g),
			desired.NodeShape{Resources: tt.want, Labels: texts{"zone": "a", "ray.io/node-group": "pool"}})
	}
}

func TestHeadShapeAndPort(t *testing.T) {
	for port, want := range map[string]int32{"6380": 6380, "$PORT": 6379} {
		c := newCluster()
		head(c).RayStartParams = texts{"num-cpus": "2", "port": port}
		equal(t, "port", desired.GCSPort(c), want)
		want := desired.NodeShape{Resources: amounts{"CPU": 2}, Labels: texts{"ray.io/node-group": "headgroup"}}
		equal(t, "shape", desired.HeadGroup(&c.Spec, nil).Shape(), want)
	}
}
