package rayjob

import (
	"cmp"
	"context"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// The submitter's Pods are not cached, so they are read only when they could explain something.
const (
	// slowSubmitter is how long a submitter may take before its Pods are read.
	slowSubmitter = 5 * time.Second
	// While the end of an attempt waits for them, they are read at intervals that grow between these two. Their Job
	// would tell of their end too, but a second later.
	firstEndingPoll = 100 * time.Millisecond
	lastEndingPoll  = 5 * time.Second
)

func (r *reconciler) observeSubmitter(ctx context.Context, pass *reconcile.Pass, seen *observation) (s submitter, err error) {
	job, err := r.submitterJob(ctx, seen)
	if err != nil {
		return s, err
	}
	if seen.mode() == rayv1.SidecarMode && seen.head != nil {
		s = sidecarOf(seen.head, seen.attempt)
	}
	if seen.restored && orphanOf(seen.job, job) {
		s.orphan = job
	}
	if !metav1.IsControlledBy(job, seen.job) {
		return s, nil
	}
	s.job = job
	if job.DeletionTimestamp != nil || seen.mode() != rayv1.K8sJobMode {
		return s, nil
	}
	s.launched = true
	s.custom = desired.OwnSubmitter(seen.job)
	if end := children.JobEnd(job); end != nil {
		s.ended, s.failed = true, end.Type == batchv1.JobFailed
		s.exit = diagnose.Quote(cmp.Or(end.Message, end.Reason))
	}
	err = r.observeSubmitterPods(ctx, pass, seen, &s)
	return s, err
}

// submitterJob returns the Job that has the RayJob's name, or a blank one.
func (r *reconciler) submitterJob(ctx context.Context, seen *observation) (*batchv1.Job, error) {
	job := &batchv1.Job{}
	// The cache leaves out a Job that was retired before the backup.
	err := r.read(ctx, client.ObjectKeyFromObject(seen.job), job, seen.restored && rayspec.JobFinished(seen.job.Status.JobDeploymentStatus))
	if apierrors.IsForbidden(err) && seen.mode() != rayv1.K8sJobMode {
		return job, nil // The other modes have no Job.
	}
	return job, client.IgnoreNotFound(err)
}

func (r *reconciler) observeSubmitterPods(ctx context.Context, pass *reconcile.Pass, seen *observation, s *submitter) error {
	status := &seen.job.Status
	running := status.JobDeploymentStatus == rayv1.JobDeploymentRunning
	attemptOver := terminal(status.JobStatus) || status.Reason != "" || (running && seen.headLost())
	slowAt := s.job.CreationTimestamp.Add(slowSubmitter)
	switch {
	case attemptOver && !s.ended:
		if running {
			pass.WakeAt(pass.Now.Add(endingPoll(status, pass.Now)))
		}
		pods, err := children.JobPods(ctx, r.Client, s.job)
		s.notePods(pods, pass.Now)
		return err
	case !running || status.JobStatus != "":
	case s.failed:
		// If the Pod cannot be read, the Job's own message stands.
		pod, _ := children.NewestJobPod(ctx, r.Client, s.job)
		s.exit = cmp.Or(describePodExit(pod), s.exit)
	case pass.Now.Before(slowAt):
		pass.WakeAt(slowAt)
	default:
		s.delay = pass.TryQuietly("read the submitter's Pods", func() *diagnose.Finding { return r.explainDelay(ctx, s, pass.Now) })
	}
	return nil
}

func endingPoll(status *rayv1.RayJobStatus, now time.Time) time.Duration {
	if !endedInRay(status) || status.RayJobInfo.EndTime == nil {
		return lastEndingPoll
	}
	// The head's clock may be ahead of ours.
	return min(max(now.Sub(status.RayJobInfo.EndTime.Time).Abs()/8, firstEndingPoll), lastEndingPoll)
}

// explainDelay says why a Job has not submitted yet. It returns nil if it finds that the submitter has ended.
func (r *reconciler) explainDelay(ctx context.Context, s *submitter, now time.Time) *diagnose.Finding {
	pod, err := children.NewestJobPod(ctx, r.Client, s.job)
	if err != nil {
		return new(diagnose.Refusal("cannot read the submitter's Pods", err))
	}
	if pod != nil {
		s.noteStuckPod(pod, now)
	}
	delay := diagnose.Finding{Reason: rayv1.ReasonAwaitingSubmission}
	switch {
	case s.ended:
		return nil
	case pod == nil:
		delay.Message = "its Job has no Pod"
		delay.Fix = fmt.Sprintf("A quota or a policy may refuse it: kubectl -n %s describe job %s", s.job.Namespace, s.job.Name)
	case diagnose.PodReady(pod):
		delay.Message = fmt.Sprintf("Pod %s runs, and has not submitted the job yet", pod.Name)
		delay.Fix = fmt.Sprintf("If that lasts: kubectl -n %s logs %s", pod.Namespace, pod.Name)
	default:
		delay = diagnose.Pod(pod)
	}
	if delay.Reason == rayv1.ReasonStarting {
		cause, _ := r.Inquirer.Explain(ctx, pod, &children.Inquiry{}, now)
		delay = ptr.Deref(cause, delay)
	}
	return new(delay.About("submitter"))
}
