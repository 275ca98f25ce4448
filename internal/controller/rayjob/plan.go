package rayjob

import (
	"slices"
	"time"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// plan is what one pass does. Its actions come before its status is stored, so an action that needs
// a stored decision belongs to the next plan.
type plan struct {
	// status lacks the conditions that nextStatus derives.
	status *rayv1.RayJobStatus
	// cause is why the job has not ended. If it has no reason, the stored one stands.
	cause diagnose.Finding
	// deferred lists the steps that wait for an edit, because KubeRay ran the job.
	deferred []string
	// due is when to plan again, or the zero time.
	due time.Time

	podGroup podGroupPlan

	createCluster, adoptCluster, suspendWorkers, removeCluster bool
	keepService, removeService                                 bool

	launchSubmitter, removeSubmitter bool
	// dismissSubmitter tells it to end, which keeps its log. retireSubmitter drops its Job from the cache.
	dismissSubmitter, retireSubmitter bool
	// adoptSubmitter and removeOrphan are about a Job that a restore left without an owner.
	adoptSubmitter, removeOrphan bool

	// bind is a new record for rayv1.AnnotationAttempt.
	bind *attempt
	// unbind removes that record, which the next attempt on the same cluster would take for its own.
	unbind                      bool
	removeFinalizer, removeSelf bool
}

// planner builds one plan. It makes no request, reads no clock and does not change the observation.
type planner struct {
	observation
	plan
	settings Settings
	now      time.Time
}

func makePlan(seen observation, settings Settings, options desired.Options, now time.Time) plan {
	p := &planner{observation: seen, settings: settings, now: now}
	p.status = seen.job.Status.DeepCopy()
	p.deferred = slices.Clone(seen.verdict.Deferred)
	state := p.status.JobDeploymentStatus
	if state == "" {
		p.status.Arrival = seen.standing.arrival
	}
	if seen.cluster != nil && !rayspec.JobFinished(state) {
		p.status.RayClusterStatus = *seen.cluster.Status.DeepCopy()
	}
	switch {
	case seen.job.DeletionTimestamp != nil:
		p.deleting()
	case state == "" && seen.restored:
		p.restore()
	case seen.orphanCluster:
		p.adoptCluster = true
	case state == rayv1.JobDeploymentInitializing:
		p.initializing()
	case state == rayv1.JobDeploymentWaiting:
		p.waiting()
	case state == rayv1.JobDeploymentRunning:
		p.running()
	case state == rayv1.JobDeploymentSuspending, state == rayv1.JobDeploymentRetrying:
		p.tearDown()
	case rayspec.JobFinished(state):
		p.cleanUp()
	case state == rayv1.JobDeploymentValidationFailed && seen.settledByKubeRay() && !seen.stopWanted():
		p.keepRefused()
	default:
		p.begin()
	}
	p.planOrphanSubmitter()
	p.podGroup = p.planPodGroup(options)
	return p.plan
}

func (p *planner) enter(state rayv1.JobDeploymentStatus, reason, message string) {
	p.status.JobDeploymentStatus = state
	p.setCause(reason, message)
}

func (p *planner) setCause(reason, message string) {
	p.cause = diagnose.Finding{Reason: reason, Message: message}
}

func (p *planner) conditions() diagnose.Conditions {
	return diagnose.ConditionsOf(p.job, &p.status.Conditions, p.now)
}

// reached reports whether a time has come, and if not, asks for a pass then. The zero time never comes.
func (p *planner) reached(due time.Time) bool {
	if !due.IsZero() && !p.now.Before(due) {
		return true
	}
	p.due = reconcile.Earliest(p.due, due)
	return false
}
