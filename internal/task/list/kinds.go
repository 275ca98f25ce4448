package list

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// Clusters lists RayClusters. Their size comes from the spec, so that it shows before any status does.
func Clusters(ctx context.Context, q Query) (*Table, error) {
	objects, err := fetch[apiclient.RayCluster](ctx, q, q.rayObjects("RayCluster", q.Name))
	table := &Table{
		Columns: []string{
			"NAME", "NAMESPACE", "DESIRED WORKERS", "AVAILABLE WORKERS", "CPUS", "GPUS", "TPUS", "MEMORY",
			"CONDITION", "STATUS", "AGE", "REASON", "LAST ACTIVITY", "OUTDATED",
		},
		Wide: []string{"RAY VERSION", "HEAD POD IP", "MESSAGE"},
	}
	for _, o := range objects {
		c := &o.typed.RayCluster
		size, cause := rayspec.Totals(c), unlessDeleted(c, wait.Cause(c))
		o.addTo(table, slices.Concat(
			[]string{c.Name, c.Namespace, fmt.Sprint(size.Desired), fmt.Sprint(c.Status.AvailableWorkerReplicas)},
			amounts(size),
			[]string{mainCondition(c.Status.Conditions), string(c.Status.State), q.age(&c.CreationTimestamp)},
			[]string{cause.Reason, q.lastActivity(c), outdated(c)},
			[]string{c.Spec.RayVersion, c.Status.Head.PodIP, cause.Message},
		)...)
	}
	return table, err
}

// outdated counts the Pods that an edit has not reached, and names the fields.
func outdated(c *rayv1.RayCluster) string {
	if !meta.IsStatusConditionFalse(c.Status.Conditions, rayv1.ConditionUpToDate) {
		return ""
	}
	return meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionUpToDate).Message
}

// lastActivity is empty for a cluster without an idle timeout, since the operator does not ask that one what runs.
func (q Query) lastActivity(c *rayv1.RayCluster) string {
	switch idle := meta.FindStatusCondition(c.Status.Conditions, rayv1.ConditionIdle); {
	case idle == nil:
		return ""
	case idle.Status == metav1.ConditionTrue:
		return q.age(&idle.LastTransitionTime) + " ago"
	case idle.Status == metav1.ConditionFalse:
		return "now"
	default:
		return "unknown"
	}
}

func amounts(s rayspec.Sums) []string {
	return []string{s.CPU.String(), s.GPU.String(), s.TPU.String(), s.Memory.String()}
}

// mainCondition returns the most important of KubeRay's conditions that is true.
func mainCondition(conditions []metav1.Condition) string {
	holds := diagnose.FirstTrue(conditions, rayv1.ConditionSuspended, rayv1.ConditionSuspending, rayv1.ConditionReplicaFailure,
		rayv1.ConditionProvisioned, rayv1.ConditionHeadPodReady)
	return ptr.Deref(holds, metav1.Condition{}).Type
}

// Services lists RayServices.
func Services(ctx context.Context, q Query) (*Table, error) {
	objects, err := fetch[apiclient.RayService](ctx, q, q.rayObjects("RayService", q.Name))
	table := &Table{
		Columns: []string{"NAME", "NAMESPACE", "STATUS", "ENDPOINTS", "ACTIVE CLUSTER", "PENDING CLUSTER", "AGE", "REASON"},
		Wide:    []string{"MESSAGE"},
	}
	for _, o := range objects {
		service, status := o.typed, &o.typed.Status
		cause := serviceCause(&service.RayService)
		o.addTo(table,
			service.Name, service.Namespace, string(status.ServiceStatus), fmt.Sprint(status.NumServeEndpoints),
			status.ActiveServiceStatus.RayClusterName, status.PendingServiceStatus.RayClusterName,
			q.age(&service.CreationTimestamp), cause.Reason, cause.Message,
		)
	}
	return table, err
}

// serviceCause says what keeps a service from its spec. Ready does not: it holds while any Pod takes
// requests, as after an edit that failed.
func serviceCause(service *rayv1.RayService) metav1.Condition {
	conditions := service.Status.Conditions
	if holds := diagnose.FirstTrue(conditions, rayv1.ConditionStalled, rayv1.ConditionReconciling); holds != nil {
		return unlessDeleted(service, holds)
	}
	return notReady(service, conditions, service.Status.LastUpdateTime != nil)
}

// CronJobs lists RayCronJobs.
func CronJobs(ctx context.Context, q Query) (*Table, error) {
	objects, err := fetch[apiclient.RayCronJob](ctx, q, q.rayObjects("RayCronJob", q.Name))
	table := &Table{
		Columns: []string{"NAME", "NAMESPACE", "SCHEDULE", "TIMEZONE", "SUSPEND", "LAST SCHEDULE", "AGE", "REASON"},
		Wide:    []string{"MESSAGE"},
	}
	for _, o := range objects {
		cron := o.typed
		cause := notReady(cron, cron.Status.Conditions, cron.Status.LastScheduleTime != nil)
		o.addTo(table,
			cron.Name, cron.Namespace, cron.Spec.Schedule, ptr.Deref(cron.Spec.TimeZone, ""), fmt.Sprint(cron.Spec.Suspend),
			q.age(cron.Status.LastScheduleTime), q.age(&cron.CreationTimestamp), cause.Reason, cause.Message,
		)
	}
	return table, err
}

// notReady is empty for an object that is ready. hasStatus means that some operator has written its status.
func notReady(object metav1.Object, conditions []metav1.Condition, hasStatus bool) metav1.Condition {
	switch ready := meta.FindStatusCondition(conditions, rayv1.ConditionReady); {
	case ready == nil && !hasStatus:
		return unlessDeleted(object, wait.Unseen())
	case ready != nil && ready.Status != metav1.ConditionTrue:
		return unlessDeleted(object, ready)
	}
	return unlessDeleted(object, nil)
}

// unlessDeleted returns the cause, or Deleting for an object that is being deleted.
func unlessDeleted(object metav1.Object, cause *metav1.Condition) metav1.Condition {
	shown := ptr.Deref(cause, metav1.Condition{})
	if object.GetDeletionTimestamp() != nil {
		shown.Reason = "Deleting"
		shown.Message = cmp.Or(shown.Message, fmt.Sprintf("waits for the finalizers %v", object.GetFinalizers()))
	}
	return shown
}
