package rayjob

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	// slowSubmitter is how long a submitter may take before its Pods are looked at. They are not cached.
	slowSubmitter = 5 * time.Second
	// endingLook is how often they are looked at while the end of an attempt waits for them.
	endingLook = 5 * time.Second
)

// submitter is the Job of K8sJobMode, or the sidecar of SidecarMode.
type submitter struct {
	// job is the RayJob's own Job, even if it is being deleted. orphan is one that a restore left without an owner.
	job, orphan *batchv1.Job
	// exists means that it is free to submit.
	exists, ended, failed bool
	// custom means that it runs the user's own command.
	custom bool
	// pods are those in which it runs, if they have been looked at. idle means that its Job has no Pod at all.
	pods []*corev1.Pod
	idle bool
	// unreachable means that no word of its end can be expected.
	unreachable bool
	// account says how it failed, and trouble why it has not submitted yet.
	account string
	trouble *diagnose.Finding
}

func (p *pass) observeSubmitter(ctx context.Context) error {
	job, key, status := &batchv1.Job{}, client.ObjectKeyFromObject(p.job), &p.job.Status
	err := p.client.Fresh(ctx, key, job)
	if apierrors.IsNotFound(err) && p.restored && finished(status.JobDeploymentStatus) {
		err = p.client.Live.Get(ctx, key, job) // The cache leaves out a Job that was retired before the backup.
	}
	if client.IgnoreNotFound(err) != nil && (!apierrors.IsForbidden(err) || p.mode() == rayv1.K8sJobMode) { // The other modes have no Job.
		return err
	}
	s := &p.submitter
	if p.mode() == rayv1.SidecarMode && p.head != nil {
		*s = sidecarOf(p.head, p.attempt)
	}
	if p.restored && orphanOf(p.job, job) {
		s.orphan = job
	}
	if !metav1.IsControlledBy(job, p.job) {
		return nil
	}
	s.job = job
	if job.DeletionTimestamp != nil || p.mode() != rayv1.K8sJobMode {
		return nil
	}
	s.exists, s.custom = true, desired.OwnSubmitter(p.job)
	if end := jobEnd(job); end != nil {
		s.ended, s.failed, s.account = true, end.Type == batchv1.JobFailed, diagnose.Quote(cmp.Or(end.Message, end.Reason))
	}
	switch running := status.JobDeploymentStatus == rayv1.JobDeploymentRunning; {
	case !s.ended && (ended(status.JobStatus) || status.Reason != "" || (running && p.lost() != "")):
		if running {
			p.recheck = p.now.Add(endingLook)
		}
		return p.observeEndingPods(ctx, s)
	case running && status.JobStatus == "":
		p.examinePods(ctx, s)
	}
	return nil
}

// jobEnd returns the condition with which a Job has ended, or nil.
func jobEnd(job *batchv1.Job) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

func sidecarOf(head *corev1.Pod, a *attempt) (s submitter) {
	_, signalled := head.Annotations[rayv1.AnnotationSubmit]
	s.exists, s.pods = signalled || (a != nil && a.Adopted), []*corev1.Pod{head}
	s.unreachable = diagnose.Unreachable(head) || diagnose.PodEnded(head) || head.DeletionTimestamp != nil
	if status := diagnose.Container(head, rayv1.SubmitterContainer); status != nil && status.State.Terminated != nil {
		exit := status.State.Terminated
		s.exists, s.ended, s.failed, s.account = true, true, exit.ExitCode != 0, lastWords(exit)
	}
	return s
}

// observeEndingPods finds the Pods in which the submitter of an attempt that is over still runs.
func (p *pass) observeEndingPods(ctx context.Context, s *submitter) error {
	pods, err := p.podsOf(ctx, s.job)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		s.noteEnd(pod, p.now)
		s.unreachable = s.unreachable || diagnose.Unreachable(pod)
		if !diagnose.PodDead(pod) {
			s.pods = append(s.pods, pod)
		}
	}
	s.idle = len(pods) == 0
	return nil
}

// noteEnd takes the end of a submitter from a Pod that will never end its Job: a mesh's proxy runs
// on in it, or its node is lost.
func (s *submitter) noteEnd(pod *corev1.Pod, now time.Time) {
	switch {
	case diagnose.PodEnded(pod):
	case diagnose.Overdue(pod, now):
		s.ended, s.failed, s.account = true, true, diagnose.Lingering(pod).Message
	case diagnose.PodDead(pod) && pod.DeletionTimestamp == nil && diagnose.OthersRun(pod):
		s.ended, s.failed = true, !diagnose.Succeeded(pod)
		s.account = fmt.Sprintf("Pod %s ended with %s", pod.Name, lastWords(diagnose.RayContainer(pod).State.Terminated))
	}
}

func lastWords(exit *corev1.ContainerStateTerminated) string {
	words := fmt.Sprintf("exit code %d (%s)", exit.ExitCode, exit.Reason)
	if exit.Message != "" {
		words += ": " + diagnose.Abridge(exit.Message)
	}
	return words
}

// examinePods explains a Job that has failed, or is slow to submit.
func (p *pass) examinePods(ctx context.Context, s *submitter) {
	if s.failed {
		if pod, err := p.newestPod(ctx, s.job); err == nil && pod != nil {
			if status := diagnose.RayContainer(pod); status != nil && status.State.Terminated != nil {
				s.account = fmt.Sprintf("Pod %s ended with %s", pod.Name, lastWords(status.State.Terminated))
			}
		}
		return
	}
	if due := s.job.CreationTimestamp.Add(slowSubmitter); p.now.Before(due) {
		p.recheck = due
		return
	}
	s.trouble, _ = p.memory.Retries.Try("examine", p.now, func() *diagnose.Finding {
		pod, err := p.newestPod(ctx, s.job)
		if err != nil {
			return new(diagnose.Refusal("cannot read the submitter's Pods", err))
		}
		f := diagnose.Finding{
			Reason: rayv1.ReasonAwaitingSubmission, Message: "its Job has no Pod",
			Fix: fmt.Sprintf("A quota or a policy may refuse it: kubectl -n %s describe job %s", s.job.Namespace, s.job.Name),
		}
		if pod != nil {
			s.noteEnd(pod, p.now)
		}
		if s.ended {
			return nil
		} else if pod != nil && diagnose.PodReady(pod) {
			f.Message = fmt.Sprintf("Pod %s runs, and has not submitted the job yet", pod.Name)
			f.Fix = fmt.Sprintf("If that lasts: kubectl -n %s logs %s", pod.Namespace, pod.Name)
		} else if pod != nil {
			f = p.explainPod(ctx, pod)
		}
		f.Message = "submitter: " + f.Message
		return &f
	})
}

func (p *pass) explainPod(ctx context.Context, pod *corev1.Pod) diagnose.Finding {
	f := diagnose.Pod(pod)
	if f.Reason != rayv1.ReasonStarting {
		return f
	}
	cause, _ := p.inquirer.Explain(ctx, pod, &children.Inquiry{}, p.now)
	return ptr.Deref(cause, f)
}

// podsOf asks the API server for a Job's Pods, and returns the oldest first.
func (p *pass) podsOf(ctx context.Context, job *batchv1.Job) (pods []*corev1.Pod, err error) {
	var list corev1.PodList
	err = p.client.Live.List(ctx, &list, client.InNamespace(job.Namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)})
	for i := range list.Items {
		pods = append(pods, &list.Items[i])
	}
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return pods, err
}

func (p *pass) newestPod(ctx context.Context, job *batchv1.Job) (*corev1.Pod, error) {
	pods, err := p.podsOf(ctx, job)
	if len(pods) == 0 {
		return nil, err
	}
	return pods[len(pods)-1], nil
}
