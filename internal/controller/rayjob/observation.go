package rayjob

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// observation is all that a plan may depend on, beside the operator's settings and the time.
type observation struct {
	job     *rayv1.RayJob
	verdict reconcile.Verdict
	// attempt is nil until the present attempt is bound to a head.
	attempt *attempt
	// inherited is set while the spec is the one that KubeRay ran.
	inherited *takeover.Record
	// restored is set on a job that began as the copy of another, as after a restore from backup.
	restored bool
	// clusterSuffix and jobIDSuffix are random. A plan uses them if it needs new names.
	clusterSuffix, jobIDSuffix string

	// storedCluster is the RayCluster that the status names, whoever owns it, or nil.
	storedCluster *apiclient.RayCluster
	// cluster is the same, or nil if the job may not use it.
	cluster *rayv1.RayCluster
	// ownedCluster is set while the job's own cluster exists, even if it is being deleted.
	ownedCluster bool
	// orphanCluster is set while a restored job has yet to adopt its cluster.
	orphanCluster bool
	// strayClusters belong to earlier attempts: their create landed after the teardown.
	strayClusters []*apiclient.RayCluster
	dashboardURL  string
	standing      standing

	// head is the attempt's head Pod, or before that the cluster's. It is nil if there is none.
	head *corev1.Pod
	// oldHead is the head of an attempt that is being torn down, if the next one would share its storage.
	oldHead *corev1.Pod
	// service is the job's own head Service, or nil.
	service   *corev1.Service
	submitter submitter
	// reply is nil until the head has been sent the present query.
	reply *reply
}

// newObservation holds what the RayJob itself tells.
func newObservation(object *apiclient.RayJob, o desired.Options) observation {
	job := &object.RayJob
	return observation{
		job:       job,
		verdict:   reconcile.Judge(object, o),
		attempt:   attemptOf(job),
		inherited: takeover.Of(job, kindRayJob),
		restored:  restored(job),
	}
}

// invalid reports whether the spec is refused.
func (o *observation) invalid() bool { return o.verdict.Refusal != nil }

// mode is fixed once an attempt is bound to its head.
func (o *observation) mode() rayv1.SubmissionMode {
	if o.attempt != nil {
		return o.attempt.Mode
	}
	return rayspec.JobMode(o.job)
}

// deadline returns when one of the spec's limits passes, or the zero time if it is not set.
func (o *observation) deadline(seconds *int32) time.Time {
	if seconds == nil || *seconds <= 0 || o.job.Status.StartTime == nil {
		return time.Time{}
	}
	return o.job.Status.StartTime.Add(time.Duration(*seconds) * time.Second)
}

func (o *observation) stopWanted() bool { return rayspec.StopRequested(o.job) }

// suspendWanted gives way to a request to stop, which ends the job for good.
func (o *observation) suspendWanted() bool { return o.job.Spec.Suspend && !o.stopWanted() }

// clusterUsable reports whether a job may start on the cluster. A sidecar does not wait for workers.
func (o *observation) clusterUsable() bool {
	if o.cluster == nil || o.head == nil || !diagnose.PodReady(o.head) || o.heldBack() {
		return false
	}
	return o.cluster.Status.State == rayv1.ClusterReady || o.mode() == rayv1.SidecarMode
}

// heldBack reports whether the cluster is about to lose its head, so that no job may begin on it.
func (o *observation) heldBack() bool {
	suspending := meta.IsStatusConditionTrue(o.cluster.Status.Conditions, rayv1.ConditionSuspending)
	return suspending || rayspec.Suspended(o.cluster) || rayspec.HeadUpdatePending(o.cluster)
}

// otherSession reports whether the reply comes from another run of Ray than the attempt's.
func (o *observation) otherSession() bool {
	return o.attempt != nil && o.reply != nil && o.reply.answered && o.reply.session != o.attempt.Session
}

// headLoss says how the attempt lost its head, or returns "".
func (o *observation) headLoss() string {
	if o.cluster == nil {
		return fmt.Sprintf("its RayCluster %s was deleted", o.job.Status.RayClusterName)
	}
	if o.attempt == nil {
		if diagnose.ReadyReason(o.cluster.Status.Conditions) == rayv1.ReasonHeadLost {
			return "its head Pod is gone"
		}
		return ""
	}
	loss := o.attempt.headLoss(o.head)
	if loss == "" && o.otherSession() {
		return "Ray restarted in its head Pod " + o.attempt.Head
	}
	return loss
}

func (o *observation) headLost() bool { return o.headLoss() != "" }

// absenceEndsAttempt reports whether a missing cluster or head would end an attempt. The cache
// alone is not trusted with that.
func (o *observation) absenceEndsAttempt() bool {
	switch status := &o.job.Status; status.JobDeploymentStatus {
	case rayv1.JobDeploymentRunning, rayv1.JobDeploymentWaiting:
		return status.Reason == "" || overdueInRay(status)
	case rayv1.JobDeploymentInitializing:
		return o.attempt != nil
	default:
		return o.leavesJobBehind()
	}
}

// newCluster builds the cluster that the status names.
func (o *observation) newCluster(options desired.Options) *rayv1.RayCluster {
	cluster := desired.JobCluster(o.job, o.job.Status.RayClusterName, options)
	gang.MarkJobCluster(cluster, o.job, options)
	return cluster
}

// newSubmitter builds the Job that submits to the attempt's head.
func (o *observation) newSubmitter(options desired.Options) *batchv1.Job {
	submitter := desired.SubmitterJob(o.job, o.cluster, o.attempt.Session, options)
	gang.MarkSubmitter(submitter, o.job, o.cluster, options)
	return submitter
}
