package podgroup

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/gang"
)

func TestPlan(t *testing.T) {
	const suspend, inGang = `spec: {suspend: true}`, `spec: {schedulerName: volcano}`
	suspending := clustertest.Condition(rayv1.ConditionSuspending)
	for name, tc := range map[string]struct {
		scheduler string
		cluster   feature.Cluster
		want      string
	}{
		"no scheduler":                  {"", clustertest.Cluster(""), "leave"},
		"a new cluster":                 {gang.Volcano, clustertest.Cluster(""), "[2]"},
		"a Pod in the gang":             {gang.Volcano, clustertest.Cluster("", clustertest.Head(inGang)), "[2]"},
		"a Pod from before the gang":    {gang.Volcano, clustertest.Cluster("", clustertest.Head()), "[1]"},
		"such a Pod on its way out":     {gang.Volcano, clustertest.Cluster("", clustertest.Head(clustertest.Terminating)), "[2]"},
		"a reserved Pod":                {gang.Volcano, clustertest.Cluster("", clustertest.Head(clustertest.Reserved)), "[2]"},
		"suspended, with a Pod left":    {gang.Volcano, clustertest.Cluster(suspend, clustertest.Head(inGang)), "leave"},
		"a suspension that must end":    {gang.Volcano, clustertest.Cluster(suspending, clustertest.Head(inGang)), "leave"},
		"suspended, and every Pod gone": {gang.Volcano, clustertest.Cluster(suspend), "[]"},
	} {
		tc.cluster.Options.BatchScheduler, tc.cluster.ResourceVersion = tc.scheduler, "1"
		if got := describe(new(Feature).plan(tc.cluster)); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestRememberedPlanFollowsTheClusterAndItsPods(t *testing.T) {
	var f Feature
	c := clustertest.Cluster("")
	c.Options.BatchScheduler, c.ResourceVersion = gang.Volcano, "1"
	got := describe(f.plan(c))
	c.Spec.WorkerGroupSpecs[0].Replicas, c.ResourceVersion = new(int32(3)), "2"
	got += describe(f.plan(c))
	c.Pods["g"] = []*corev1.Pod{clustertest.Worker("a")}
	got += describe(f.plan(c))
	if got != "[2][4][3]" {
		t.Errorf("the gang's sizes are %s, want [2][4][3]", got)
	}
}

// describe gives the size of each gang.
func describe(wanted []desired.Partial, acts bool) string {
	if !acts {
		return "leave"
	}
	var sizes []any
	for _, object := range wanted {
		size, _, _ := unstructured.NestedFieldNoCopy(object.Object.Object, "spec", "minMember")
		sizes = append(sizes, size)
	}
	return fmt.Sprint(sizes)
}
