package raycluster

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/clustertest"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// pass runs the pure parts of a pass over a cluster with these Pods, and returns its status and events.
func pass(t *testing.T, overlay string, running ...*corev1.Pod) (*rayv1.RayClusterStatus, []diagnose.Finding) {
	t.Helper()
	c := &controller{}
	for _, pod := range running {
		c.tracker.Record(raypod.Trim(pod), true)
	}
	s := c.newState()
	seen := s.observe(&apiclient.RayCluster{RayCluster: *clustertest.Cluster(overlay).RayCluster}, desired.Options{}, clustertest.Now)
	done := outcome{phase: pods.MakePlan(seen.Observed).Phase}
	done.cause = s.pods.Explain(t.Context(), &feature.Pass{Pass: &reconcile.Pass{}}, seen.Observed, done.phase)
	status := nextStatus(seen, done)
	return status, newFaults(seen, done, status)
}

func TestStatus(t *testing.T) {
	const (
		invalid   = `spec: {workerGroupSpecs: [{groupName: g, minReplicas: 5, maxReplicas: 3}]}`
		inherited = `metadata: {annotations: {raykeeper.io/inherited: '{"kind": "RayCluster"}'}}` + "\n"
		unbounded = `spec: {workerGroupSpecs: [{groupName: g, replicas: 0, numOfHosts: 2}]}`
	)
	serveWorker := func(started string) *corev1.Pod {
		return clustertest.Worker("a", clustertest.Unready, clustertest.Label(rayv1.LabelServe, true),
			`status: {containerStatuses: [{name: ray, started: `+started+`, state: {running: {}}}]}`)
	}
	head, worker, unready := clustertest.Head(), clustertest.Worker("a"), clustertest.Worker("a", clustertest.Unready)
	for name, tc := range map[string]struct {
		overlay string
		pods    []*corev1.Pod
		// summary is the state, the ready and desired workers, and the conditions that are True.
		summary, ready string
	}{
		"new": {"", nil, `"" 0/1 Reconciling`, "PodsStarting"},
		"ready": {
			"", []*corev1.Pod{head, worker}, `"ready" 1/1 HeadPodReady RayClusterProvisioned Ready`, rayv1.ReasonReady + ": 1 worker",
		},
		"state never falls back": {
			"status: {state: ready}", []*corev1.Pod{head, unready}, `"ready" 0/1 HeadPodReady Reconciling`, "PodsStarting",
		},
		"an idle Serve worker": {
			"", []*corev1.Pod{head, serveWorker("true")}, `"" 0/1 HeadPodReady RayClusterProvisioned Ready`,
			rayv1.ReasonReady + ": holds no Serve replica, so it shows 0/1",
		},
		"a Serve worker that starts": {
			"", []*corev1.Pod{head, serveWorker("false")}, `"" 0/1 HeadPodReady Reconciling`, "PodsStarting: 0 of 1",
		},
		"a suspended group": {
			"spec: {workerGroupSpecs: [{groupName: g, suspend: true}]}", []*corev1.Pod{head},
			`"ready" 0/0 HeadPodReady RayClusterProvisioned Ready`, rayv1.ReasonReady,
		},
		"suspending": {
			"spec: {suspend: true}", []*corev1.Pod{head}, `"" 0/1 HeadPodReady RayClusterSuspending Reconciling`, "Suspending",
		},
		"suspended": {"spec: {suspend: true}", nil, `"suspended" 0/1 RayClusterSuspended`, "Suspended"},
		"resumed":   {"status: {state: suspended}", nil, `"" 0/1 Reconciling`, "PodsStarting"},
		"refused":   {invalid, nil, `"" 0/0 Stalled`, "InvalidSpec: spec.workerGroupSpecs[0]"},
		"KubeRay would not resume it": {
			inherited + clustertest.Condition(rayv1.ConditionSuspended), nil,
			`"suspended" 0/1 ` + rayv1.ConditionDeferred + " RayClusterSuspended", "Suspended",
		},
	} {
		status, _ := pass(t, tc.overlay, tc.pods...)
		var holding []string
		for _, c := range status.Conditions {
			if c.Status == metav1.ConditionTrue && c.Type != rayv1.ConditionSpecWarning {
				holding = append(holding, c.Type)
			}
		}
		slices.Sort(holding)
		summary := fmt.Sprintf("%q %d/%d ", status.State, status.ReadyWorkerReplicas, status.DesiredWorkerReplicas)
		summary += strings.Join(holding, " ")
		if summary != tc.summary {
			t.Errorf("%s:\n got %s\nwant %s", name, summary, tc.summary)
		}
		ready := meta.FindStatusCondition(status.Conditions, rayv1.ConditionReady)
		clustertest.Expect(t, name, &diagnose.Finding{Reason: ready.Reason, Message: ready.Message}, tc.ready)
	}
	if status, _ := pass(t, unbounded, head); status.MaxWorkerReplicas != math.MaxInt32 || status.State != rayv1.ClusterReady {
		t.Errorf("a group without a maximum gives %d workers at most, and the state %q", status.MaxWorkerReplicas, status.State)
	}
}

func TestAFaultGetsOneEvent(t *testing.T) {
	noImage := clustertest.Head(`status: {conditions: [], containerStatuses: [{name: ray, state: {waiting: {reason: ErrImagePull}}}]}`)
	shown := fmt.Sprintf(`status: {conditions: [{type: Ready, status: "False", reason: %s}]}`, rayv1.ReasonImagePullFailed)
	for overlay, want := range map[string]bool{"": true, shown: false} {
		_, faults := pass(t, overlay, noImage)
		got := slices.ContainsFunc(faults, func(f diagnose.Finding) bool { return f.Reason == rayv1.ReasonImagePullFailed })
		if got != want {
			t.Errorf("with the status %q, an event is due: %t", overlay, got)
		}
	}
}

func TestWhichClustersKubeRayLeft(t *testing.T) {
	const notReady = `conditions: [{type: Ready, status: "False"}]`
	for name, tc := range map[string]struct {
		status string
		head   *corev1.Pod
		want   bool
	}{
		"new":                            {"", nil, false},
		"our head, and no status yet":    {"", clustertest.Head(), false},
		"its head, and no status yet":    {"", clustertest.Head("metadata: {annotations: null}"), true},
		"a status without Ready":         {"observedGeneration: 1", nil, true},
		"a status of ours":               {"observedGeneration: 1, reason: starting, " + notReady, nil, false},
		"Ready for a missing permission": {"observedGeneration: 1, " + notReady, nil, true},
	} {
		var tracker pods.Tracker
		if tc.head != nil {
			tracker.Record(tc.head, true)
		}
		if got := leftByKubeRay(clustertest.Cluster("status: {"+tc.status+"}").RayCluster, &tracker); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
