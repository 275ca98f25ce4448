package raycluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// cleanupLook is how often a clean-up that waits looks at the Job's Pod, which no watch shows.
const cleanupLook = 3 * time.Second

var (
	errHeadRuns  = errors.New("a head Pod has not gone yet")
	errKeysInUse = errors.New("another RayCluster uses the same storage namespace")
	errTooLate   = errors.New("the time ran out before it could be started")
)

// followCleanupJob starts the Job, unless it is late or the Job exists, and reads its outcome.
func (p *pass) followCleanupJob(ctx context.Context, late bool) (state cleanup) {
	name := desired.CleanupJobName(p.cluster)
	finding, news := p.memory.retries.Try("cleanup", p.now, func() *diagnose.Finding {
		job, err := p.cleanupJob(ctx, late)
		switch {
		case err == nil:
			state = p.judgeCleanupJob(ctx, job)
		case errors.Is(err, errHeadRuns), errors.Is(err, errKeysInUse), errors.Is(err, errTooLate):
			state = awaitCleanup("Job %s has not run: %v", name, err)
			if earlier, refused := p.memory.notes[cleanupRefusal{}].(diagnose.Finding); refused && late {
				state.why = earlier
			}
		case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
			state = leaveKeys("the namespace is being deleted, so no Job can run there")
		default:
			return diagnose.Refused(fmt.Sprintf("cannot create Job %s", name), err)
		}
		p.wakeAt(p.now.Add(cleanupLook))
		return nil
	})
	if finding == nil {
		return state
	}
	p.memory.notes[cleanupRefusal{}] = *finding
	if news && ctx.Err() == nil {
		p.warn(ctx, "FailedToCreateRedisCleanupJob", *finding)
	}
	return cleanup{why: *finding}
}

// cleanupRefusal keys the last refusal of the Job, which is the cause to give when the time runs out.
type cleanupRefusal struct{}

// cleanupJob returns the cluster's Job, whichever operator made it.
func (p *pass) cleanupJob(ctx context.Context, late bool) (*batchv1.Job, error) {
	job, key := &batchv1.Job{}, client.ObjectKey{Namespace: p.cluster.Namespace, Name: desired.CleanupJobName(p.cluster)}
	err := p.client.Live.Get(ctx, key, job)
	switch {
	case err == nil && !metav1.IsControlledBy(job, p.cluster):
		return nil, &diagnose.Clash{Kind: "Job", Name: job.Name, Controller: metav1.GetControllerOf(job)}
	case !apierrors.IsNotFound(err):
		return job, err
	case late:
		return nil, errTooLate
	}
	if found, err := p.headExists(ctx); err != nil {
		return nil, err
	} else if found {
		return nil, errHeadRuns
	}
	if desired.MayShareStorage(p.cluster) {
		if other, err := p.sharerOfKeys(ctx, p.client.Live); err != nil || other != "" {
			return nil, cmp.Or(err, errKeysInUse)
		}
	}
	if secret := desired.RedisSecret(p.cluster, p.options); secret != nil {
		if err := p.ensurePasswords(ctx, secret); err != nil {
			return nil, fmt.Errorf("keeping its Secret %s: %w", secret.Name, err)
		}
	}
	job = desired.CleanupJob(p.cluster, p.options)
	err = p.client.Create(ctx, job)
	if err == nil {
		p.event(ctx, corev1.EventTypeNormal, "CreatedRedisCleanupJob", "created Job %s to remove %s", job.Name, describeKeys(desired.KeysOf(p.cluster)))
	}
	return job, err
}

func (p *pass) judgeCleanupJob(ctx context.Context, job *batchv1.Job) cleanup {
	var failed *batchv1.JobCondition
	for i, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			return cleanup{end: keysRemoved}
		case condition.Type == batchv1.JobFailed:
			failed = &job.Status.Conditions[i]
		}
	}
	var pods corev1.PodList
	err := p.client.Live.List(ctx, &pods, client.InNamespace(job.Namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)})
	var pod *corev1.Pod
	if len(pods.Items) > 0 {
		pod = &pods.Items[0]
	}
	switch {
	case failed != nil && pod == nil:
		return leaveKeys("Job %s failed: %s", job.Name, diagnose.Quote(failed.Reason+": "+failed.Message))
	case failed != nil:
		return leaveKeys("Job %s failed: %s", job.Name, diagnose.Pod(pod).Message)
	case err != nil:
		return cleanup{why: diagnose.Refusal("cannot read the Pod of Job "+job.Name, err)}
	case pod == nil:
		state := awaitCleanup("Job %s has no Pod", job.Name)
		state.why.Fix = fmt.Sprintf("If that lasts, a quota or a policy may refuse it: kubectl -n %s describe job %s", job.Namespace, job.Name)
		return state
	case pod.Status.Phase == corev1.PodSucceeded, diagnose.Succeeded(pod):
		return cleanup{end: keysRemoved}
	case diagnose.PodDead(pod): // A mesh's proxy keeps the Job from ending.
		return leaveKeys("Job %s failed: %s", job.Name, diagnose.Pod(pod).Message)
	case diagnose.PodReady(pod):
		state := awaitCleanup("Job %s is running", job.Name)
		state.why.Fix = fmt.Sprintf("If that lasts, Redis may be unreachable: kubectl -n %s logs %s", job.Namespace, pod.Name)
		return state
	}
	why := diagnose.Pod(pod)
	why.Message = "Job " + job.Name + ": " + why.Message
	if !why.Fault() {
		why.Reason = rayv1.ReasonTerminating
	}
	return cleanup{why: why}
}
