package revision

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/model/desired"
)

func TestCompare(t *testing.T) {
	const (
		oldWorkers = `spec: {workerGroupSpecs: [{groupName: g, template: {spec: {containers: [{name: ray, image: old}]}}}]}` + "\n"
		oldHead    = `spec: {headGroupSpec: {template: {spec: {containers: [{name: ray, image: old}]}}}}`
		unrelated  = `spec: {headServiceAnnotations: {a: b}}`
	)
	c := clustertest.Cluster("").RayCluster
	of := func(hash string) string { return clustertest.Annotation(rayv1.AnnotationSpecHash, hash) }
	history := History{}
	for generation, r := range []struct{ hash, overlay string }{
		{"head", oldHead}, {"workers", oldWorkers}, {"unrelated", unrelated}, {"both", oldHead},
	} {
		spec := clustertest.Cluster(r.overlay).Spec
		if r.hash == "both" {
			spec.WorkerGroupSpecs = clustertest.Cluster(oldWorkers).Spec.WorkerGroupSpecs
		}
		history[desired.RevisionName(c, r.hash)] = &Revision{Hash: r.hash, Spec: &spec, Generation: int64(generation)}
	}
	withBaseline := maps.Clone(history)
	withBaseline[desired.BaselineName(c)] = history[desired.RevisionName(c, "workers")]
	restarted := clustertest.Annotation(rayv1.AnnotationRestart, "noon")
	for name, tc := range map[string]struct {
		overlay, head, worker string
		history               History
		want                  string
	}{
		"the present spec":                  {"", "", "", history, "[] used=0"},
		"an edit that reaches no Pod":       {"", of("unrelated"), of("unrelated"), history, "[] used=1"},
		"an edit of the workers":            {"", of("workers"), of("workers"), history, "[w] used=1"},
		"workers rolled under an old head":  {"", of("head"), of("both"), history, "[head w] used=2 running=both"},
		"Pods of an earlier release":        {"", of("unknown"), of("unknown"), history, "[] used=0 unrecorded"},
		"Pods of KubeRay's, after an edit":  {"", of(""), of(""), withBaseline, "[w] used=1"},
		"a restart":                         {restarted, "", restarted, history, "[head] used=0"},
		"a restart's annotation is removed": {"", restarted, restarted, history, "[] used=0"},
	} {
		compared := Compare(clustertest.Cluster(tc.overlay, clustertest.Head(tc.head), clustertest.Worker("w", tc.worker)), tc.history)
		got := fmt.Sprint(slices.Sorted(maps.Keys(compared.Outdated)), " used=", len(compared.used))
		if compared.Running != nil {
			got += " running=" + compared.Running.Hash
		}
		if compared.unrecorded {
			got += " unrecorded"
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
