package rayjob

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/takeover"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Settings are the operator's settings for jobs.
type Settings struct {
	// StatusTimeout is how long a dashboard may fail before its job does.
	StatusTimeout time.Duration
	// SubmitterGrace is how long a submitter may outlast its job.
	SubmitterGrace time.Duration
	// DeleteJobs makes shutdownAfterJobFinishes delete the RayJob, not just its cluster.
	DeleteJobs bool
}

// DefaultSettings are KubeRay's.
func DefaultSettings() Settings {
	return Settings{StatusTimeout: 5 * time.Minute, SubmitterGrace: 5 * time.Minute}
}

// facts are all that a step may depend on.
type facts struct {
	Settings
	job *rayv1.RayJob
	now time.Time
	// suffixes are two random ones, for a new cluster's name and a new job id.
	suffixes [2]string

	invalid *diagnose.Finding
	attempt *attempt
	// inherited is set while the spec is the one that KubeRay ran. deferred lists what is left undone for that.
	inherited *takeover.Record
	deferred  []string
	// restored is set on a job that began as the copy of another, as after a restore from backup.
	restored bool
	// cluster is the one that status names, or nil if there is none that the job may use.
	cluster *rayv1.RayCluster
	// ownedCluster is set while the job's own cluster exists, even if it is being deleted.
	ownedCluster bool
	// orphanCluster is set while a restored job has yet to adopt its cluster.
	orphanCluster bool
	dashboardURL  string
	// service is the job's own head Service, if it has one.
	service *corev1.Service
	// oldHead is a head of the attempt that is being cleared away, if the next one would share its storage.
	oldHead *corev1.Pod
	// head is the attempt's head Pod, or before that the cluster's. It is nil if there is none.
	head      *corev1.Pod
	submitter submitter
	// word is nil until the head has been asked the present question.
	word *word
}

// plan is the result of a step. Its actions come before its status is stored.
type plan struct {
	status *rayv1.RayJobStatus
	// cause is why the job has not ended. Without a reason, the stored one stands.
	cause diagnose.Finding
	due   time.Time

	bind                                *attempt
	createCluster, launch, keepService  bool
	removeCluster, removeSubmitter      bool
	suspendWorkers, removeSelf, letItGo bool
	removeService                       bool
	dismissSubmitter, retireSubmitter   bool
	adoptCluster, adoptSubmitter        bool
	removeOrphan                        bool
}

// machine runs one step. It is pure. docs/rayjob.md draws its states.
type machine struct {
	facts
	plan
}

func step(f facts) plan {
	m := &machine{facts: f, plan: plan{status: f.job.Status.DeepCopy()}}
	if f.cluster != nil && !finished(m.status.JobDeploymentStatus) {
		m.status.RayClusterStatus = *f.cluster.Status.DeepCopy()
	}
	switch state := m.status.JobDeploymentStatus; {
	case f.job.DeletionTimestamp != nil:
		m.deleting()
	case state == "" && f.restored:
		m.restore(recordOf(f.job))
	case f.orphanCluster:
		m.adoptCluster = true
	case state == rayv1.JobDeploymentInitializing:
		m.initializing()
	case state == rayv1.JobDeploymentWaiting:
		m.waiting()
	case state == rayv1.JobDeploymentRunning:
		m.running()
	case state == rayv1.JobDeploymentSuspending, state == rayv1.JobDeploymentRetrying:
		m.clearing()
	case finished(state):
		m.cleanUp()
	case state == rayv1.JobDeploymentValidationFailed && f.settledByKubeRay():
		m.keepRefused()
	default:
		m.begin()
	}
	m.settleSubmitter()
	m.showDeferred()
	return m.plan
}

func finished(state rayv1.JobDeploymentStatus) bool {
	return state == rayv1.JobDeploymentComplete || state == rayv1.JobDeploymentFailed
}

func (m *machine) enter(state rayv1.JobDeploymentStatus, reason, message string) {
	m.status.JobDeploymentStatus = state
	m.because(reason, message, "")
}

func (m *machine) because(reason, message, fix string) {
	m.cause = diagnose.Finding{Reason: reason, Message: message, Fix: fix}
}

func (m *machine) conditions() diagnose.Conditions {
	return diagnose.Conditions{List: &m.status.Conditions, Generation: m.job.Generation, Now: m.now}
}

// reached reports whether the time has come, and if not, asks to be woken then. Zero is never.
func (m *machine) reached(due time.Time) bool {
	if !due.IsZero() && !m.now.Before(due) {
		return true
	}
	m.due = children.Earliest(m.due, due)
	return false
}

// mode is fixed once an attempt has its head.
func (f *facts) mode() rayv1.SubmissionMode {
	if f.attempt != nil {
		return f.attempt.Mode
	}
	return rayspec.JobMode(f.job)
}

// sharedCluster names the cluster that the job uses but does not own, if any.
func sharedCluster(job *rayv1.RayJob) string { return job.Spec.ClusterSelector[rayv1.LabelCluster] }

// deadline returns the zero time when the limit is not set.
func (f *facts) deadline(seconds *int32) time.Time {
	if seconds == nil || *seconds <= 0 || f.job.Status.StartTime == nil {
		return time.Time{}
	}
	return f.job.Status.StartTime.Add(time.Duration(*seconds) * time.Second)
}

func (f *facts) keepsTail() bool {
	return !strings.EqualFold(f.job.Annotations[rayv1.AnnotationLogTail], "false")
}

// stamp has the precision that the API stores.
func stamp(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return new(metav1.NewTime(t).Rfc3339Copy())
}
