package rayjob

import (
	"slices"
	"unique"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/apiclient"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// packedJob is all that the cache holds of a finished RayJob, since those pile up for ever. It has
// what the metrics and a RayCronJob read, and tells whether a pass is needed.
type packedJob struct {
	// metadata is an ObjectMeta in protobuf, which takes less than half the room of the struct.
	metadata               []byte
	managedBy              *string
	cluster                string
	result                 unique.Handle[jobResult]
	start, end, endedInRay *metav1.Time
	summary                apiclient.Summary
}

// jobResult is held once for all the jobs that ended alike.
type jobResult struct {
	state     rayv1.JobDeploymentStatus
	jobStatus rayv1.JobStatus
	reason    string
	failed    int32
}

// Pack returns what the cache keeps of a RayJob.
func Pack(job *apiclient.RayJob, settings Settings) runtime.Object {
	s := &job.Status
	// Removing that condition later takes the whole status.
	awaitsPermissions := meta.FindStatusCondition(s.Conditions, rayv1.ConditionPermissionsGranted) != nil
	if !rayspec.JobFinished(s.JobDeploymentStatus) || job.DeletionTimestamp != nil || awaitsPermissions {
		return job
	}
	metadata, err := keptMetadata(job).Marshal()
	if err != nil {
		return job
	}
	_, recordDue := dueRecord(&job.RayJob)
	return &packedJob{
		metadata:  metadata,
		managedBy: job.Spec.ManagedBy,
		cluster:   s.RayClusterName,
		result:    unique.Make(jobResult{s.JobDeploymentStatus, s.JobStatus, s.Reason, ptr.Deref(s.Failed, 0)}),
		start:     s.StartTime, end: s.EndTime, endedInRay: s.RayJobInfo.EndTime,
		summary: apiclient.Summary{
			UpToDate: !recordDue && s.ObservedGeneration == job.Generation,
			DeleteAt: deleteAt(&job.RayJob, settings),
		},
	}
}

func keptMetadata(job *apiclient.RayJob) *metav1.ObjectMeta {
	kept := &metav1.ObjectMeta{
		Name: job.Name, Namespace: job.Namespace, UID: job.UID, ResourceVersion: job.ResourceVersion, Generation: job.Generation,
		CreationTimestamp: job.CreationTimestamp, OwnerReferences: job.OwnerReferences, Finalizers: job.Finalizers,
	}
	if tick := job.Annotations[rayv1.AnnotationScheduledAt]; tick != "" {
		metav1.SetMetaDataAnnotation(kept, rayv1.AnnotationScheduledAt, tick)
	}
	// A RayCronJob needs its label only to find a job that it may not own.
	needsLabel := metav1.GetControllerOfNoCopy(job) == nil || slices.Contains(job.Finalizers, rayv1.FinalizerTick)
	if name := job.Labels[rayv1.LabelCronJob]; name != "" && needsLabel {
		metav1.SetMetaDataLabel(kept, rayv1.LabelCronJob, name)
	}
	return kept
}

// GetObjectMeta implements cache.Packed.
func (e *packedJob) GetObjectMeta() metav1.Object { return new(e.objectMeta()) }

func (e *packedJob) objectMeta() (decoded metav1.ObjectMeta) {
	utilruntime.Must(decoded.Unmarshal(e.metadata)) // Pack wrote these bytes.
	return decoded
}

// Unpack implements cache.Packed.
func (e *packedJob) Unpack() client.Object {
	job := &apiclient.RayJob{Summary: &e.summary}
	job.ObjectMeta, job.Spec.ManagedBy = e.objectMeta(), e.managedBy
	result := e.result.Value()
	job.Status = rayv1.RayJobStatus{
		JobDeploymentStatus: result.state, JobStatus: result.jobStatus, Reason: result.reason, Failed: new(result.failed),
		RayClusterName: e.cluster, StartTime: e.start, EndTime: e.end, RayJobInfo: rayv1.RayJobInfo{EndTime: e.endedInRay},
	}
	return job
}

// GetObjectKind implements runtime.Object.
func (e *packedJob) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object. Nothing changes a packedJob, so it is its own copy.
func (e *packedJob) DeepCopyObject() runtime.Object { return e }

// TrimSubmitter returns the parts of a Job that the operator reads.
func TrimSubmitter(job *batchv1.Job) *batchv1.Job {
	job.Spec, job.ManagedFields = batchv1.JobSpec{}, nil
	return job
}
