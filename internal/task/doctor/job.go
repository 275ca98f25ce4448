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
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// submissionDue is how long a submitter may run without Ray having its job before that is reported.
const submissionDue = time.Minute

func (e *exam) job(ctx context.Context, job *rayv1.RayJob) *Node {
	status := &job.Status
	mark, node := len(e.findings), &Node{Ref: refTo(kindJob, job), Health: Waiting}
	if managedElsewhere(node, job.Spec.ManagedBy) {
		return node
	}
	node.State = cmp.Or(string(status.JobDeploymentStatus), "New")
	switch status.JobDeploymentStatus {
	case rayv1.JobDeploymentComplete, rayv1.JobDeploymentRunning:
		node.Health = Healthy
	case rayv1.JobDeploymentSuspended:
		node.Health = Idle
	default:
	}
	if status.JobStatus != "" {
		node.State += ", " + string(status.JobStatus) + " in Ray"
	}
	// A shared cluster says nothing about a job that has ended.
	shared := job.Spec.ClusterSelector[rayv1.LabelCluster]
	if ended(job) {
		shared = ""
	}
	for i := range e.clusters {
		if c := &e.clusters[i].RayCluster; metav1.IsControlledBy(c, job) || c.Namespace == job.Namespace && c.Name == shared {
			node.Children = append(node.Children, e.cluster(ctx, c))
		}
	}
	if e.deleting(node, job) {
		return e.conclude(node, mark)
	}
	if shared != "" && len(node.Children) == 0 && e.unread[kindCluster] == nil {
		e.find(Finding{
			Severity: Fault, Reason: rayv1.ReasonClusterNotFound, Object: node.Ref,
			Message:  fmt.Sprintf("RayCluster %q does not exist", shared),
			Evidence: []string{"spec.clusterSelector names it"}, Fix: "Create that cluster, or correct clusterSelector.",
		})
	}
	if submitter := e.submitter(ctx, job); submitter != nil {
		node.Children = append(node.Children, submitter)
	}
	e.failure(job)
	e.conditions(ctx, node.Ref, status.Conditions, mark)
	if !e.faulty(mark) {
		e.unsubmitted(ctx, job)
	}
	if node.Health == Waiting && len(e.findings) == mark && meta.FindStatusCondition(status.Conditions, rayv1.ConditionReady) == nil {
		e.refusal(ctx, kindJob, job, nil)
	}
	for i := mark; i < len(e.findings) && ended(job); i++ {
		e.findings[i].Past = true
	}
	return e.conclude(node, mark)
}

func ended(job *rayv1.RayJob) bool {
	return job.Status.JobDeploymentStatus == rayv1.JobDeploymentComplete || job.Status.JobDeploymentStatus == rayv1.JobDeploymentFailed
}

// submitter examines the newest Pod of the job's submitter, while that can be the cause. A submitter
// also exits with an error when the job that it follows does.
func (e *exam) submitter(ctx context.Context, job *rayv1.RayJob) *Node {
	endedOtherwise := ended(job) && job.Status.Reason != rayv1.ReasonSubmissionFailed
	if rayspec.JobMode(job) != rayv1.K8sJobMode || job.Status.JobStatus == rayv1.JobFailed || endedOtherwise {
		return nil
	}
	pod := e.submitterPod(ctx, job)
	if pod == nil || diagnose.Succeeded(pod) || pod.Status.Phase == corev1.PodSucceeded {
		return nil
	}
	return e.group(ctx, refTo(kindJob, job), group{name: "submitter", want: 1, pods: []*corev1.Pod{pod}}, false)
}

func (e *exam) submitterPod(ctx context.Context, job *rayv1.RayJob) *corev1.Pod {
	pods, err := e.from.pods(ctx, job.Namespace, batchv1.JobNameLabel+"="+job.Name)
	if err != nil {
		e.skip("the submitters of jobs", "list pods", job.Namespace, err)
	}
	if len(pods) == 0 {
		return nil
	}
	return new(slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
}

// unsubmitted finds a submitter that has run for long while Ray does not have the job.
func (e *exam) unsubmitted(ctx context.Context, job *rayv1.RayJob) {
	unknownToRay := job.Status.JobDeploymentStatus == rayv1.JobDeploymentRunning && job.Status.JobStatus == ""
	if rayspec.JobMode(job) != rayv1.K8sJobMode || !unknownToRay {
		return
	}
	pod := e.submitterPod(ctx, job)
	if pod == nil || !diagnose.PodReady(pod) {
		return
	}
	since := diagnose.PodCondition(pod, corev1.PodReady).LastTransitionTime.Time
	if e.now.Sub(since) < submissionDue {
		return
	}
	f := Finding{
		Severity: Fault, Reason: ReasonNotSubmitted, Object: refTo(kindJob, job),
		Message:  fmt.Sprintf("its submitter has run for %s, and Ray does not have the job", e.age(since)),
		Evidence: []string{"Pod " + pod.Name + " is to submit to " + job.Status.DashboardURL},
		Fix:      "Unless it is still uploading files, check that it can reach that address. Read its log:",
		Commands: []string{fmt.Sprintf("kubectl -n %s logs %s", pod.Namespace, pod.Name)},
	}
	log, _ := e.from.log(ctx, pod, desired.RayContainer(pod).Name, false) // If this fails, the fix gives the command.
	f.Evidence = append(f.Evidence, logEvidence(log)...)
	e.find(f)
}

// failure reads the fields of status that KubeRay writes too.
func (e *exam) failure(job *rayv1.RayJob) {
	status := &job.Status
	f := Finding{Severity: Fault, Reason: cmp.Or(status.Reason, rayv1.ReasonAppFailed), Object: refTo(kindJob, job)}
	summary, log, _ := strings.Cut(status.Message, "\n")
	switch status.JobDeploymentStatus {
	case rayv1.JobDeploymentValidationFailed:
		f.Reason, f.Message, f.Fix = rayv1.ReasonInvalidSpec, diagnose.Quote(status.Message), fixManifest
	case rayv1.JobDeploymentFailed:
		f.Message = "the job failed: " + cmp.Or(excerpt(summary), "no message was given")
		f.Fix = "Mend the cause, then delete the RayJob and create it again."
		if status.EndTime != nil {
			f.Evidence = []string{"it ended " + e.age(status.EndTime.Time) + " ago"}
		}
		if status.LastFailure != nil {
			log = cmp.Or(status.LastFailure.LogTail, log)
		}
		if status.LastFailure != nil && status.LastFailure.PodLoss != "" {
			f.Evidence = append(f.Evidence, "around that time: "+status.LastFailure.PodLoss)
		}
		f.Evidence = append(f.Evidence, logEvidence(log)...)
	default:
		return
	}
	e.find(f)
}

// cronJob leaves out runs that have ended, but for the last.
func (e *exam) cronJob(ctx context.Context, cron *rayv1.RayCronJob) *Node {
	mark := len(e.findings)
	node := &Node{Ref: refTo(kindCronJob, cron), Health: Healthy, State: fmt.Sprintf("scheduled %q", cron.Spec.Schedule)}
	if cron.Spec.Suspend {
		node.Health, node.State = Idle, "suspended"
	}
	var runs []*rayv1.RayJob
	for i := range e.jobs {
		if job := &e.jobs[i].RayJob; metav1.IsControlledBy(job, cron) {
			runs = append(runs, job)
		}
	}
	slices.SortStableFunc(runs, func(a, b *rayv1.RayJob) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	last := slices.IndexFunc(runs, ended)
	for i, job := range runs {
		if !ended(job) || i == last || job.DeletionTimestamp != nil {
			node.Children = append(node.Children, e.job(ctx, job))
		}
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
	return e.conclude(node, mark)
}
