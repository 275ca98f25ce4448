package raycluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/validate"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

const causeDeleted cause = "the cluster is being deleted"

// The reasons of the event that ends a clean-up. The last is KubeRay's.
const (
	keysRemoved  = "RedisKeysRemoved"
	keysLeft     = "RedisKeysLeft"
	keysTimedOut = "ForceDeletedStuckCluster"
)

// cleanup is how far the removal of a cluster's keys has come.
type cleanup struct {
	// end is the reason of the closing event. It is empty while deletion has to wait.
	end string
	// why is the cause of waiting, or of leaving the keys.
	why diagnose.Finding
}

func leaveKeys(format string, args ...any) cleanup {
	return cleanup{end: keysLeft, why: diagnose.Finding{Message: fmt.Sprintf(format, args...)}}
}

func awaitCleanup(format string, args ...any) cleanup {
	return cleanup{why: diagnose.Finding{Reason: rayv1.ReasonTerminating, Message: fmt.Sprintf(format, args...)}}
}

func awaitsCleanup(c *apiclient.RayCluster) bool {
	return slices.Contains(c.Finalizers, rayv1.FinalizerRedisCleanup)
}

// done reports whether a cluster is being deleted, with nothing left for the operator to do.
func done(c *apiclient.RayCluster) bool { return c.DeletionTimestamp != nil && !awaitsCleanup(c) }

// finalize is the pass over a cluster that is being deleted. The time limit counts from the
// deletion itself, so no restart of the operator extends it.
func (p *pass) finalize(ctx context.Context, seen observed) error {
	p.keepAbandoned(ctx, seen.abandoned)
	timeout, _ := rayspec.DeletionTimeout(p.cluster.Annotations)
	deadline := p.cluster.DeletionTimestamp.Add(timeout)
	state := p.cleanUp(ctx, seen, !p.now.Before(deadline))
	if state.end == "" && !p.now.Before(deadline) {
		state.end, state.why.Message = keysTimedOut, fmt.Sprintf("gave up after %s: %s", timeout, state.why.Message)
	}
	if state.end != "" {
		p.blocked = nil
		p.letGo(ctx, state)
		if len(p.blocked) == 0 {
			return nil
		}
		return p.reportCleanup(ctx, p.blocked[0])
	}
	p.wakeAt(deadline)
	state.why.Message = fmt.Sprintf("deletion waits until %s at the latest (annotation %s) for the cluster's keys to leave Redis: %s",
		deadline.UTC().Format(time.RFC3339), rayv1.AnnotationDeletionTimeout, state.why.Message)
	return p.reportCleanup(ctx, state.why)
}

// cleanUp takes the next step. A GCS that still runs would write its keys again, so the Pods go first.
func (p *pass) cleanUp(ctx context.Context, seen observed, late bool) cleanup {
	if state, leave := p.mustLeaveKeys(ctx, seen); leave {
		return state
	}
	var removals []removal
	for _, pods := range seen.groups {
		for _, pod := range pods {
			if pod.DeletionTimestamp == nil {
				removals = append(removals, removal{pod: pod, why: causeDeleted})
			}
		}
	}
	p.removePods(ctx, removals)
	switch heads := seen.heads(); {
	case len(heads) > 0 && len(p.blocked) > 0:
		return cleanup{why: p.blocked[0]}
	case len(heads) > 0:
		p.wakeAt(p.now.Add(watchPatience))
		if err := p.auditUnseen(ctx); err != nil {
			return cleanup{why: diagnose.Refusal("cannot tell whether the head has gone", err)}
		}
		if diagnose.Overdue(heads[0], p.now) {
			return cleanup{why: diagnose.Lingering(heads[0])}
		}
		return awaitCleanup("head Pod %s has not gone yet", heads[0].Name)
	case slices.Contains(p.cluster.Finalizers, metav1.FinalizerDeleteDependents):
		// Until then the garbage collector would delete the Job too.
		return awaitCleanup("the deletion is in the foreground, and the cluster's other objects have not gone yet")
	}
	return p.followCleanupJob(ctx, late)
}

// mustLeaveKeys finds the cases in which removing the keys is unwanted, impossible or harmful.
func (p *pass) mustLeaveKeys(ctx context.Context, seen observed) (state cleanup, leave bool) {
	errs := slices.Concat(p.object.Unreadable, validate.FaultTolerance(p.cluster))
	switch stranger := seen.strangerHead; {
	case p.options.NoRedisCleanup:
		return leaveKeys("the operator runs with ENABLE_GCS_FT_REDIS_CLEANUP=false"), true
	case slices.Contains(p.cluster.Finalizers, metav1.FinalizerOrphanDependents), stranger != nil && stranger.DeletionTimestamp == nil:
		return leaveKeys("the cluster's Pods outlive it, and may still use them"), true
	case len(errs) > 0:
		return leaveKeys("the spec is invalid: %s", diagnose.Invalid(errs).Message), true
	case len(p.cluster.Spec.HeadGroupSpec.Template.Spec.Containers) == 0:
		return leaveKeys("the spec is invalid: the head has no container in which to remove them"), true
	case !rayspec.UsesRedis(p.cluster):
		return leaveKeys("the spec no longer says how to reach Redis"), true
	}
	// The cache that gave this cluster does not fail to list.
	if other, _ := p.sharerOfKeys(ctx, p.client); other != "" {
		return leaveKeys("RayCluster %s uses the same storage namespace", other), true
	}
	return cleanup{}, false
}

// sharerOfKeys names a living cluster beside this one with the same keys, as the old and the new
// cluster of a RayService have when it fixes their storage namespace.
func (p *pass) sharerOfKeys(ctx context.Context, from client.Reader) (name string, err error) {
	keys := desired.KeysOf(p.cluster)
	var clusters apiclient.List[apiclient.RayCluster, *apiclient.RayCluster]
	err = from.List(ctx, &clusters, client.InNamespace(p.cluster.Namespace), client.UnsafeDisableDeepCopy)
	for i := range clusters.Items {
		other := &clusters.Items[i].RayCluster
		if other.DeletionTimestamp == nil && rayspec.UsesRedis(other) && equality.Semantic.DeepEqual(desired.KeysOf(other), keys) {
			return other.Name, nil
		}
	}
	return "", err
}

// letGo removes the finalizer, and then says what became of the keys.
func (p *pass) letGo(ctx context.Context, state cleanup) {
	p.try(ctx, "finalizer", "", func() *diagnose.Finding {
		err := p.setFinalizers(ctx, slices.DeleteFunc(slices.Clone(p.cluster.Finalizers), func(f string) bool { return f == rayv1.FinalizerRedisCleanup }))
		switch keys := describeKeys(desired.KeysOf(p.cluster)); {
		case apiclient.Overtaken(err):
		case err != nil:
			return diagnose.Refused("cannot remove the finalizer "+rayv1.FinalizerRedisCleanup, err)
		case state.end == keysRemoved:
			p.event(ctx, corev1.EventTypeNormal, state.end, "removed %s", keys)
		default:
			p.event(ctx, corev1.EventTypeWarning, state.end, "left %s: %s. Delete them once no cluster needs them.", keys, state.why.Message)
		}
		return nil
	})
}

// describeKeys gives the pattern under which Ray stores a cluster's state. It reads no Secret, and
// drops credentials from the address.
func describeKeys(keys desired.RedisKeys) string {
	namespace, server := keys.Namespace.Value, "Redis"
	if keys.Namespace.ValueFrom != nil {
		namespace = "<the head's " + desired.EnvStorageNamespace + ">"
	}
	if address := keys.Address.Value; address != "" {
		server += " at " + diagnose.Clip(address[strings.LastIndexByte(address, '@')+1:], 200)
	}
	return fmt.Sprintf("the keys RAY%s@* in %s", diagnose.Clip(namespace, 200), server)
}

func (p *pass) reportCleanup(ctx context.Context, why diagnose.Finding) error {
	redact.Of(p.object).Fields(&why) // It is compared with what is stored.
	seen, status := p.observe(), p.cluster.Status.DeepCopy()
	pods := count(seen)
	status.ObservedGeneration, status.Reason = p.cluster.Generation, diagnose.Clip(why.String(), diagnose.MaxMessage)
	status.AvailableWorkerReplicas, status.ReadyWorkerReplicas = pods.runningWorkers, pods.readyWorkers
	setAddresses(status, seen.head(), nil)
	conditions := diagnose.Conditions{List: &status.Conditions, Generation: p.cluster.Generation, Now: p.now}
	conditions.NotReady(why)
	setHeadCondition(conditions, seen.head())
	// A CRD that prunes a field of ours would show a difference there for ever.
	if status.Reason == p.cluster.Status.Reason && status.ReadyWorkerReplicas == p.cluster.Status.ReadyWorkerReplicas {
		return nil
	}
	status.LastUpdateTime = &metav1.Time{Time: p.now}
	if err := p.client.PatchStatus(ctx, p.object, status); err != nil && !apiclient.Overtaken(err) {
		return fmt.Errorf("storing the status: %w", err)
	}
	return nil
}
