package desired

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// JobCluster returns the cluster of one attempt. In SidecarMode it reads job.Status.JobID.
func JobCluster(job *rayv1.RayJob, name string, o Options) *rayv1.RayCluster {
	mode := map[string]string{rayv1.LabelSubmissionMode: string(rayspec.JobMode(job))}
	c := &rayv1.RayCluster{
		ObjectMeta: ownedMeta(job, "RayJob", name, job.Labels, origin("RayJob", job.Name), mode),
		Spec:       *orEmpty(job.Spec.RayClusterSpec.DeepCopy()),
	}
	c.Annotations = without(job.Annotations, corev1.LastAppliedConfigAnnotation,
		rayv1.AnnotationAttempt, rayv1.AnnotationRecord, rayv1.AnnotationEntrypoint, rayv1.AnnotationStop)
	if rayspec.JobMode(job) == rayv1.SidecarMode {
		metav1.SetMetaDataAnnotation(&c.ObjectMeta, rayv1.AnnotationKeepHeadLost, "true")
		addSubmitterSidecar(job, c, o)
	}
	return c
}

// JobHeadServiceName names the Service of JobHeadService.
func JobHeadServiceName(job *rayv1.RayJob) string { return job.Name + "-head-svc" }

// JobHeadService returns the Service that reaches the job's head under one name in every attempt.
func JobHeadService(job *rayv1.RayJob, cluster *rayv1.RayCluster, o Options) *corev1.Service {
	return stableHeadService(JobChildMeta(job, JobHeadServiceName(job)), job.Name, cluster, o)
}

// JobChildMeta is the metadata of any child of a job but its cluster. The operator's cache finds those, and the
// submitter's Pods, by its labels.
func JobChildMeta(job *rayv1.RayJob, name string) metav1.ObjectMeta {
	return ownedMeta(job, "RayJob", name, origin("RayJob", job.Name), createdByUs)
}
