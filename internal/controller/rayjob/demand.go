package rayjob

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// withDemand adds to the cause of a pending or running job what the autoscaler says about unmet
// demand. No such reason is final: the job goes on once a group is added.
//
// Ray does not say whose demand it is, so on a shared cluster the job keeps its own reason.
func withDemand(cause diagnose.Finding, job *rayv1.RayJob, cluster *rayv1.RayCluster) diagnose.Finding {
	health := meta.FindStatusCondition(cluster.Status.Conditions, rayv1.ConditionAutoscalerReady)
	if health == nil || health.Reason == rayv1.ReasonAutoscalerStarting || health.Reason == rayv1.ReasonAutoscalerPaused {
		return cause
	}
	// The condition's message ends with its fix, and the finding adds the last full stop.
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
