package rediscleanup

import (
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// The reasons of the event that ends a clean-up. The last is KubeRay's.
const (
	keysRemoved  = "RedisKeysRemoved"
	keysLeft     = "RedisKeysLeft"
	keysTimedOut = "ForceDeletedStuckCluster"
)

// progress is how far the removal of a cluster's keys has come.
type progress struct {
	// end is the reason of the closing event. It is empty while deletion has to wait.
	end string
	// why is the cause of waiting, or of leaving the keys.
	why diagnose.Finding
}

func leaveKeys(format string, args ...any) progress {
	return progress{end: keysLeft, why: diagnose.Finding{Message: fmt.Sprintf(format, args...)}}
}

func await(format string, args ...any) progress {
	return progress{why: diagnose.Finding{Reason: rayv1.ReasonTerminating, Message: fmt.Sprintf(format, args...)}}
}

// reasonToLeaveKeys says why removing the keys is unwanted, impossible or harmful, or returns "".
// sharer names another cluster that has the same keys.
func reasonToLeaveKeys(seen pods.Observed, unreadable field.ErrorList, sharer string) string {
	faults := slices.Concat(unreadable, validate.FaultTolerance(seen.RayCluster))
	foreignHeadRuns := seen.ForeignHead != nil && !raypod.Terminating(seen.ForeignHead)
	switch {
	case seen.Options.NoRedisCleanup:
		return "the operator runs with ENABLE_GCS_FT_REDIS_CLEANUP=false"
	case slices.Contains(seen.Finalizers, metav1.FinalizerOrphanDependents), foreignHeadRuns:
		return "the cluster's Pods outlive it, and may still use them"
	case len(faults) > 0:
		return "the spec is invalid: " + diagnose.Invalid(faults).Message
	case len(seen.Spec.HeadGroupSpec.Template.Spec.Containers) == 0:
		return "the spec is invalid: the head has no container in which to remove them"
	case !rayspec.UsesRedis(seen.RayCluster):
		return "the spec no longer says how to reach Redis"
	case sharer != "":
		return "RayCluster " + sharer + " uses the same storage namespace"
	}
	return ""
}

// withDeadline ends a wait whose time has run out, or else adds the deadline to its message.
func (p progress) withDeadline(deadline time.Time, timeout time.Duration, now time.Time) progress {
	switch {
	case p.end != "":
	case now.Before(deadline):
		p.why.Message = fmt.Sprintf("deletion waits until %s at the latest (annotation %s) for the cluster's keys to leave Redis: %s",
			diagnose.Time(deadline), rayv1.AnnotationDeletionTimeout, p.why.Message)
	default:
		p.end, p.why.Message = keysTimedOut, fmt.Sprintf("gave up after %s: %s", timeout, p.why.Message)
	}
	return p
}

// judgeJob reads the outcome of a Job that is not Complete. pod is nil if it has none, or if listing failed with err.
func judgeJob(job *batchv1.Job, pod *corev1.Pod, err error) (p progress) {
	switch failed := children.JobEnd(job); {
	case failed != nil && pod == nil:
		return leaveKeys("Job %s failed: %s", job.Name, diagnose.Quote(failed.Reason+": "+failed.Message))
	case err != nil:
		return progress{why: diagnose.Refusal("cannot read the Pod of Job "+job.Name, err)}
	case pod == nil:
		p = await("Job %s has no Pod", job.Name)
		p.why.Fix = fmt.Sprintf("If that lasts, a quota or a policy may refuse it: kubectl -n %s describe job %s", job.Namespace, job.Name)
	case failed == nil && (pod.Status.Phase == corev1.PodSucceeded || diagnose.Succeeded(pod)):
		return progress{end: keysRemoved}
	case failed != nil, diagnose.PodDead(pod): // A mesh's proxy keeps the Job itself from ending.
		return leaveKeys("Job %s failed: %s", job.Name, diagnose.Pod(pod).Message)
	case diagnose.PodReady(pod):
		p = await("Job %s is running", job.Name)
		p.why.Fix = fmt.Sprintf("If that lasts, Redis may be unreachable: kubectl -n %s logs %s", job.Namespace, pod.Name)
	default:
		p.why = diagnose.Pod(pod).About("Job " + job.Name)
		if !p.why.Fault() {
			p.why.Reason = rayv1.ReasonTerminating
		}
	}
	return p
}

// describeKeys gives the pattern under which Ray stores a cluster's state. It reads no Secret, and
// drops credentials from the address.
func describeKeys(c *rayv1.RayCluster) string {
	keys := desired.KeysOf(c)
	namespace, server := keys.Namespace.Value, "Redis"
	if keys.Namespace.ValueFrom != nil {
		namespace = "<the head's " + desired.EnvStorageNamespace + ">"
	}
	if address := keys.Address.Value; address != "" {
		server += " at " + diagnose.Clip(address[strings.LastIndexByte(address, '@')+1:], 200)
	}
	return fmt.Sprintf("the keys RAY%s@* in %s", diagnose.Clip(namespace, 200), server)
}
