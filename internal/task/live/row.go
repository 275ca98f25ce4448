package live

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/queue"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/doctor"
	"github.com/raykeeper/raykeeper/internal/task/wait"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// maxMessage bounds the bytes of a row's message. The object's own page has all of it.
const maxMessage = 400

// State says in one word how an object stands.
type State string

// The states. Failing is for an object that can still recover, and Failed for a job that has ended so.
const (
	Failing   State = "Failing"
	Failed    State = "Failed"
	Queued    State = "Queued"
	Starting  State = "Starting"
	Updating  State = "Updating"
	Running   State = "Running"
	Ready     State = "Ready"
	Scheduled State = "Scheduled"
	Succeeded State = "Succeeded"
	Stopped   State = "Stopped"
	Ended     State = "Ended"
	Suspended State = "Suspended"
	Deleting  State = "Deleting"
)

// States lists them all, the most urgent first.
var States = []State{
	Failing, Failed, Queued, Starting, Updating, Running, Ready, Scheduled, Succeeded, Stopped, Ended, Suspended, Deleting,
}

// Faulty reports whether something is, or went, wrong.
func (s State) Faulty() bool { return s == Failing || s == Failed }

// Row is what a list shows of an object. It never changes once it is in an Index.
type Row struct {
	Kind, Namespace, Name string
	UID                   types.UID
	Owner                 record.Object
	// Record and NamespaceUID are set on a job that only the history knows.
	Record       string
	NamespaceUID types.UID

	State           State
	Reason, Message string
	Created         time.Time
	// Start and End are those of a job. Start is also a schedule's latest run, and since when a cluster is idle.
	Start, End time.Time

	// Cluster is the one that a job or a service uses, and Entry a job's standing in its queue, if it has one.
	Cluster string
	Entry   *queue.Entry
	// Ready and Wanted count a cluster's workers. Ready also counts a service's endpoints.
	Ready, Wanted int32
	// CPUs and GPUs are what a cluster's spec asks for.
	CPUs, GPUs float64
	// Detail is a cluster's version of Ray, or a schedule.
	Detail string

	// version is the object's resourceVersion.
	version string
}

// Over reports whether the row is of a job that has ended.
func (r *Row) Over() bool {
	return r.State == Succeeded || r.State == Failed || r.State == Stopped || r.State == Ended
}

// RowOf summarizes one of apiclient's kinds. Any other object gives only its name.
func RowOf(object client.Object) *Row {
	row := &Row{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
		Created: object.GetCreationTimestamp().Time, version: object.GetResourceVersion(),
	}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		row.Owner = record.Object{Kind: owner.Kind, Name: owner.Name, UID: owner.UID}
	}
	var cause *metav1.Condition
	switch o := object.(type) {
	case *apiclient.RayCluster:
		cause = row.cluster(&o.RayCluster)
	case *apiclient.RayJob:
		cause = row.job(&o.RayJob)
	case *apiclient.RayService:
		cause = row.service(&o.RayService)
	case *apiclient.RayCronJob:
		cause = row.schedule(&o.RayCronJob)
	}
	if object.GetDeletionTimestamp() != nil {
		row.State = Deleting
		cause = &metav1.Condition{Message: fmt.Sprintf("waits for the finalizers %v", object.GetFinalizers())}
	}
	if cause != nil {
		// Another operator may have written the status, with the object's secrets in it.
		row.Reason, row.Message = cause.Reason, diagnose.Clip(redact.Of(object).Text(cause.Message), maxMessage)
	}
	return row
}

// unready is the state of an object that is not ready, for this cause.
func unready(cause *metav1.Condition, otherwise State) State {
	if cause.Reason != rayv1.ReasonNoStatus && doctor.IsFault(cause.Reason) {
		return Failing
	}
	return otherwise
}

func falseCondition(conditions []metav1.Condition, kind string) *metav1.Condition {
	if meta.IsStatusConditionFalse(conditions, kind) {
		return meta.FindStatusCondition(conditions, kind)
	}
	return nil
}

func (r *Row) cluster(c *rayv1.RayCluster) (cause *metav1.Condition) {
	size, conditions := rayspec.Totals(c), c.Status.Conditions
	r.Kind, r.Detail, r.Ready = KindCluster, c.Spec.RayVersion, c.Status.ReadyWorkerReplicas
	cause = wait.Cause(c)
	if rayspec.Suspended(c) {
		r.State = Suspended
		return cause
	}
	r.Wanted, r.CPUs, r.GPUs = size.Desired, size.CPU.AsApproximateFloat64(), size.GPU.AsApproximateFloat64()
	if idle := diagnose.FirstTrue(conditions, rayv1.ConditionIdle); idle != nil {
		r.Start = idle.LastTransitionTime.Time
	}
	scaling := falseCondition(conditions, rayv1.ConditionAutoscalerReady)
	switch {
	case cause != nil && meta.IsStatusConditionTrue(conditions, rayv1.ConditionProvisioned):
		r.State = unready(cause, Updating)
	case cause != nil:
		r.State = unready(cause, Starting)
	case scaling != nil && doctor.IsFault(scaling.Reason):
		r.State, cause = Failing, scaling
	default:
		r.State, cause = Ready, falseCondition(conditions, rayv1.ConditionUpToDate)
	}
	return cause
}

func (r *Row) job(job *rayv1.RayJob) (cause *metav1.Condition) {
	status := &job.Status
	r.Kind, r.Cluster = KindJob, cmp.Or(status.RayClusterName, job.Spec.ClusterSelector[rayv1.LabelCluster])
	r.Start, r.End = ptr.Deref(status.StartTime, metav1.Time{}).Time, ptr.Deref(status.EndTime, metav1.Time{}).Time
	if entry := queue.EntryOf(job); entry.Stage != queue.Outside {
		r.Entry = &entry
	}
	cause = falseCondition(status.Conditions, rayv1.ConditionReady)
	switch stage := status.JobDeploymentStatus; {
	case stage == rayv1.JobDeploymentComplete && status.JobStatus == rayv1.JobStopped:
		r.State = Stopped
		return nil
	case stage == rayv1.JobDeploymentComplete && status.JobStatus != rayv1.JobFailed:
		r.State = Succeeded
		return nil
	case rayspec.JobOver(stage):
		r.State = Failed
		return cmp.Or(cause, &metav1.Condition{Reason: status.Reason, Message: status.Message})
	case stage == rayv1.JobDeploymentSuspended, stage == rayv1.JobDeploymentSuspending:
		r.State = Suspended
	case stage == rayv1.JobDeploymentQueued:
		r.State = Queued
	case stage == rayv1.JobDeploymentRunning && status.JobStatus != "" && status.JobStatus != rayv1.JobPending:
		r.State = Running
	case stage == "" && cause == nil:
		r.State, cause = Starting, wait.Unseen()
	default:
		r.State = Starting
	}
	if cause == nil || cause.Reason == rayv1.ReasonJobRunning {
		return nil
	}
	r.State = unready(cause, r.State)
	return cause
}

func (r *Row) service(service *rayv1.RayService) (cause *metav1.Condition) {
	status := &service.Status
	r.Kind, r.Cluster, r.Ready = KindService, status.ActiveServiceStatus.RayClusterName, status.NumServeEndpoints
	// Ready holds while any Pod takes requests, as after an edit that failed, so the other two come first.
	cause = cmp.Or(diagnose.FirstTrue(status.Conditions, rayv1.ConditionStalled, rayv1.ConditionReconciling),
		falseCondition(status.Conditions, rayv1.ConditionReady))
	switch serves := status.ServiceStatus == rayv1.ServiceRunning; {
	case service.Spec.Suspend:
		r.State = Suspended
	case cause == nil && serves:
		r.State = Ready
	case cause == nil:
		r.State, cause = Starting, wait.Unseen()
	case serves:
		r.State = unready(cause, Updating)
	default:
		r.State = unready(cause, Starting)
	}
	return cause
}

func (r *Row) schedule(cron *rayv1.RayCronJob) (cause *metav1.Condition) {
	r.Kind, r.Detail, r.Start = KindSchedule, cron.Spec.Schedule, ptr.Deref(cron.Status.LastScheduleTime, metav1.Time{}).Time
	switch cause = falseCondition(cron.Status.Conditions, rayv1.ConditionReady); {
	case cron.Spec.Suspend:
		r.State, cause = Suspended, nil
	case cause != nil:
		r.State = unready(cause, Starting)
	case len(cron.Status.Conditions) == 0 && r.Start.IsZero():
		r.State, cause = Starting, wait.Unseen()
	default:
		r.State = Scheduled
	}
	return cause
}

// RowOfRecord summarizes a record of the history.
func RowOfRecord(s *record.Summary) *Row {
	row := &Row{
		Kind: s.Kind, Namespace: s.Namespace, Name: s.Name, UID: s.UID, Owner: s.Owner, Record: s.ID, NamespaceUID: s.NamespaceUID,
		State: State(s.Result), Created: s.Start, Start: s.Start, End: s.End, Detail: s.RayVersion,
	}
	if s.Result != record.Succeeded {
		row.Reason, row.Message = s.Reason, diagnose.Clip(s.Message, maxMessage)
	}
	return row
}
