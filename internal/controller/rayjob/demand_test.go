package rayjob

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

func TestAJobSaysWhatWaitsOnItsCluster(t *testing.T) {
	const own, shared = false, true
	for _, tt := range []struct {
		shared         bool
		status, reason string
		want           string
	}{
		{own, "", "", "JobRunning: it runs."},
		{own, "True", rayv1.ReasonAutoscaling, "JobRunning: it runs."},
		{own, "False", rayv1.ReasonAutoscalerStarting, "JobRunning: it runs."},
		{own, "Unknown", rayv1.ReasonGCSUnreachable, "JobRunning: it runs."},
		{own, "False", rayv1.ReasonDemandInfeasible, "DemandInfeasible: it runs, but cause. Fix."},
		{own, "False", rayv1.ReasonDemandStuck, "DemandStuck: it runs, but cause. Fix."},
		{own, "False", rayv1.ReasonGroupBackedOff, "GroupBackedOff: it runs, but cause. Fix."},
		{own, "True", rayv1.ReasonAtMaxReplicas, "JobRunning: it runs; cause. Fix."},
		{own, "False", rayv1.ReasonForbidden, "JobRunning: it runs, but RayCluster c may not scale: cause. Fix."},
		{
			shared, "False", rayv1.ReasonDemandInfeasible,
			"JobRunning: it runs; on the shared RayCluster c, perhaps for another job, cause. Fix.",
		},
	} {
		job, cluster := &rayv1.RayJob{}, &rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Name: "c"}}
		if tt.shared {
			job.Spec.ClusterSelector = map[string]string{rayv1.LabelCluster: "c"}
		}
		if tt.status != "" {
			cluster.Status.Conditions = []metav1.Condition{{
				Type: rayv1.ConditionAutoscalerReady, Status: metav1.ConditionStatus(tt.status), Reason: tt.reason, Message: "cause. Fix.",
			}}
		}
		got := withDemand(diagnose.Finding{Reason: rayv1.ReasonJobRunning, Message: "it runs"}, job, cluster)
		if text := got.Reason + ": " + got.String(); text != tt.want || got.Final() {
			t.Errorf("got %q, final %t; want %q, and not final", text, got.Final(), tt.want)
		}
	}
}
