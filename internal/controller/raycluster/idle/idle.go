package idle

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Wake ends the suspension of a cluster that a RayJob needs. If it writes, the pass has to end: the job may have begun
// just before the cluster fell asleep, and a suspension that is stored as begun would take its head.
func Wake(ctx context.Context, pass *feature.Pass, jobs []activity.RayJob) (wrote bool, err error) {
	if !rayspec.Asleep(&pass.Object.RayCluster) || len(jobs) == 0 {
		return false, nil
	}
	err = pass.Client.SetAnnotation(ctx, pass.Object, rayv1.AnnotationSuspended, "")
	if apiclient.IgnoreOvertaken(err) != nil {
		return true, fmt.Errorf("waking the cluster: %w", err)
	}
	if err == nil {
		pass.Note(ctx, "Woken", "woke the cluster for RayJob %s", jobs[0].Name)
	}
	return true, nil
}

// Timer looks after the idleness of one cluster.
type Timer struct{ warned warning }

// Question returns what the next Reconcile needs to know from Ray.
func (t *Timer) Question(c feature.Cluster) activity.Question { return question(c, t.warned) }

// Reconcile warns, suspends or deletes.
func (t *Timer) Reconcile(ctx context.Context, pass *feature.Pass, c feature.Cluster, work activity.Seen) feature.Result {
	p := makePlan(observed{Cluster: c, Seen: work, warned: t.warned})
	pass.WakeAt(p.due)
	if p.warn != nil {
		t.warned = *p.warn
		pass.Warn(ctx, "IdleTimeoutNear", "the cluster has had no work since %s, and is %s at %s. To keep it, give it work, or raise %s.",
			diagnose.Time(p.warn.idleSince), fate(c.RayCluster), diagnose.Time(p.warn.actAt), rayv1.AnnotationIdleTimeout)
	}
	if p.act {
		pass.Request(ctx, "cannot act on the idle timeout", "", func() error {
			err := act(ctx, pass)
			if err == nil {
				pass.Note(ctx, "IdleTimeout", "%s the cluster after %s without work", fate(c.RayCluster), t.warned.timeout)
			}
			return apiclient.IgnoreOvertaken(err)
		})
	}
	return feature.Result{Status: p.show}
}

// act fails if the cluster has been edited meanwhile, so whoever has just raised the timeout keeps it.
func act(ctx context.Context, pass *feature.Pass) error {
	c := pass.Object
	if deletes(&c.RayCluster) {
		return pass.Client.Delete(ctx, c, client.Preconditions{UID: &c.UID, ResourceVersion: &c.ResourceVersion})
	}
	return pass.Client.SetAnnotation(ctx, c, rayv1.AnnotationSuspended, rayv1.SuspendedIdle)
}

func (p plan) show(_ *rayv1.RayClusterStatus, conditions diagnose.Conditions) {
	if p.condition == nil {
		conditions.Show(rayv1.ConditionIdle, false, nil)
		return
	}
	conditions.SetStatus(rayv1.ConditionIdle, p.condition.Status, p.condition.Reason, p.condition.Message)
	meta.FindStatusCondition(*conditions.List, rayv1.ConditionIdle).LastTransitionTime = p.condition.LastTransitionTime
}
