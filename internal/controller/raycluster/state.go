package raycluster

import (
	"context"
	"slices"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/autoscaler"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/autoscaling"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/idle"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/rediscleanup"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/revision"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

// state is what the controller keeps about one cluster between passes. Losing it is safe.
type state struct {
	pods      pods.Keeper
	features  []feature.Feature
	cleanup   rediscleanup.Cleanup
	revisions revision.Store
	idle      idle.Timer

	// Hashing and judging a large spec is costly, so each result is kept with the version that it is for.
	hash             string
	hashedGeneration int64
	verdict          reconcile.Verdict
	judgedVersion    string
	// reported is when the status was last written, or the cluster first seen.
	reported time.Time
}

func (c *controller) newState() *state {
	return &state{
		pods: pods.Keeper{Tracker: &c.tracker, Inquirer: c.Inquirer}, features: c.newFeatures(),
		revisions: revision.Store{Off: slices.Contains(c.Off, rbac.Revisions)}, reported: time.Now(),
	}
}

// observed is the input of a pass.
type observed struct {
	pods.Observed
	verdict reconcile.Verdict
	// changes is empty while the spec is refused.
	changes changes
	// nextAutoscaler is the mode that the cluster asks for while its head runs the other one.
	nextAutoscaler string
	// staysSuspended means that only the takeover from KubeRay keeps the cluster suspended.
	staysSuspended bool
}

// observe makes no request. It edits the pass's copy of the cluster where that must follow what runs.
func (s *state) observe(object *apiclient.RayCluster, options desired.Options, now time.Time) (seen observed) {
	cluster := &object.RayCluster
	if rayspec.Autoscaled(&cluster.Spec) {
		seen.nextAutoscaler = autoscaling.FollowHead(cluster, s.pods.Tracker.Head(cluster))
	}
	if version := cluster.ResourceVersion + rayspec.AutoscalerMode(cluster); s.hash == "" || s.judgedVersion != version {
		s.judgedVersion, s.verdict = version, reconcile.Judge(object, options)
	}
	if s.hash == "" || s.hashedGeneration != cluster.Generation {
		s.hashedGeneration, s.hash = cluster.Generation, desired.SpecHash(&cluster.Spec)
	}
	options.SpecHash = s.hash
	c := feature.Cluster{RayCluster: cluster, Options: options, Inherited: takeover.Of(cluster, kind) != nil, Now: now}
	// KubeRay resumes a cluster only on an explicit false.
	seen.staysSuspended = c.Inherited && c.Spec.Suspend == nil && (c.Holds(rayv1.ConditionSuspended) || c.Holds(rayv1.ConditionSuspending))
	if seen.staysSuspended {
		cluster.Spec.Suspend = new(true)
	}
	seen.Observed, seen.verdict = s.pods.Observe(c, s.verdict.Refusal), s.verdict
	return seen
}

// outcome is what a pass did and found.
type outcome struct {
	pods.Outcome
	phase    pods.Phase
	features []feature.Result
	// deferred lists what the features left undone because KubeRay would have.
	deferred []string
	// blocked holds what refused the steps of the pass.
	blocked []diagnose.Finding
	// cause is why the cluster is not ready, or nil.
	cause      *diagnose.Finding
	autoscaler *autoscaler.Health
}

// apply returns no error: a failed step becomes a finding, and is tried again with back-off.
// A refused spec leaves every child as it is.
func (s *state) apply(ctx context.Context, pass *feature.Pass, seen observed, plan pods.Plan) outcome {
	done := outcome{phase: plan.Phase}
	if seen.Refusal == nil {
		done.features = s.applyChanges(ctx, pass, seen.changes)
		for _, f := range s.features {
			done.features = append(done.features, f.Reconcile(ctx, pass, seen.Cluster))
		}
	}
	hold := slices.ContainsFunc(done.features, func(r feature.Result) bool { return r.HoldsPods })
	done.Outcome = s.pods.Apply(ctx, pass, seen.Observed, plan, hold)
	done.deferred, done.blocked = pass.Deferred, pass.Blocked
	return done
}
