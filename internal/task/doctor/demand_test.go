package doctor

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestWaitingWorkIsTakenFromTheCondition(t *testing.T) {
	for reason, severity := range map[string]Severity{
		rayv1.ReasonDemandInfeasible: Fault, rayv1.ReasonDemandStuck: Fault, rayv1.ReasonAtMaxReplicas: Warning,
	} {
		status := map[Severity]metav1.ConditionStatus{Fault: metav1.ConditionFalse, Warning: metav1.ConditionTrue}[severity]
		const message = "work waits (0.6 GPU) because of this. Do that."
		report := reportAfter(t, sidecarOf("2.54.0"), condition(rayv1.ConditionAutoscalerReady, status, reason, message))
		if len(report.Findings) != 1 {
			t.Fatalf("%s: want one finding, got %+v", reason, report.Findings)
		}
		f := report.Findings[0]
		if f.Reason != reason || f.Severity != severity || f.Message != "work waits (0.6 GPU) because of this" || f.Fix != "Do that." {
			t.Errorf("%s: got %+v", reason, f)
		}
	}
}
