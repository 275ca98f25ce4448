package gang

import (
	"cmp"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Parts describes the children that a job has, or is about to have.
type Parts struct {
	// Cluster is the job's own, from desired.JobCluster or as stored. It is nil if there is none.
	Cluster *rayv1.RayCluster
	// Outside means that the cluster's Pods were made before there was a scheduler.
	Outside bool
	// Submitter means that a submitter Job is to come, or runs.
	Submitter bool
}

// JobGroup returns the PodGroup that holds a job's cluster and its submitter. Only Volcano has one.
func JobGroup(job *rayv1.RayJob, parts Parts, o desired.Options) (group desired.Partial, exists bool) {
	if Scheduler(o) != Volcano {
		return group, false
	}
	var s size
	if parts.Outside {
		s.pods = 1
	} else if parts.Cluster != nil {
		s = sizeOf(parts.Cluster, nil, o)
	}
	if parts.Submitter {
		// The submitter starts once the cluster is ready, so it reserves resources but does not count as a member.
		s.pods = max(s.pods, 1)
		s.reserve(submitterPod(job, parts.Cluster, o), 1)
	}
	return volcanoGroup(job, desired.JobChildMeta(job, volcanoName(job.Name)), s), true
}

func submitterPod(job *rayv1.RayJob, cluster *rayv1.RayCluster, o desired.Options) *corev1.PodSpec {
	return &desired.SubmitterJob(job, cmp.Or(cluster, &rayv1.RayCluster{}), "", o).Spec.Template.Spec
}

// MarkJobCluster tells a cluster from desired.JobCluster what only its job knows: YuniKorn's task
// groups, with the submitter among them.
func MarkJobCluster(c *rayv1.RayCluster, job *rayv1.RayJob, o desired.Options) {
	if Scheduler(o) == YuniKorn && formsGang(c, o) && rayspec.JobMode(job) == rayv1.K8sJobMode {
		groups := taskGroups(c, o, member{submitterGroup, 1, submitterPod(job, c, o)})
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, AnnotationTaskGroups, groups)
	}
}

// MarkSubmitter hands the Pods of a Job from desired.SubmitterJob to the scheduler. c is the cluster
// that it submits to.
func MarkSubmitter(submitter *batchv1.Job, job *rayv1.RayJob, c *rayv1.RayCluster, o desired.Options) {
	pod := &submitter.Spec.Template
	switch Scheduler(o) {
	case Volcano:
		markVolcano(&pod.ObjectMeta, job.Labels, job.Name, submitterGroup)
	case YuniKorn:
		labelYuniKorn(&pod.ObjectMeta, job.Labels)
		if jobOf(c) == job.Name {
			markYuniKorn(&pod.ObjectMeta, c, submitterGroup, o)
		}
	case Plugins:
	default:
		// KAI sizes a job's gang by its RayCluster, and has no place in it for a Pod that comes later.
		return
	}
	pod.Spec.SchedulerName = SchedulerName(c, o)
}
