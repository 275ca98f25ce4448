package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// submissionDue is how long a submitter may run without Ray having its job before that is reported.
const submissionDue = time.Minute

func (e *exam) job(ctx context.Context, node *Node, job *rayv1.RayJob, mark int) {
	node.Ref = refTo(kindJob, job)
	if managedElsewhere(node, job.Spec.ManagedBy) {
		return
	}
	status, ended := &job.Status, rayspec.JobFinished(job.Status.JobDeploymentStatus)
	node.State = cmp.Or(string(status.JobDeploymentStatus), "New")
	switch status.JobDeploymentStatus {
	case rayv1.JobDeploymentComplete, rayv1.JobDeploymentRunning:
		node.Health = Healthy
	case rayv1.JobDeploymentSuspended:
		node.Health = Idle
	case rayv1.JobDeploymentQueued:
		node.Health = Idle
		node.State += " for a slot of RayCluster " + job.Spec.ClusterSelector[rayv1.LabelCluster]
	default:
	}
	if status.JobStatus != "" {
		node.State += ", " + string(status.JobStatus) + " in Ray"
	}
	// A shared cluster says nothing about a job that has ended.
	shared := job.Spec.ClusterSelector[rayv1.LabelCluster]
	if ended {
		shared = ""
	}
	for _, c := range e.clusters {
		if metav1.IsControlledBy(c, job) || c.Namespace == job.Namespace && c.Name == shared {
			node.Children = append(node.Children, e.visit(ctx, c))
		}
	}
	if e.deleting(node, job) {
		return
	}
	if shared != "" && len(node.Children) == 0 && e.unread[kindCluster] == nil {
		e.find(fault(node.Ref, rayv1.ReasonClusterNotFound, fmt.Sprintf("RayCluster %q does not exist", shared),
			"Create that cluster, or correct clusterSelector.", "spec.clusterSelector names it"))
	}
	pod := e.submitterPod(ctx, job)
	if pod != nil && !diagnose.Succeeded(pod) && pod.Status.Phase != corev1.PodSucceeded {
		submitter := group{name: "submitter", want: 1, pods: []*corev1.Pod{pod}}
		node.Children = append(node.Children, e.group(ctx, node.Ref, submitter, false))
	}
	e.failure(job)
	e.conditions(ctx, node.Ref, status.Conditions, mark)
	if pod != nil && !e.faulty(mark) {
		e.unsubmitted(ctx, job, pod)
	}
	if node.Health == Waiting && len(e.findings) == mark && meta.FindStatusCondition(status.Conditions, rayv1.ConditionReady) == nil {
		e.refusal(ctx, kindJob, job, nil)
	}
	for i := mark; i < len(e.findings) && ended; i++ {
		e.findings[i].Past = true
	}
}

// submitterPod returns the newest Pod of the job's submitter, while that can be the cause. A submitter
// also exits with an error when the job that it follows does.
func (e *exam) submitterPod(ctx context.Context, job *rayv1.RayJob) *corev1.Pod {
	endedOtherwise := rayspec.JobFinished(job.Status.JobDeploymentStatus) && job.Status.Reason != rayv1.ReasonSubmissionFailed
	if rayspec.JobMode(job) != rayv1.K8sJobMode || job.Status.JobStatus == rayv1.JobFailed || endedOtherwise {
		return nil
	}
	pods, err := e.pods(ctx, job.Namespace, batchv1.JobNameLabel+"="+job.Name)
	e.skip("the submitters of jobs", "list pods", job.Namespace, err)
	if len(pods.Items) == 0 {
		return nil
	}
	return new(slices.MaxFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
}

// unsubmitted finds a submitter that has run for long while Ray does not have the job.
func (e *exam) unsubmitted(ctx context.Context, job *rayv1.RayJob, pod *corev1.Pod) {
	unknownToRay := job.Status.JobDeploymentStatus == rayv1.JobDeploymentRunning && job.Status.JobStatus == ""
	if !unknownToRay || !diagnose.PodReady(pod) {
		return
	}
	since := diagnose.PodCondition(pod, corev1.PodReady).LastTransitionTime.Time
	if e.now.Sub(since) < submissionDue {
		return
	}
	f := fault(refTo(kindJob, job), ReasonNotSubmitted,
		fmt.Sprintf("its submitter has run for %s, and Ray does not have the job", e.age(since)),
		"Unless it is still uploading files, check that it can reach that address. Read its log:",
		"Pod "+pod.Name+" is to submit to "+job.Status.DashboardURL)
	f.Commands = []string{fmt.Sprintf("kubectl -n %s logs %s", pod.Namespace, pod.Name)}
	log, _ := e.log(ctx, pod, desired.RayContainer(pod).Name, false) // If this fails, the fix gives the command.
	f.Evidence = append(f.Evidence, logEvidence(log)...)
	e.find(f)
}

// failure reads the fields of status that KubeRay writes too.
func (e *exam) failure(job *rayv1.RayJob) {
	status := &job.Status
	if status.JobDeploymentStatus == rayv1.JobDeploymentValidationFailed {
		e.find(fault(refTo(kindJob, job), rayv1.ReasonInvalidSpec, diagnose.Quote(status.Message), fixManifest))
	}
	if status.JobDeploymentStatus != rayv1.JobDeploymentFailed {
		return
	}
	summary, log, _ := strings.Cut(status.Message, "\n")
	f := fault(refTo(kindJob, job), cmp.Or(status.Reason, rayv1.ReasonAppFailed),
		"the job failed: "+cmp.Or(excerpt(summary), "no message was given"),
		"Mend the cause, then delete the RayJob and create it again.")
	if status.EndTime != nil {
		f.Evidence = []string{"it ended " + e.age(status.EndTime.Time) + " ago"}
	}
	if last := status.LastFailure; last != nil {
		log = cmp.Or(last.LogTail, log)
		if last.PodLoss != "" {
			f.Evidence = append(f.Evidence, "around that time: "+last.PodLoss)
		}
	}
	f.Evidence = append(f.Evidence, logEvidence(log)...)
	e.find(f)
}

// cronJob leaves out runs that have ended, but for the last.
func (e *exam) cronJob(ctx context.Context, node *Node, cron *rayv1.RayCronJob) {
	node.Ref, node.Health, node.State = refTo(kindCronJob, cron), Healthy, fmt.Sprintf("scheduled %q", cron.Spec.Schedule)
	if cron.Spec.Suspend {
		node.Health, node.State = Idle, "suspended"
	}
	runs := slices.DeleteFunc(slices.Clone(e.jobs), func(job *apiclient.RayJob) bool { return !metav1.IsControlledBy(job, cron) })
	slices.SortStableFunc(runs, func(a, b *apiclient.RayJob) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	laterEnded := false
	for _, run := range runs {
		over := rayspec.JobFinished(run.Status.JobDeploymentStatus)
		if !over || !laterEnded || run.DeletionTimestamp != nil {
			node.Children = append(node.Children, e.visit(ctx, run))
		}
		laterEnded = laterEnded || over
	}
	if older := len(runs) - len(node.Children); older > 0 {
		node.State += ", " + diagnose.Count(older, "older run") + " not shown"
	}
	if !e.deleting(node, cron) {
		e.conditions(ctx, node.Ref, cron.Status.Conditions, len(e.findings))
		if len(cron.Status.Conditions) == 0 && !cron.Spec.Suspend {
			e.refusal(ctx, kindCronJob, cron, nil)
		}
	}
}
