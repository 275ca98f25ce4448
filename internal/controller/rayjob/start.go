package rayjob

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// begin starts an attempt, by fixing its names. Nothing is created until they are stored.
func (m *machine) begin() {
	s, spec := m.status, &m.job.Spec
	if m.invalid != nil {
		s.JobDeploymentStatus, s.Reason, s.Message, m.cause = rayv1.JobDeploymentValidationFailed, rayv1.ReasonValidationFailed, m.invalid.String(), *m.invalid
		return
	}
	s.Reason, s.Message = "", ""
	switch {
	case s.DashboardURL != "" && s.JobID != "":
		// KubeRay gives ValidationFailed in mid-attempt too. That attempt must not run again.
		m.enter(rayv1.JobDeploymentRunning, rayv1.ReasonAwaitingSubmission, "asking Ray about the job")
	case spec.Suspend:
		m.enter(rayv1.JobDeploymentSuspended, rayv1.ReasonSuspended, "the job is suspended")
		m.cause.Fix = "Set spec.suspend to false, or wait for its queue to admit it."
	default:
		s.StartTime = stamp(m.now)
		s.RayClusterName = cmp.Or(sharedCluster(m.job), s.RayClusterName, m.job.Name+"-"+m.suffixes[0])
		if m.mode() != rayv1.InteractiveMode {
			s.JobID = cmp.Or(spec.JobID, s.JobID, m.job.Name+"-"+m.suffixes[1])
		}
		m.enter(rayv1.JobDeploymentInitializing, rayv1.ReasonStarting, "waiting for RayCluster "+s.RayClusterName)
	}
}

// initializing goes from a cluster's name to a cluster, to a stored head, to a submitter.
func (m *machine) initializing() {
	switch {
	case m.attempt != nil && m.launched():
		m.enter(rayv1.JobDeploymentRunning, rayv1.ReasonAwaitingSubmission, "waiting for the submitter")
	case m.launchedByKubeRay():
		m.status.DashboardURL = m.dashboardURL
		m.enter(rayv1.JobDeploymentRunning, rayv1.ReasonAwaitingSubmission, "asking Ray about the job")
	case m.interruptedEarly():
	case m.invalid != nil:
		m.cause = *m.invalid
	case m.attempt != nil:
		m.launchSubmitter()
	case m.retarget(), m.headKeepsFailing(), !m.clusterReady():
	case m.mode() == rayv1.InteractiveMode:
		m.status.JobDeploymentStatus = rayv1.JobDeploymentWaiting
		m.awaitUser()
	default:
		m.takeHead(false)
	}
}

// waiting is InteractiveMode before the user has named the job.
func (m *machine) waiting() {
	switch {
	case m.job.Spec.JobID != "" && m.invalid == nil:
		m.status.JobID = m.job.Spec.JobID
		m.enter(rayv1.JobDeploymentRunning, rayv1.ReasonAwaitingSubmission, "asking Ray about the job")
	case m.interruptedEarly():
	case m.invalid != nil:
		m.cause = *m.invalid
	case m.cluster == nil:
		m.fail(rayv1.ReasonAppFailed, fmt.Sprintf("its RayCluster %s was deleted", m.status.RayClusterName))
	default:
		m.awaitUser()
	}
}

func (m *machine) awaitUser() {
	m.because(rayv1.ReasonAwaitingSubmission, "the cluster is ready", "Submit the job to status.dashboardURL, then put its id in spec.jobId.")
}

// interruptedEarly handles suspension and both deadlines, before a job can have been submitted.
func (m *machine) interruptedEarly() bool {
	spec := &m.job.Spec
	waitingFor := ""
	if ready := meta.FindStatusCondition(m.status.Conditions, rayv1.ConditionReady); ready != nil {
		waitingFor = ": " + diagnose.Quote(ready.Message)
	}
	// While it waits for the user's job, KubeRay heeds neither suspend nor activeDeadlineSeconds.
	spared := m.inherited != nil && m.status.JobDeploymentStatus == rayv1.JobDeploymentWaiting
	suspend, late := m.suspendWanted(), m.reached(m.deadline(spec.ActiveDeadlineSeconds))
	if suspend && spared && m.settledByKubeRay() {
		m.postpone("suspending the job")
		suspend = false
	}
	if late && spared {
		m.postpone("failing the job for activeDeadlineSeconds")
		late = false
	}
	switch {
	case suspend:
		m.suspend()
	case late:
		m.fail(rayv1.ReasonDeadline, fmt.Sprintf("activeDeadlineSeconds (%d) passed before the job started%s", *spec.ActiveDeadlineSeconds, waitingFor))
	case m.reached(m.deadline(spec.PreRunningDeadlineSeconds)):
		m.fail(rayv1.ReasonPreRunningDeadline, fmt.Sprintf("preRunningDeadlineSeconds (%d) passed%s", *spec.PreRunningDeadlineSeconds, waitingFor))
	default:
		return false
	}
	return true
}

// retarget follows an edit of clusterSelector while nothing has been submitted. It also gives up a
// restored cluster that cannot run the job.
func (m *machine) retarget() bool {
	name := sharedCluster(m.job)
	if name == "" && (m.staleSidecar() || (!m.ownedCluster && !desired.HasSuffixAfter(m.status.RayClusterName, m.job.Name+"-"))) {
		name = m.job.Name + "-" + m.suffixes[0]
	}
	if name == "" || name == m.status.RayClusterName {
		return false
	}
	m.status.RayClusterName = name
	m.because(rayv1.ReasonStarting, "waiting for RayCluster "+name, "")
	return true
}

// headKeepsFailing fails an attempt whose own head has failed at each of its starts.
func (m *machine) headKeepsFailing() bool {
	if !m.ownedCluster || m.head == nil {
		return false
	}
	starts := diagnose.FailedStarts(m.head)
	if starts < diagnose.MaxFailedStarts {
		return false
	}
	m.fail(rayv1.ReasonAppFailed, fmt.Sprintf("its head failed to start %d times: %s", starts, diagnose.Pod(m.head)))
	return true
}

// clusterReady asks for a missing cluster, and gives the cause of one that is not ready.
func (m *machine) clusterReady() bool {
	name := m.status.RayClusterName
	if m.cluster == nil {
		m.createCluster = sharedCluster(m.job) == ""
		if m.createCluster {
			m.because(rayv1.ReasonStarting, "waiting for RayCluster "+name, "")
		} else {
			m.because(rayv1.ReasonClusterNotFound, fmt.Sprintf("RayCluster %q does not exist", name), "Create it, or correct spec.clusterSelector.")
		}
		return false
	}
	if m.usable() {
		m.status.DashboardURL = m.dashboardURL
		return true
	}
	m.because(rayv1.ReasonStarting, "waiting for RayCluster "+name, "")
	if ready := meta.FindStatusCondition(m.cluster.Status.Conditions, rayv1.ConditionReady); ready != nil && ready.Reason != rayv1.ReasonReady {
		m.because(ready.Reason, fmt.Sprintf("RayCluster %s: %s", name, diagnose.Quote(ready.Message)), "")
		if ready.Reason == rayv1.ReasonHeadLost && sharedCluster(m.job) == "" {
			m.fail(rayv1.ReasonAppFailed, m.cause.Message)
		}
	}
	return false
}

// usable reports whether a job may start on the cluster. A sidecar does not wait for workers.
func (f *facts) usable() bool {
	return f.cluster != nil && f.head != nil && diagnose.PodReady(f.head) &&
		(f.cluster.Status.State == rayv1.ClusterReady || f.mode() == rayv1.SidecarMode)
}

// takeHead ties the attempt to the head, once that has said which session it runs.
func (m *machine) takeHead(adopted bool) {
	if m.word == nil || !m.word.heard || m.word.silence != "" {
		m.awaitDashboard()
		return
	}
	if m.diedBeforeRestore() {
		m.fail(rayv1.ReasonAppFailed, "the job was lost: it was restored from a backup, and its driver went with the earlier head")
		return
	}
	if !adopted && !m.restored && m.word.job != nil && m.job.Spec.JobID != "" && !m.submitter.exists && m.mode() != rayv1.SidecarMode {
		m.fail(rayv1.ReasonSubmissionFailed, fmt.Sprintf("Ray already has a job %q; choose another spec.jobId, or leave it out", m.status.JobID))
		return
	}
	m.bind = &attempt{
		Job: m.job.UID, Cluster: m.cluster.Name, Mode: m.mode(), Adopted: adopted,
		Head: m.head.Name, HeadUID: m.head.UID, Restarts: restarts(m.head), Session: m.word.session,
	}
}

func (m *machine) awaitDashboard() {
	if m.word != nil && m.word.denial != nil {
		m.cause = *m.word.denial
	} else if m.word != nil && m.word.silence != "" {
		m.because(rayv1.ReasonDashboardUnreachable, fmt.Sprintf("the dashboard of Pod %s does not answer: %s", m.head.Name, diagnose.Quote(m.word.silence)),
			"Check the head's log, and that the operator's Pod can reach that port.")
	}
}

// launched reports whether whoever submits is free to.
func (m *machine) launched() bool {
	return m.submitter.exists || (m.mode() != rayv1.K8sJobMode && m.mode() != rayv1.SidecarMode)
}

func (m *machine) launchSubmitter() {
	if lost := m.lost(); lost != "" {
		m.fail(rayv1.ReasonAppFailed, lost)
		return
	}
	m.launch = true
}
