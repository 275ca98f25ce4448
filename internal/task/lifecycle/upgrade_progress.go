package lifecycle

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// Goal is what a wait for an upgrade ends with.
type Goal int

const (
	// Served means that the service runs its spec.
	Served Goal = iota
	// ServedOrHeld also ends once the upgrade waits to be promoted.
	ServedOrHeld
	// RolledBack means that an upgrade which was given up has no traffic left.
	RolledBack
)

// NamesOnlyService reports whether there is a RayService of this name, and no RayCluster.
func NamesOnlyService(ctx context.Context, reader client.Reader, key client.ObjectKey) bool {
	return apierrors.IsNotFound(reader.Get(ctx, key, &rayv1.RayCluster{})) && reader.Get(ctx, key, &rayv1.RayService{}) == nil
}

// Upgrade returns a Look that is done once the service has reached the goal. It then sets *result, in words.
func Upgrade(reader client.Reader, key client.ObjectKey, goal Goal, result *string) wait.Look {
	return func(ctx context.Context) (done bool, text string, err error) {
		var service rayv1.RayService
		if err := reader.Get(ctx, key, &service); err != nil {
			return false, "", err
		}
		done, *result, err = upgraded(&service, goal)
		return done, *result, err
	}
}

// upgraded answers as a Look does, and also gives the result once it is done. A decision is no new generation, so a
// status that contradicts the record is one that the operator has yet to replace.
func upgraded(service *rayv1.RayService, goal Goal) (done bool, text string, err error) {
	status, record := &service.Status, canary.RecordOf(service)
	cause := ptr.Deref(diagnose.FirstTrue(status.Conditions, rayv1.ConditionStalled, rayv1.ConditionReconciling), metav1.Condition{})
	stalled := cause.Type == rayv1.ConditionStalled
	rolledBack := cause.Reason == rayv1.ReasonUpgradeAborted || cause.Reason == rayv1.ReasonErrorRateExceeded
	held := (cause.Reason == rayv1.ReasonUpgradeHeld && !record.Promoted) || (cause.Reason == rayv1.ReasonUpgradePaused && record.Paused)
	switch {
	case service.DeletionTimestamp != nil:
		return false, "", wait.Final(errors.New("the service is being deleted"))
	case status.ObservedGeneration < 0:
		return false, wait.Unseen().Message, nil
	case status.ObservedGeneration != service.Generation, rolledBack && record.Abort == nil:
		return false, "the operator has yet to see the last change", nil
	case goal == RolledBack && record.Abort == nil:
		return false, "", wait.Final(errors.New("the abort no longer holds: the spec was edited, or the old cluster has gone"))
	case goal == RolledBack && rolledBack:
		return true, "has all its traffic back on " + status.ActiveServiceStatus.RayClusterName, nil
	case stalled:
		return false, "", wait.Final(errors.New(cause.Message))
	case service.Spec.Suspend:
		return false, "", wait.Final(errors.New("the service is suspended: set spec.suspend to false"))
	case goal == ServedOrHeld && held && record.Abort == nil:
		return true, "waits: " + cause.Message, nil
	case cause.Reason != "":
		return false, progressOf(status, cause), nil
	case record.Abort != nil || !meta.IsStatusConditionTrue(status.Conditions, rayv1.ConditionReady):
		return false, "the operator has yet to begin", nil
	}
	return true, "is up to date, and served by " + status.ActiveServiceStatus.RayClusterName, nil
}

// progressOf adds the error rate to a cause that does not give it.
func progressOf(status *rayv1.RayServiceStatus, cause metav1.Condition) string {
	text := cause.Reason + ": " + cause.Message
	judged := meta.FindStatusCondition(status.Conditions, rayv1.ConditionErrorRateAcceptable)
	if judged != nil && judged.Reason != cause.Reason {
		text += " " + judged.Reason + ": " + judged.Message
	}
	return text
}
