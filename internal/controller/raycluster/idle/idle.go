package idle

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Timer looks after the idleness of one cluster.
type Timer struct{ warned warning }

// Question returns what the next Reconcile needs to know from Ray.
func (t *Timer) Question(c feature.Cluster) activity.Question { return question(c, t.warned) }

// Reconcile warns, suspends, deletes or wakes.
func (t *Timer) Reconcile(ctx context.Context, pass *feature.Pass, c feature.Cluster, work activity.Seen) feature.Result {
	p := makePlan(observed{Cluster: c, Seen: work, warned: t.warned})
	pass.WakeAt(p.due)
	switch {
	case p.wake:
		write(ctx, pass, "cannot wake the cluster", "Woken", "woke the cluster for RayJob "+work.RayJobs[0].Name, func() error {
			return pass.Client.SetAnnotation(ctx, pass.Object, rayv1.AnnotationSuspended, "")
		})
	case p.warn != nil:
		t.warned = *p.warn
		pass.Warn(ctx, "IdleTimeoutNear", "the cluster has had no work since %s, and is %s at %s. To keep it, give it work, or raise %s.",
			p.warn.idleSince.UTC().Format(time.RFC3339), fate(c.RayCluster), p.warn.actAt.UTC().Format(time.RFC3339), rayv1.AnnotationIdleTimeout)
	case p.act && deletes(c.RayCluster):
		write(ctx, pass, "cannot delete the idle cluster", "IdleDeleted", "deleted the cluster after "+t.warned.timeout.String()+" without work",
			func() error {
				// Whoever has just raised the timeout keeps the cluster.
				return pass.Client.Delete(ctx, pass.Object, client.Preconditions{UID: &c.UID, ResourceVersion: &c.ResourceVersion})
			})
	case p.act:
		write(ctx, pass, "cannot suspend the idle cluster", "IdleSuspended", "suspended the cluster after "+t.warned.timeout.String()+" without work",
			func() error {
				return pass.Client.SetAnnotation(ctx, pass.Object, rayv1.AnnotationSuspended, rayv1.SuspendedIdle)
			})
	}
	return feature.Result{Status: p.show}
}

// write announces a write that succeeds. One that an edit overtakes is left to the next pass.
func write(ctx context.Context, pass *feature.Pass, failure, event, note string, do func() error) {
	pass.Request(ctx, failure, "", func() error {
		err := do()
		if err == nil {
			pass.Note(ctx, event, "%s", note)
		}
		return apiclient.IgnoreOvertaken(err)
	})
}

func (p plan) show(_ *rayv1.RayClusterStatus, conditions diagnose.Conditions) {
	if p.condition == nil {
		conditions.Show(rayv1.ConditionIdle, false, nil)
		return
	}
	conditions.SetStatus(rayv1.ConditionIdle, p.condition.Status, p.condition.Reason, p.condition.Message)
	meta.FindStatusCondition(*conditions.List, rayv1.ConditionIdle).LastTransitionTime = p.condition.LastTransitionTime
}
