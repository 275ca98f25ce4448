package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/task/wait"
)

// Restart asks for all of a cluster's Pods to be replaced, once no job or driver runs or, with now, at once.
func Restart(ctx context.Context, c client.Client, cluster *rayv1.RayCluster, now bool, at time.Time) error {
	if service := servedBy(cluster); service != "" && !now {
		return fmt.Errorf("raycluster/%s belongs to rayservice/%s, whose requests would fail during a restart. "+
			"Edit a template of the service to move it to a new cluster, or pass --now", cluster.Name, service)
	}
	if rayspec.ForbidsAnotherHead(cluster.Annotations) {
		return fmt.Errorf("raycluster/%s has the annotation %s, which forbids another head: remove it first",
			cluster.Name, rayv1.AnnotationKeepHeadLost)
	}
	request := at.UTC().Format(time.RFC3339Nano)
	if now {
		request += rayv1.RestartNow
	}
	return annotate(ctx, c, cluster, rayv1.AnnotationRestart, &request)
}

// Rollout returns a Look that is done once the cluster is ready, and all its Pods are up to date.
func Rollout(reader client.Reader, key client.ObjectKey) wait.Look {
	return func(ctx context.Context) (bool, string, error) {
		var cluster rayv1.RayCluster
		if err := reader.Get(ctx, key, &cluster); err != nil {
			return false, "", err
		}
		// A request for a restart is no new generation, so only the head shows whether the status is about it.
		var head corev1.Pod
		if name := cluster.Status.Head.PodName; name != "" && cluster.Annotations[rayv1.AnnotationRestart] != "" {
			if err := reader.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: name}, &head); client.IgnoreNotFound(err) != nil {
				return false, "", err
			}
		}
		return rolledOut(&cluster, rayspec.AwaitsRestart(&cluster, &head))
	}
}

// rolledOut answers as a Look does.
func rolledOut(c *rayv1.RayCluster, restartPending bool) (done bool, reason string, err error) {
	conditions := c.Status.Conditions
	upToDate, cause := meta.FindStatusCondition(conditions, rayv1.ConditionUpToDate), wait.Cause(c)
	outdated := upToDate != nil && upToDate.Status != metav1.ConditionTrue
	suspended := cause != nil && cause.Reason == rayv1.ReasonSuspended && rayspec.Suspended(c)
	switch {
	case c.DeletionTimestamp != nil:
		return false, "", wait.Final(errors.New("the cluster is being deleted"))
	case cause != nil && cause.Reason == rayv1.ReasonNoStatus:
		return false, cause.Message, nil
	case c.Status.ObservedGeneration != c.Generation:
		return false, "the operator has yet to see the last edit", nil
	case meta.IsStatusConditionTrue(conditions, rayv1.ConditionStalled), suspended:
		return false, "", wait.Final(errors.New(cause.Message))
	case outdated && upToDate.Status == metav1.ConditionUnknown:
		return false, "", wait.Final(errors.New(upToDate.Message))
	case outdated && upToDate.Reason == rayv1.ReasonOutdated && !rayspec.Rolling(c.Annotations) && !restartPending:
		return false, "", wait.Final(fmt.Errorf("%s, and no rollout replaces them. %s", upToDate.Message, diagnose.FixOutdated))
	case cause != nil:
		return false, cause.Reason + ": " + cause.Message, nil
	case outdated || restartPending:
		return false, "the operator has yet to begin", nil
	case upToDate == nil:
		return false, "", wait.Final(errors.New("the cluster's operator does not say which Pods are outdated: run `raykeeper doctor`"))
	}
	return true, "", nil
}
