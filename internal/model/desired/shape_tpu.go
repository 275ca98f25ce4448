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

// addSlice adds what Ray detects on the hosts of the slice that a node selector names, if it names one, and
// what work for a slice selects on. What the group states itself stays.
func (s *NodeShape) addSlice(selector map[string]string) {
	kind, known := tpuKinds[selector[labelTPUKind]]
	sides := strings.Split(selector[labelTPUTopology], "x")
	if !known || len(sides) > 3 {
		return
	}
	cores := kind.coresPerChip
	for _, side := range sides {
		chips, err := strconv.ParseUint(side, 10, 16)
		if err != nil {
			return
		}
		cores *= chips
	}
	podType := fmt.Sprintf("%s-%d", kind.generation, cores)
	accelerator := "TPU-" + strings.ToUpper(kind.generation)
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
		"ray.io/tpu-topology":     selector[labelTPUTopology],
	}, s.Labels)
}
