package startcmd

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/raykeeper/raykeeper/internal/text/shellword"
)

// MaxQuantity is the largest amount of any resource. It fits an int64.
const MaxQuantity = 1e18

// ResourceTPU is the name of Google's TPUs in a container's resources.
const ResourceTPU corev1.ResourceName = "google.com/tpu"

var (
	migProfile   = regexp.MustCompile(`^nvidia\.com/mig-\d+g\.\d+gb$`)
	longExponent = regexp.MustCompile(`[eE][+-]?\d{3}`)
	errQuantity  = errors.New("must be a quantity from 0 to 1e18, such as 2, 500m or 4Gi")
)

// BuiltIn gives the option for each resource that Ray refuses among the custom ones.
var BuiltIn = map[string]string{
	"CPU": "num-cpus", "GPU": "num-gpus", "memory": "memory", "object_store_memory": "object-store-memory",
}

// accelerators gives Ray's name for each device that is not a GPU, in alphabetical order.
var accelerators = []struct {
	limit corev1.ResourceName
	name  string
}{{"aws.amazon.com/neuroncore", "neuron_cores"}, {ResourceTPU, "TPU"}}

// IsGPU reports whether the named resource counts as GPUs.
func IsGPU(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "gpu") || migProfile.MatchString(name)
}

// CheckQuantity refuses a negative or absurd amount. Call it before any arithmetic: a Quantity
// holds 1e999999999 in a few bytes, and writes out every digit to compare or add it.
func CheckQuantity(q resource.Quantity) error {
	if f := q.AsApproximateFloat64(); f >= 0 && f <= MaxQuantity {
		return nil
	}
	return errQuantity
}

// ParseQuantity reads an amount that passes CheckQuantity, in bounded time.
func ParseQuantity(text string) (resource.Quantity, error) {
	if len(text) > 64 || longExponent.MatchString(text) {
		return resource.Quantity{}, errQuantity
	}
	q, err := resource.ParseQuantity(text)
	if err != nil || CheckQuantity(q) != nil {
		return resource.Quantity{}, errQuantity
	}
	return q, nil
}

// OptionFor returns the option that an entry of a group's resources sets, or "" for a custom resource.
func OptionFor(name string) string {
	switch {
	case strings.EqualFold(name, "cpu"):
		return "num-cpus"
	case strings.EqualFold(name, "memory"):
		return "memory"
	case IsGPU(name):
		return "num-gpus"
	}
	return ""
}

// Accelerator returns Ray's name for the container's first device that is not a GPU, and how many it has.
func Accelerator(limits corev1.ResourceList) (name string, count int64) {
	for _, a := range accelerators {
		if n := amount(limits[a.limit]); n > 0 {
			return a.name, n
		}
	}
	return "", 0
}

// amount returns a quantity rounded up, or 0 for one that validation refuses.
func amount(q resource.Quantity) int64 {
	if CheckQuantity(q) != nil {
		return 0
	}
	return q.Value()
}

func (f Flags) addGroupResources(resources map[string]string) {
	custom := map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		q, err := ParseQuantity(resources[name])
		if err != nil {
			continue
		}
		switch option := OptionFor(name); {
		case option == "":
			// This parses the decimal text, since AsApproximateFloat64 turns 300m into 0.30000000000000004.
			custom[name], _ = strconv.ParseFloat(q.AsDec().String(), 64)
		case f[option].Text == "" || f[option].Text == "0":
			f[option] = shellword.Literal(strconv.FormatInt(q.Value(), 10))
		}
	}
	if len(custom) > 0 {
		f.setJSON("resources", custom)
	}
}

func (f Flags) addContainerResources(r corev1.ResourceRequirements) {
	f.defaultAmount("num-cpus", r.Limits[corev1.ResourceCPU])
	f.defaultAmount("num-cpus", r.Requests[corev1.ResourceCPU])
	f.defaultAmount("memory", r.Limits[corev1.ResourceMemory])
	for _, name := range slices.Sorted(maps.Keys(r.Limits)) {
		if IsGPU(string(name)) {
			f.defaultAmount("num-gpus", r.Limits[name])
		}
	}
	if name, count := Accelerator(r.Limits); count > 0 {
		f.addAccelerator(name, count)
	}
}

func (f Flags) addAccelerator(name string, count int64) {
	custom := map[string]json.RawMessage{}
	if word, set := f["resources"]; set {
		if word.Expands || json.Unmarshal([]byte(word.Text), &custom) != nil || custom == nil {
			return
		}
	}
	for _, a := range accelerators {
		if _, named := custom[a.name]; named {
			return
		}
	}
	custom[name] = strconv.AppendInt(nil, count, 10)
	f.setJSON("resources", custom)
}

func (f Flags) defaultAmount(option string, q resource.Quantity) {
	if n := amount(q); n > 0 {
		f.setDefault(option, shellword.Literal(strconv.FormatInt(n, 10)))
	}
}

func (f Flags) setJSON(option string, value any) {
	if text, err := json.Marshal(value); err == nil {
		f[option] = shellword.Literal(string(text))
	}
}
