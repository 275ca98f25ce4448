// Package rediscleanup removes the keys of a deleted cluster from Redis, and then its finalizer.
package rediscleanup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/storage"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// jobPoll is how often a clean-up that waits looks at the Job's Pod, which no watch shows.
const jobPoll = 3 * time.Second

// Reasons for which the Job is not started yet.
var (
	errHeadRuns  = errors.New("a head Pod has not gone yet")
	errKeysInUse = errors.New("another RayCluster uses the same storage namespace")
	errTooLate   = errors.New("the time ran out before it could be started")
)

// Cleanup is the clean-up of one cluster.
type Cleanup struct {
	// lastRefusal is why the Job could not be created. It is the cause to give when the time runs out.
	lastRefusal *diagnose.Finding
}

// Advance takes the next step, and returns why deletion waits, or nil once it does not. The time
// limit counts from the deletion itself, so no restart of the operator extends it.
func (c *Cleanup) Advance(ctx context.Context, pass *feature.Pass, keeper *pods.Keeper, seen pods.Observed) *diagnose.Finding {
	keeper.Abandon(ctx, pass, seen)
	timeout, _ := rayspec.DeletionTimeout(seen.Annotations)
	deadline := seen.DeletionTimestamp.Add(timeout)
	state, podsGone := clearPods(ctx, pass, keeper, seen)
	if podsGone {
		state = c.followJob(ctx, pass, seen, !pass.Now.Before(deadline))
	}
	state = state.withDeadline(deadline, timeout, pass.Now)
	if state.end != "" {
		return removeFinalizer(ctx, pass, state)
	}
	pass.WakeAt(deadline)
	return &state.why
}

// clearPods comes first, since a GCS that still runs would write its keys again.
func clearPods(ctx context.Context, pass *feature.Pass, keeper *pods.Keeper, seen pods.Observed) (_ progress, gone bool) {
	sharer, _ := findSharer(ctx, pass.Client, seen.RayCluster) // The cache that gave this cluster does not fail to list.
	if why := reasonToLeaveKeys(seen, pass.Object.Unreadable, sharer); why != "" {
		return leaveKeys("%s", why), false
	}
	refusal := keeper.Clear(ctx, pass, seen)
	switch heads := seen.Pods.Heads(); {
	case len(heads) > 0 && refusal != nil:
		return progress{why: *refusal}, false
	case len(heads) > 0:
		pass.WakeAt(pass.Now.Add(pods.WatchPatience))
		if err := keeper.CheckUnseen(ctx, pass); err != nil {
			return progress{why: diagnose.Refusal("cannot tell whether the head has gone", err)}, false
		}
		if diagnose.Overdue(heads[0], pass.Now) {
			return progress{why: diagnose.Lingering(heads[0])}, false
		}
		return await("head Pod %s has not gone yet", heads[0].Name), false
	case slices.Contains(seen.Finalizers, metav1.FinalizerDeleteDependents):
		// Until then the garbage collector would delete the Job too.
		return await("the deletion is in the foreground, and the cluster's other objects have not gone yet"), false
	}
	return progress{}, true
}

// findSharer names another living cluster with the same keys, as the old and the new cluster of a
// RayService have when it fixes their storage namespace.
func findSharer(ctx context.Context, from client.Reader, c *rayv1.RayCluster) (name string, err error) {
	keys := desired.KeysOf(c)
	var clusters apiclient.RayClusterList
	err = from.List(ctx, &clusters, client.InNamespace(c.Namespace), client.UnsafeDisableDeepCopy)
	for i := range clusters.Items {
		other := &clusters.Items[i].RayCluster
		if other.DeletionTimestamp == nil && rayspec.UsesRedis(other) && equality.Semantic.DeepEqual(desired.KeysOf(other), keys) {
			return other.Name, nil
		}
	}
	return "", err
}

// followJob starts the Job, unless it is late or the Job exists, and reads its outcome.
func (c *Cleanup) followJob(ctx context.Context, pass *feature.Pass, seen pods.Observed, late bool) (state progress) {
	name := desired.CleanupJobName(seen.RayCluster)
	refusal := pass.Request(ctx, "cannot create Job "+name, "FailedToCreateRedisCleanupJob", func() error {
		job, err := findOrStartJob(ctx, pass, seen, late)
		switch {
		case err == nil:
			state = readJob(ctx, pass, job)
		case errors.Is(err, errTooLate) && c.lastRefusal != nil:
			state = progress{why: *c.lastRefusal}
		case errors.Is(err, errHeadRuns), errors.Is(err, errKeysInUse), errors.Is(err, errTooLate):
			state = await("Job %s has not run: %v", name, err)
		case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
			state = leaveKeys("the namespace is being deleted, so no Job can run there")
		default:
			return err
		}
		pass.WakeAt(pass.Now.Add(jobPoll))
		return nil
	})
	if refusal != nil {
		c.lastRefusal = refusal
		return progress{why: *refusal}
	}
	return state
}

// findOrStartJob returns the cluster's Job, whichever operator made it.
func findOrStartJob(ctx context.Context, pass *feature.Pass, seen pods.Observed, late bool) (*batchv1.Job, error) {
	job := &batchv1.Job{}
	err := pass.Client.Live.Get(ctx, children.Key(seen, desired.CleanupJobName(seen.RayCluster)), job)
	switch {
	case err == nil && !metav1.IsControlledBy(job, seen):
		return nil, children.Clash(job)
	case !apierrors.IsNotFound(err):
		return job, err
	case late:
		return nil, errTooLate
	}
	if found, err := pods.HeadExists(ctx, pass, seen); err != nil || found {
		return nil, cmp.Or(err, errHeadRuns)
	}
	if desired.MayShareStorage(seen.RayCluster) {
		if other, err := findSharer(ctx, pass.Client.Live, seen.RayCluster); err != nil || other != "" {
			return nil, cmp.Or(err, errKeysInUse)
		}
	}
	if secret := desired.RedisSecret(seen.RayCluster, seen.Options); secret != nil {
		if err := storage.EnsurePassword(ctx, pass, secret); err != nil {
			return nil, fmt.Errorf("keeping its Secret %s: %w", secret.Name, err)
		}
	}
	job = desired.CleanupJob(seen.RayCluster, seen.Options)
	err = pass.Client.Create(ctx, job)
	if err == nil {
		pass.Note(ctx, "CreatedRedisCleanupJob", "created Job %s to remove %s", job.Name, describeKeys(seen.RayCluster))
	}
	return job, err
}

func readJob(ctx context.Context, pass *feature.Pass, job *batchv1.Job) progress {
	if end := children.JobEnd(job); end != nil && end.Type == batchv1.JobComplete {
		return progress{end: keysRemoved}
	}
	pod, err := children.NewestJobPod(ctx, pass.Client, job)
	return judgeJob(job, pod, err)
}

// removeFinalizer then says in an event what became of the keys.
func removeFinalizer(ctx context.Context, pass *feature.Pass, state progress) *diagnose.Finding {
	return pass.Request(ctx, "cannot remove the finalizer "+rayv1.FinalizerRedisCleanup, "", func() error {
		if removed, err := children.RemoveFinalizer(ctx, pass.Client, pass.Object, rayv1.FinalizerRedisCleanup); !removed {
			return err
		}
		if keys := describeKeys(&pass.Object.RayCluster); state.end == keysRemoved {
			pass.Note(ctx, state.end, "removed %s", keys)
		} else {
			pass.Warn(ctx, state.end, "left %s: %s. Delete them once no cluster needs them.", keys, state.why.Message)
		}
		return nil
	})
}
