package desired

import (
	"fmt"
	"strconv"
	"strings"
)

// The node labels with which a template chooses a TPU slice on GKE.
const (
	labelTPUTopology = "cloud.google.com/gke-tpu-topology"
	labelTPUKind     = "cloud.google.com/gke-tpu-accelerator"
)

// tpuKinds follows ray/autoscaler/_private/kuberay/utils.py and ray/_private/accelerators/tpu.py.
var tpuKinds = map[string]struct {
	generation   string
	coresPerChip uint64
}{
	"tpu-v4-podslice":      {"v4", 2},
	"tpu-v5-lite-device":   {"v5litepod", 1},
	"tpu-v5-lite-podslice": {"v5litepod", 1},
	"tpu-v5p-slice":        {"v5p", 2},
	"tpu-v6e-slice":        {"v6e", 1},
	"tpu7x":                {"v7x", 2},
}

// tpuSlice is a kind of slice, such as the 16 cores of generation v4 in the topology 2x2x2.
type tpuSlice struct {
	generation, topology string
	cores                uint64
}

func tpuSliceOf(selector map[string]string) (slice tpuSlice, known bool) {
	kind, known := tpuKinds[selector[labelTPUKind]]
	sides := strings.Split(selector[labelTPUTopology], "x")
	if !known || len(sides) > 3 {
		return tpuSlice{}, false
	}
	slice = tpuSlice{generation: kind.generation, topology: selector[labelTPUTopology], cores: kind.coresPerChip}
	for _, side := range sides {
		chips, err := strconv.ParseUint(side, 10, 16)
		if err != nil {
			return tpuSlice{}, false
		}
		slice.cores *= chips
	}
	return slice, true
}

// addSlice adds what Ray detects on the hosts of a slice, and what work for a slice selects on.
// What the group states itself stays.
func (s *NodeShape) addSlice(slice tpuSlice) {
	podType := fmt.Sprintf("%s-%d", slice.generation, slice.cores)
	accelerator := "TPU-" + strings.ToUpper(slice.generation)
	if head := "TPU-" + podType + "-head"; s.Resources[head] == 0 {
		s.FirstHost = map[string]float64{head: 1}
	}
	if name := "accelerator_type:" + accelerator; s.Resources[name] == 0 {
		s.Resources[name] = 1
	}
	s.Slice = true
	s.Labels = merged(map[string]string{
		"ray.io/accelerator-type": accelerator,
		"ray.io/tpu-pod-type":     podType,
		"ray.io/tpu-topology":     slice.topology,
	}, s.Labels)
}
