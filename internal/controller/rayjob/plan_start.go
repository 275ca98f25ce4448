package rayjob

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

const (
	askingRay         = "asking Ray about the job"
	awaitingSubmitter = "waiting for the submitter"
)

// begin starts an attempt by choosing its names, unless something holds the job back. Nothing is
// created until the names are stored.
func (p *planner) begin() {
	s := p.status
	// KubeRay gives ValidationFailed in mid-attempt too. That attempt must not run again.
	underWay := s.DashboardURL != "" && s.JobID != ""
	if p.stopWanted() && !underWay {
		p.stop()
		return
	}
	if p.invalid() {
		p.cause = *p.verdict.Refusal
		s.JobDeploymentStatus = rayv1.JobDeploymentValidationFailed
		s.Reason, s.Message = rayv1.ReasonValidationFailed, p.cause.String()
		return
	}
	s.Reason, s.Message = "", ""
	switch {
	case underWay:
		p.enterRunning(askingRay)
	case p.job.Spec.Suspend:
		p.enter(rayv1.JobDeploymentSuspended, rayv1.ReasonSuspended, "the job is suspended")
		p.cause.Fix = diagnose.FixSuspended(p.job)
	case p.mustQueue():
		p.enqueue()
	default:
		s.JobDeploymentStatus = rayv1.JobDeploymentInitializing
		s.StartTime = stamp(p.now)
		s.RayClusterName = cmp.Or(sharedCluster(p.job), s.RayClusterName, p.newClusterName())
		if p.mode() != rayv1.InteractiveMode {
			s.JobID = p.jobID()
		}
		p.awaitCluster()
	}
}

// jobID keeps the id that tearDown has chosen in place of a spec.jobId which the shared cluster has had already.
func (p *planner) jobID() string {
	wanted, stored := p.job.Spec.JobID, p.status.JobID
	if wanted != "" && desired.HasSuffixAfter(stored, wanted+"-") {
		return stored
	}
	return cmp.Or(wanted, stored, p.job.Name+"-"+p.jobIDSuffix)
}

func (p *planner) newClusterName() string { return p.job.Name + "-" + p.clusterSuffix }

func (p *planner) enterRunning(message string) {
	p.enter(rayv1.JobDeploymentRunning, rayv1.ReasonAwaitingSubmission, message)
}

func (p *planner) awaitCluster() {
	p.setCause(rayv1.ReasonStarting, "waiting for RayCluster "+p.status.RayClusterName)
}

// initializing creates the cluster, binds the attempt to its head, and then launches the submitter.
// Each case that has no body has planned its own step.
func (p *planner) initializing() {
	switch {
	case p.attempt != nil && p.freeToSubmit():
		p.enterRunning(awaitingSubmitter)
	case p.launchedByKubeRay():
		p.status.DashboardURL = p.dashboardURL
		p.enterRunning(askingRay)
	case p.interruptBeforeSubmission():
	case p.attempt == nil && p.leavesFront():
		p.begin()
	case p.invalid():
		p.cause = *p.verdict.Refusal
	case p.attempt != nil && p.headLost():
		p.fail(rayv1.ReasonAppFailed, p.headLoss())
	case p.attempt != nil:
		p.launchSubmitter = true
	case p.switchCluster():
	case p.failOnFailedStarts():
	case p.cluster == nil:
		p.missingCluster()
	case p.heldBack():
		// The cluster waits for the jobs that have this address.
		p.status.DashboardURL = ""
		p.unreadyCluster()
	case !p.clusterUsable():
		p.unreadyCluster()
	case p.standing.Ungranted:
		// An event for this job is on its way.
	case p.mode() == rayv1.InteractiveMode:
		p.status.DashboardURL = p.dashboardURL
		p.awaitUser()
	case p.status.DashboardURL == "":
		// The address is stored before the attempt is bound, since it is how a queue and a rollout count the job.
		p.status.DashboardURL = p.dashboardURL
	default:
		p.status.DashboardURL = p.dashboardURL
		p.bindHead(false)
	}
}

// waiting is InteractiveMode before the user has named the job.
func (p *planner) waiting() {
	switch {
	case p.job.Spec.JobID != "" && !p.invalid():
		p.status.JobID = p.job.Spec.JobID
		p.enterRunning(askingRay)
	case p.interruptBeforeSubmission():
	case p.invalid():
		p.cause = *p.verdict.Refusal
	case p.cluster == nil:
		p.fail(rayv1.ReasonAppFailed, p.headLoss())
	default:
		p.awaitUser()
	}
}

func (p *planner) awaitUser() {
	p.enter(rayv1.JobDeploymentWaiting, rayv1.ReasonAwaitingSubmission, "the cluster is ready")
	p.cause.Fix = "Submit the job to status.dashboardURL, then put its id in spec.jobId."
}

// interruptBeforeSubmission applies a stop, suspension and both deadlines, and reports whether one ends the attempt.
func (p *planner) interruptBeforeSubmission() bool {
	spec := &p.job.Spec
	suspend := p.suspendWanted()
	late := p.reached(p.deadline(spec.ActiveDeadlineSeconds))
	// While it waits for the user's job, KubeRay heeds neither suspend nor activeDeadlineSeconds.
	spared := p.inherited != nil && p.status.JobDeploymentStatus == rayv1.JobDeploymentWaiting
	if suspend && spared && p.settledByKubeRay() {
		p.postpone("suspending the job")
		suspend = false
	}
	if late && spared {
		p.postpone("failing the job for activeDeadlineSeconds")
		late = false
	}
	switch {
	case p.stopWanted():
		p.stop()
	case suspend:
		p.suspend()
	case late:
		message := fmt.Sprintf("activeDeadlineSeconds (%d) passed before the job started", *spec.ActiveDeadlineSeconds)
		p.fail(rayv1.ReasonDeadline, p.withLastCause(message))
	case p.reached(p.deadline(spec.PreRunningDeadlineSeconds)):
		message := fmt.Sprintf("preRunningDeadlineSeconds (%d) passed", *spec.PreRunningDeadlineSeconds)
		p.fail(rayv1.ReasonPreRunningDeadline, p.withLastCause(message))
	default:
		return false
	}
	return true
}

// withLastCause adds what the job was waiting for.
func (p *planner) withLastCause(message string) string {
	if ready := meta.FindStatusCondition(p.status.Conditions, rayv1.ConditionReady); ready != nil {
		return message + ": " + diagnose.Quote(ready.Message)
	}
	return message
}

// switchCluster follows an edit of clusterSelector, and gives up a restored cluster that cannot run
// the job. It reports whether the status names another cluster now.
func (p *planner) switchCluster() bool {
	current, wanted := p.status.RayClusterName, sharedCluster(p.job)
	wasShared := !p.ownedCluster && !desired.HasSuffixAfter(current, p.job.Name+"-")
	if wanted == "" && (wasShared || p.staleSidecar()) {
		wanted = p.newClusterName()
	}
	if wanted == "" || wanted == current {
		return false
	}
	p.status.RayClusterName, p.status.DashboardURL = wanted, ""
	p.awaitCluster()
	return true
}

// failOnFailedStarts fails an attempt whose own head has failed at each of its starts, and reports whether it did.
func (p *planner) failOnFailedStarts() bool {
	if !p.ownedCluster || p.head == nil {
		return false
	}
	starts := diagnose.FailedStarts(p.head)
	if starts < diagnose.MaxFailedStarts {
		return false
	}
	p.fail(rayv1.ReasonAppFailed, fmt.Sprintf("its head failed to start %d times: %s", starts, diagnose.Pod(p.head)))
	return true
}

func (p *planner) missingCluster() {
	if sharedCluster(p.job) == "" {
		p.createCluster = true
		p.awaitCluster()
		return
	}
	p.clusterNotFound(p.status.RayClusterName)
}

func (p *planner) clusterNotFound(name string) {
	p.setCause(rayv1.ReasonClusterNotFound, fmt.Sprintf("RayCluster %q does not exist", name))
	p.cause.Fix = "Create it, or correct spec.clusterSelector."
}

// unreadyCluster passes on the cluster's own cause.
func (p *planner) unreadyCluster() {
	ready := meta.FindStatusCondition(p.cluster.Status.Conditions, rayv1.ConditionReady)
	if ready == nil || ready.Reason == rayv1.ReasonReady {
		p.awaitCluster()
		return
	}
	p.setCause(ready.Reason, fmt.Sprintf("RayCluster %s: %s", p.status.RayClusterName, diagnose.Quote(ready.Message)))
	if ready.Reason == rayv1.ReasonHeadLost && sharedCluster(p.job) == "" {
		p.fail(rayv1.ReasonAppFailed, p.cause.Message)
	}
}

// bindHead binds the attempt to the head, once that has said which session it runs. adopted means
// that the attempt was found under way.
func (p *planner) bindHead(adopted bool) {
	switch {
	case p.reply == nil:
	case p.reply.failing():
		p.awaitDashboard()
	case !p.reply.answered:
	case p.diedBeforeRestore():
		p.fail(rayv1.ReasonAppFailed, jobLost+"it was restored from a backup, and its driver went with the earlier head")
	case !adopted && p.jobIDTaken():
		message := fmt.Sprintf("Ray already has a job %q; choose another spec.jobId, or leave it out", p.status.JobID)
		p.fail(rayv1.ReasonSubmissionFailed, message)
	default:
		p.bind = &attempt{
			Job: p.job.UID, Cluster: p.cluster.Name, Mode: p.mode(), Adopted: adopted,
			Head: p.head.Name, HeadUID: p.head.UID, Restarts: diagnose.Restarts(p.head), Session: p.reply.session,
		}
	}
}

// jobIDTaken reports whether Ray has a job under spec.jobId that this RayJob cannot have submitted.
func (o *observation) jobIDTaken() bool {
	mayBeOurs := o.restored || o.submitter.launched || o.mode() == rayv1.SidecarMode
	return o.job.Spec.JobID != "" && o.reply.job != nil && !mayBeOurs
}

// awaitDashboard gives the cause while calls to the head fail.
func (p *planner) awaitDashboard() {
	if p.reply.denial != nil {
		p.cause = *p.reply.denial
		return
	}
	p.cause = diagnose.Finding{
		Reason:  rayv1.ReasonDashboardUnreachable,
		Message: fmt.Sprintf("the dashboard of Pod %s does not answer: %s", p.head.Name, diagnose.Quote(p.reply.firstError)),
		Fix:     "Check the head's log, and that the operator's Pod can reach that port.",
	}
}

// freeToSubmit reports whether the submitter has been launched, or the mode has none.
func (o *observation) freeToSubmit() bool {
	return o.submitter.launched || (o.mode() != rayv1.K8sJobMode && o.mode() != rayv1.SidecarMode)
}
