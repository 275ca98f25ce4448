package raycluster

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/disruption"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/revision"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/rollout"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// changes is what a pass knows and plans about replacing Pods while work runs.
type changes struct {
	rollout.Observed
	plan rollout.Plan
	// present is the cluster with the spec that is stored, which the pass's own copy may not have.
	present feature.Cluster
	// nodesUnreadable is why cordons cannot be seen, or nil.
	nodesUnreadable *diagnose.Finding
}

// compare finds the outdated Pods. While an outdated head waits to be replaced, it gives the pass's copy of the cluster
// the workers of the spec that this head runs, so that new ones can join it. It makes no request.
func compare(seen *observed, history revision.History) {
	seen.changes.present = seen.Cluster
	seen.changes.Observed = rollout.Observe(seen.Observed, history)
	running := seen.changes.Running
	if running == nil || !seen.changes.HeadDue() || seen.KeepsHeadLost() || raypod.Terminating(seen.Pods.Head()) {
		return
	}
	seen.changes.present.RayCluster = new(*seen.RayCluster)
	seen.Spec = *desired.WithWorkersOf(&seen.Spec, running.Spec)
	seen.Options.SpecHash = running.Hash
	seen.changes.Cluster = seen.Cluster
}

// observeChanges adds what rollouts, protection and idleness go by, and plans the moves of Pods. It reads only the
// cache and the watcher's last answer, and of those only what the cluster's annotations call for.
func (c *controller) observeChanges(ctx context.Context, pass *feature.Pass, s *state, seen *observed) (err error) {
	if seen.Refusal != nil {
		c.activity.Stop(client.ObjectKeyFromObject(seen))
		return nil
	}
	history, err := s.revisions.Read(ctx, pass, seen.Options.SpecHash)
	if err != nil {
		return err
	}
	compare(seen, history)
	changes := &seen.changes
	protected := rayspec.Protected(seen.Annotations)
	if protected {
		changes.Cordoned, changes.nodesUnreadable, err = c.nodes.Cordoned(ctx)
		if err != nil {
			return fmt.Errorf("watching Nodes: %w", err)
		}
	}
	jobsMatter := protected || changes.HeadDue() || rayspec.IdleTimeout(seen.RayCluster) > 0 || rayspec.Asleep(seen.RayCluster)
	if jobsMatter && !slices.Contains(c.Off, rbac.Jobs) {
		changes.RayJobs, err = activity.ReadRayJobs(ctx, pass)
		if err != nil {
			return err
		}
	}
	question := rollout.Question(changes.Observed).And(disruption.Question(seen.RayCluster)).And(s.idle.Question(seen.Cluster))
	changes.Answer = c.activity.Ask(seen.Cluster, question, changes.Order())
	changes.plan = rollout.MakePlan(changes.Observed)
	seen.Moves = changes.plan.Moves
	return nil
}

// applyChanges comes before any Pod is created or deleted.
func (s *state) applyChanges(ctx context.Context, pass *feature.Pass, changes changes) []feature.Result {
	unjudged, holdsPods := s.revisions.Keep(ctx, pass, changes.present, changes.Comparison)
	rollout.Apply(ctx, pass, changes.Observed, changes.plan)
	show := func(_ *rayv1.RayClusterStatus, conditions diagnose.Conditions) {
		rollout.Show(conditions, changes.Observed, changes.plan, unjudged)
	}
	return []feature.Result{
		{Status: show, HoldsPods: holdsPods},
		disruption.Reconcile(ctx, pass, changes.Observed, changes.nodesUnreadable),
		s.idle.Reconcile(ctx, pass, changes.Cluster, changes.Seen),
	}
}
