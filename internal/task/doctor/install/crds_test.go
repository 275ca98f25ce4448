package install

import (
	"slices"
	"testing"

	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

func TestWhatACRDLacks(t *testing.T) {
	want, live := manifest.CRD("RayJob"), manifest.CRD("RayJob")
	top := currentSchema(live).Properties
	cluster := top["spec"].Properties["rayClusterSpec"].Properties
	// Each edit stays, and adds one entry or, for a field that is Kubernetes' own, none.
	var lacks []string
	for _, step := range []struct {
		edit func()
		adds string
	}{
		{func() {}, ""},
		{func() { delete(cluster["headGroupSpec"].Properties["template"].Properties, "spec") }, ""},
		{func() { delete(top["status"].Properties, "lastFailure") }, "status.lastFailure"},
		{func() { cluster["workerGroupSpecs"] = schema{Items: cluster["workerGroupSpecs"].Items} },
			"spec.rayClusterSpec.workerGroupSpecs keyed by groupName"},
		{func() { delete(cluster, "authOptions") }, "spec.rayClusterSpec.authOptions"},
		{func() {
			for i := range live.Spec.Versions {
				live.Spec.Versions[i].Subresources.Status = nil
			}
		}, "the status subresource"},
	} {
		step.edit()
		if step.adds != "" {
			lacks = slices.Insert(lacks, 0, step.adds)
		}
		if got := crdLacks(want, live); !slices.Equal(got, lacks) {
			t.Fatalf("got %q, want %q", got, lacks)
		}
	}
}
