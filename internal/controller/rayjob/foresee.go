package rayjob

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/gang"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// Parts are the objects of one attempt. Each is nil if the job has none.
type Parts struct {
	PodGroup    *desired.Partial
	Cluster     *rayv1.RayCluster
	Submitter   *batchv1.Job
	HeadService *corev1.Service
}

// FirstAttempt returns what a new job gets once it is not suspended. suffix stands for the random
// end of a name, and session for Ray's name for the run of its head. A cluster that the job only
// selects is taken to have the default ports.
func FirstAttempt(job *rayv1.RayJob, suffix, session string, o desired.Options) (parts Parts) {
	job = job.DeepCopy()
	job.Spec.Suspend = false
	job.Status = rayv1.RayJobStatus{}
	job.DeletionTimestamp = nil
	seen := observation{job: job, clusterSuffix: suffix, jobIDSuffix: suffix}
	job.Status = *makePlan(seen, Settings{}, o, time.Time{}).status

	seen.cluster = &rayv1.RayCluster{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: job.Status.RayClusterName}}
	if sharedCluster(job) == "" {
		seen.cluster = seen.newCluster(o)
		parts.Cluster = seen.cluster
		parts.HeadService = desired.JobHeadService(job, seen.cluster, o)
	}
	if seen.mode() == rayv1.K8sJobMode {
		seen.attempt = &attempt{Session: session}
		parts.Submitter = seen.newSubmitter(o)
	}
	members := gang.Parts{Cluster: parts.Cluster, Submitter: parts.Submitter != nil}
	if group, exists := gang.JobGroup(job, members, o); exists && members != (gang.Parts{}) {
		parts.PodGroup = &group
	}
	return parts
}

// Forecast is what the next pass would do to a job.
type Forecast struct {
	Refusal *diagnose.Finding
	Status  *rayv1.RayJobStatus
	// Finished means that no attempt follows, and Submitted that the present one has its entrypoint.
	Finished, Submitted                       bool
	RemoveCluster, SuspendWorkers, RemoveSelf bool
	Inherited                                 bool
}

// Foresee plans a pass over edited, which is to take the place of live, as if Ray still said what the
// status does. cluster is the one that the status names, or nil. It makes no request.
func Foresee(
	live, edited *apiclient.RayJob, cluster *apiclient.RayCluster, pods []*corev1.Pod,
	o desired.Options, settings Settings, now time.Time,
) Forecast {
	edited = reconcile.AsEdited(&reconciler{}, live, edited)
	job := &edited.RayJob
	seen := newObservation(edited, o)
	seen.clusterSuffix, seen.jobIDSuffix = "xxxxx", "xxxxx"
	seen.restored = false // What a restore left without an owner is not among the arguments.
	if job.Status.JobDeploymentStatus == rayv1.JobDeploymentQueued && sharedCluster(job) == sharedCluster(&live.RayJob) {
		seen.standing.Place = 1
	}
	if cluster != nil {
		seen.cluster = &cluster.RayCluster
		seen.ownedCluster = metav1.IsControlledBy(cluster, job)
		for _, pod := range pods {
			if pod.Name == cluster.Status.Head.PodName && metav1.IsControlledBy(pod, cluster) {
				seen.head = pod
			}
		}
	}
	running := job.Status.JobDeploymentStatus == rayv1.JobDeploymentRunning
	if running {
		seen.submitter.launched = true
		seen.reply = &reply{}
		if job.Status.JobStatus != "" {
			seen.reply.job = &ray.Job{Status: string(job.Status.JobStatus)}
		}
	}
	plan := makePlan(seen, settings, o, now)
	return Forecast{
		Refusal: seen.verdict.Refusal, Status: plan.status, Inherited: seen.inherited != nil,
		Finished: rayspec.JobFinished(job.Status.JobDeploymentStatus), Submitted: running,
		RemoveCluster: plan.removeCluster, SuspendWorkers: plan.suspendWorkers, RemoveSelf: plan.removeSelf,
	}
}
