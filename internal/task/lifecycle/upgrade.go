package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/rayservice"
	"github.com/raykeeper/raykeeper/internal/model/canary"
)

// Steer is one way to act on a RayService's upgrade. It returns the record to store, and the result in words.
// previous names the retiring cluster that the traffic could go back to, or is empty.
type Steer func(service *rayv1.RayService, previous string) (record canary.Record, result string, err error)

// SteerUpgrade stores a decision about the upgrade as it stands. If the upgrade moves on meanwhile, it decides again.
func SteerUpgrade(ctx context.Context, c client.Client, key client.ObjectKey, steer Steer) (result string, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		var service rayv1.RayService
		if err := c.Get(ctx, key, &service); err != nil {
			return err
		}
		if service.Status.ObservedGeneration != service.Generation {
			return apierrors.NewConflict(rayv1.GroupVersion.WithResource("rayservices").GroupResource(), key.Name,
				errors.New("the operator has yet to see the last edit; try again, and if this lasts, run `raykeeper doctor`"))
		}
		previous, err := PreviousCluster(ctx, c, &service)
		if err != nil {
			return err
		}
		var record canary.Record
		record, result, err = steer(&service, previous)
		if err != nil || record == canary.RecordOf(&service) {
			return err
		}
		asRead := client.MergeFromWithOptions(service.DeepCopy(), client.MergeFromWithOptimisticLock{})
		delete(service.Annotations, rayv1.AnnotationRollout)
		if record != (canary.Record{}) {
			metav1.SetMetaDataAnnotation(&service.ObjectMeta, rayv1.AnnotationRollout, record.String())
		}
		return c.Patch(ctx, &service, asRead)
	})
	return result, err
}

// PreviousCluster names the cluster that the active one has replaced, while that still exists.
func PreviousCluster(ctx context.Context, reader client.Reader, service *rayv1.RayService) (string, error) {
	get := func(name string) (cluster rayv1.RayCluster, err error) {
		if name != "" {
			err = reader.Get(ctx, client.ObjectKey{Namespace: service.Namespace, Name: name}, &cluster)
		}
		return cluster, client.IgnoreNotFound(err)
	}
	active, err := get(service.Status.ActiveServiceStatus.RayClusterName)
	if err != nil {
		return "", err
	}
	previous, err := get(rayservice.Replaced(&active))
	if previous.DeletionTimestamp != nil {
		return "", nil
	}
	return previous.Name, err
}

// upgradeOf returns the record of the upgrade that is under way. moved means that its cluster is the active one already.
func upgradeOf(service *rayv1.RayService, previous string) (record canary.Record, moved bool, err error) {
	record = canary.RecordOf(service)
	active, pending := service.Status.ActiveServiceStatus.RayClusterName, service.Status.PendingServiceStatus.RayClusterName
	rollingBack := meta.IsStatusConditionTrue(service.Status.Conditions, rayv1.ConditionRollbackInProgress)
	switch {
	case record.Abort != nil:
		return record, false, errors.New("its upgrade has been given up; edit the spec, or run `raykeeper rollout retry`")
	case rollingBack || (pending != "" && pending == previous):
		return record, false, errors.New("its traffic is going back to the cluster that it had before, which cannot be held up")
	case active == "" || (pending == "" && previous == ""):
		return record, false, errNoUpgrade
	}
	if cluster := cmp.Or(pending, active); record.Cluster != cluster {
		record = canary.Record{Cluster: cluster}
	}
	return record, pending == "", nil
}

var errNoUpgrade = errors.New("no upgrade is under way")

// Pause is the Steer that keeps the traffic where it is.
func Pause(service *rayv1.RayService, previous string) (canary.Record, string, error) {
	record, moved, err := upgradeOf(service, previous)
	switch {
	case errors.Is(err, errNoUpgrade):
		return record, "", fmt.Errorf(`%w; to hold the next one, set the annotation %s to "0"`, err, rayv1.AnnotationHoldAt)
	case err != nil:
		return record, "", err
	case moved:
		return record, "", errors.New("all its traffic has moved already; `raykeeper rollout abort` moves it back")
	}
	record.Paused = true
	return record, fmt.Sprintf("is paused, with %d%% of its traffic on %s", pendingShare(service), record.Cluster), nil
}

// Promote is the Steer that ends what an upgrade waits for: a pause, its hold, or a verdict that its requests cannot give.
func Promote(service *rayv1.RayService, previous string) (canary.Record, string, error) {
	record, moved, err := upgradeOf(service, previous)
	if err != nil {
		return record, "", err
	}
	holdAt, holds := canary.HoldAt(service)
	if record.Paused && holds && !record.Promoted && pendingShare(service) < holdAt {
		record.Paused = false
		return record, fmt.Sprintf("goes on to its hold at %d%%", holdAt), nil
	}
	result := "is promoted to " + record.Cluster
	judged := meta.FindStatusCondition(service.Status.Conditions, rayv1.ConditionErrorRateAcceptable)
	if judged != nil && judged.Status == metav1.ConditionUnknown {
		record.Waived = true
		result += ", and waits for no verdict on its error rate"
	} else if moved {
		return canary.RecordOf(service), "has all its traffic on " + record.Cluster + " already", nil
	}
	record.Paused, record.Promoted = false, true
	return record, result, nil
}

// Abort is the Steer that sends all traffic back to the old cluster, and keeps it there.
func Abort(service *rayv1.RayService, previous string) (canary.Record, string, error) {
	if record := canary.RecordOf(service); record.Abort != nil {
		return record, "has given up its upgrade already", nil
	}
	record, moved, err := upgradeOf(service, previous)
	if errors.Is(err, errNoUpgrade) {
		return record, "", fmt.Errorf("%w, and no older cluster is left; to go back, revert the edit", err)
	}
	if !moved {
		previous = service.Status.ActiveServiceStatus.RayClusterName
	}
	return canary.Aborted(service, record.Cluster, ""), "goes back to " + previous, err
}

// Retry is the Steer that starts an upgrade again after it was given up.
func Retry(service *rayv1.RayService, _ string) (canary.Record, string, error) {
	if canary.RecordOf(service).Abort == nil {
		return canary.Record{}, "", errors.New("it has no upgrade that was aborted or rolled back")
	}
	return canary.Record{}, "tries its upgrade again", nil
}

func pendingShare(service *rayv1.RayService) int32 {
	return ptr.Deref(service.Status.PendingServiceStatus.TrafficRoutedPercent, 0)
}
