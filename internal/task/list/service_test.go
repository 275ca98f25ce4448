package list

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

func TestServiceCause(t *testing.T) {
	holds := func(kind, reason string) metav1.Condition {
		return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason}
	}
	serves := holds(rayv1.ConditionReady, rayv1.ReasonServing)
	for want, conditions := range map[string][]metav1.Condition{
		"":                        {serves},
		rayv1.ReasonServeFailed:   {serves, holds(rayv1.ConditionReconciling, rayv1.ReasonServeFailed)},
		rayv1.ReasonServeRejected: {serves, holds(rayv1.ConditionStalled, rayv1.ReasonServeRejected)},
		rayv1.ReasonNoEndpoints:   {{Type: rayv1.ConditionReady, Status: metav1.ConditionFalse, Reason: rayv1.ReasonNoEndpoints}},
	} {
		if got := serviceCause(&rayv1.RayService{Status: rayv1.RayServiceStatus{Conditions: conditions}}); got.Reason != want {
			t.Errorf("got %q, want %q", got.Reason, want)
		}
	}
}
