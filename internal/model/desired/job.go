package desired

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// JobCluster returns the cluster of one attempt. In SidecarMode it reads job.Status.JobID.
func JobCluster(job *rayv1.RayJob, name string, o Options) *rayv1.RayCluster {
	mode := map[string]string{rayv1.LabelSubmissionMode: string(rayspec.JobMode(job))}
	c := &rayv1.RayCluster{
		ObjectMeta: jobChildMeta(job, name, merged(job.Labels, jobOrigin(job), mode)),
		Spec:       *cmp.Or(job.Spec.RayClusterSpec.DeepCopy(), &rayv1.RayClusterSpec{}),
	}
	annotations := merged(job.Annotations)
	delete(annotations, rayv1.AnnotationAttempt)
	delete(annotations, rayv1.AnnotationRecord)
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	c.Annotations = merged(annotations)
	if rayspec.JobMode(job) == rayv1.SidecarMode {
		c.Annotations = merged(annotations, map[string]string{rayv1.AnnotationKeepHeadLost: "true"})
		addSubmitterSidecar(job, c, o)
	}
	return c
}

// JobHeadServiceName names the Service of JobHeadService.
func JobHeadServiceName(job *rayv1.RayJob) string { return job.Name + "-head-svc" }

// JobHeadService returns the Service that reaches the job's head under one name in every attempt.
func JobHeadService(job *rayv1.RayJob, cluster *rayv1.RayCluster, o Options) *corev1.Service {
	return stableHeadService(jobChildMeta(job, JobHeadServiceName(job), jobChildLabels(job)), job.Name, cluster, o)
}

func jobOrigin(job *rayv1.RayJob) map[string]string {
	return map[string]string{rayv1.LabelOriginName: job.Name, rayv1.LabelOriginKind: "RayJob"}
}

// jobChildLabels are those by which the operator's cache finds a job's Service, Job and Pods.
func jobChildLabels(job *rayv1.RayJob) map[string]string {
	return merged(jobOrigin(job), map[string]string{rayv1.LabelCreatedBy: rayv1.CreatedBy})
}

func jobChildMeta(job *rayv1.RayJob, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:            name,
		Namespace:       job.Namespace,
		Labels:          labels,
		OwnerReferences: ownedBy(job, "RayJob"),
	}
}
