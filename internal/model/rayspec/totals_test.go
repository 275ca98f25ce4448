package rayspec

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestTotals(t *testing.T) {
	type totals struct {
		Desired, Min, Max     int32
		CPU, Memory, GPU, TPU string
	}
	for name, tt := range map[string]struct {
		spec string
		want totals
	}{
		"bounds, hosts and suspension": {`
headGroupSpec:
  template: {spec: {containers: [{name: a, resources: {requests: {cpu: 500m}, limits: {cpu: 2, memory: 1Gi}}}]}}
workerGroupSpecs:
- {groupName: a, replicas: 9, minReplicas: 1, maxReplicas: 3, numOfHosts: 2, template: {spec: {containers: [
    {name: a, resources: {limits: {cpu: 1, google.com/tpu: 4}}},
    {name: b, resources: {limits: {memory: 1Gi}}}]}}}
- {groupName: b, minReplicas: 2, numOfHosts: 2,
   template: {spec: {containers: [{name: a, resources: {limits: {nvidia.com/gpu: 1}}}]}}}
- {groupName: c, replicas: 5, minReplicas: 5, suspend: true, template: {}}`,
			totals{10, 6, math.MaxInt32, "6500m", "7Gi", "4", "24"},
		},
		"absurd sizes": {`
workerGroupSpecs:
- {groupName: a, replicas: 2147483647, numOfHosts: 2147483647,
   template: {spec: {containers: [{name: a, resources: {limits: {cpu: "1e999999999", memory: "1e999999999"}}}]}}}`,
			totals{math.MaxInt32, 0, math.MaxInt32, "0", "0", "0", "0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var c rayv1.RayCluster
			if err := yaml.UnmarshalStrict([]byte(tt.spec), &c.Spec); err != nil {
				t.Fatal(err)
			}
			s := Totals(&c)
			got := totals{s.Desired, s.Min, s.Max, s.CPU.String(), s.Memory.String(), s.GPU.String(), s.TPU.String()}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("Totals (-want +got):\n%s", diff)
			}
		})
	}
}
