package rayjob

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// withDemand adds to the cause of a job that Ray has, and has not ended, what its cluster says about
// work that waits. No such reason is final: the job goes on once a group is added.
//
// Ray does not say whose work waits. So on a shared cluster the job keeps its own reason.
func withDemand(cause diagnose.Finding, job *rayv1.RayJob, cluster *rayv1.RayCluster) diagnose.Finding {
	health := meta.FindStatusCondition(cluster.Status.Conditions, rayv1.ConditionAutoscalerReady)
	if health == nil || health.Reason == rayv1.ReasonAutoscalerStarting || health.Reason == rayv1.ReasonAutoscalerPaused {
		return cause
	}
	// The text ends in its own fix.
	text := strings.TrimSuffix(health.Message, ".")
	faulty := health.Status == metav1.ConditionFalse
	switch {
	case !diagnose.AboutDemand(health.Reason):
		if faulty {
			cause.Message += fmt.Sprintf(", but RayCluster %s may not scale: %s", cluster.Name, text)
		}
	case sharedCluster(job) != "":
		cause.Message += fmt.Sprintf("; on the shared RayCluster %s, perhaps for another job, %s", cluster.Name, text)
	case faulty:
		cause.Reason = health.Reason
		cause.Message += ", but " + text
	default:
		cause.Message += "; " + text
	}
	return cause
}

// explainDemand is withDemand for the cause of this step.
func (m *machine) explainDemand() { m.cause = withDemand(m.cause, m.job, m.cluster) }
