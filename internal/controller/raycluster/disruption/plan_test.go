package disruption

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/rollout"
	"github.com/raykeeper/raykeeper/internal/ray"
)

func TestLabelsFollowTheWork(t *testing.T) {
	const runs = clustertest.RayRuns
	protected := clustertest.Annotation(rayv1.AnnotationProtect, rayv1.ProtectBusy)
	labelled, host := clustertest.Label(rayv1.LabelBusy, true), clustertest.Label(rayv1.LabelReplicaName, "r")
	type edit = func(*rollout.Observed)
	loads := func(a, b activity.Load) edit {
		return func(seen *rollout.Observed) { seen.Nodes = map[string]activity.Load{"a": a, "b": b} }
	}
	jobs := func(running ...string) edit {
		return func(seen *rollout.Observed) { seen.Work = &activity.Work{Drivers: ray.Drivers{Running: running}} }
	}
	cordonedFor := func(long time.Duration) edit {
		return func(seen *rollout.Observed) {
			seen.Record.Cordoned = map[string]int64{"node": clustertest.Now.Add(-long).Unix()}
		}
	}
	submitting := func(seen *rollout.Observed) { seen.RayJobs = []activity.RayJob{{Name: "train", Begun: true}} }
	silent := func(*rollout.Observed) {}
	for name, tc := range map[string]struct {
		overlay string
		// pods is an overlay for the head, and for both workers.
		pods []string
		edit edit
		want string
	}{
		"a busy worker":            {protected, []string{runs}, loads(activity.Busy, activity.Idle), "+a"},
		"between two tasks":        {protected, []string{runs, labelled}, loads(activity.Resting, activity.Idle), "-b"},
		"a draining worker":        {protected, []string{runs, labelled}, loads(activity.Draining, activity.Absent), "-b"},
		"a replica is one":         {protected, []string{runs, host}, loads(activity.Busy, activity.Idle), "+a +b"},
		"a job":                    {protected, []string{runs}, jobs("job a"), "+head"},
		"a job that Ray has not":   {protected, []string{runs}, submitting, "+head"},
		"no job":                   {protected, []string{runs, labelled}, jobs(), "-head"},
		"a silent head":            {protected, []string{runs, labelled}, silent, ""},
		"Ray does not run":         {protected, []string{labelled}, silent, "-a -b -head"},
		"a cordon":                 {protected, []string{runs, labelled}, cordonedFor(time.Minute), ""},
		"a cordon, at the timeout": {protected, []string{runs, labelled}, cordonedFor(time.Hour), "!a !b !head"},
		"no longer asked for":      {"", []string{runs, labelled}, silent, "-a -b -head"},
	} {
		all := []*corev1.Pod{clustertest.Head(tc.pods...), clustertest.Worker("a", tc.pods...), clustertest.Worker("b", tc.pods...)}
		seen := rollout.Observed{Cluster: clustertest.Cluster(tc.overlay, all...)}
		tc.edit(&seen)
		p := makePlan(seen)
		var steps []string
		for sign, changed := range map[string][]*corev1.Pod{"+": p.cover, "-": p.uncover, "!": p.expired} {
			for _, pod := range changed {
				steps = append(steps, sign+pod.Name)
			}
		}
		if got := strings.Join(slices.Sorted(slices.Values(steps)), " "); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestWhatCountsAsACordon(t *testing.T) {
	for spec, want := range map[string]bool{
		`{unschedulable: true}`:                             true,
		`{taints: [{key: karpenter.sh/disrupted}]}`:         true,
		`{taints: [{key: ToBeDeletedByClusterAutoscaler}]}`: true,

		`{taints: [{key: DeletionCandidateOfClusterAutoscaler}, {key: nvidia.com/gpu}]}`: false,
	} {
		if got := TrimNode(TrimNode(clustertest.Decode[corev1.Node]("spec: " + spec))).Spec.Unschedulable; got != want {
			t.Errorf("%s: cordoned is %t", spec, got)
		}
	}
}
