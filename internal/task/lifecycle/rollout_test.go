package lifecycle

import (
	"fmt"
	"strings"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
)

func TestRolledOut(t *testing.T) {
	const (
		ready    = `{type: Ready, status: "True"}, `
		upToDate = `{type: UpToDate, status: "True"}`
		outdated = `{type: UpToDate, status: "False", reason: PodsOutdated, message: 2 of 3 Pods outdated}`
		rolling  = "annotations: {raykeeper.io/update: rolling}"
	)
	for name, tc := range map[string]struct {
		metadata, conditions string
		restartPending       bool
		want                 string
	}{
		"done":                    {"", ready + upToDate, false, "done"},
		"an edit is not seen yet": {"generation: 1", ready + upToDate, false, "waits: the operator has yet to see"},
		"nor is a restart":        {"", ready + upToDate, true, "waits: the operator has yet to begin"},
		"nor is the annotation":   {rolling, ready + outdated, false, "waits: the operator has yet to begin"},
		"nothing replaces them":   {"", ready + outdated, false, "fails: 2 of 3 Pods outdated, and no rollout"},
		"progress": {
			"", `{type: Ready, status: "False", reason: RollingOut, message: 1 of 2}`, false, "waits: RollingOut: 1 of 2",
		},
		"a refused spec": {
			"", `{type: Ready, status: "False", message: bad}, {type: Stalled, status: "True"}`, false, "fails: bad",
		},
		"asleep": {
			"annotations: {raykeeper.io/suspended: idle}", `{type: Ready, status: "False", reason: Suspended, message: idle}`,
			false, "fails: idle",
		},
		"just woken":       {"", `{type: Ready, status: "False", reason: Suspended}`, false, "waits: Suspended"},
		"another operator": {"", `{type: HeadPodReady, status: "True"}`, false, "fails: the cluster's operator does not say"},
	} {
		manifest := fmt.Sprintf("{metadata: {%s}, status: {conditions: [%s]}}", tc.metadata, tc.conditions)
		cluster := clustertest.Decode[rayv1.RayCluster](manifest)
		done, reason, err := rolledOut(cluster, tc.restartPending)
		got := "waits: " + reason
		if err != nil {
			got = "fails: " + err.Error()
		} else if done {
			got = "done"
		}
		if !strings.HasPrefix(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
