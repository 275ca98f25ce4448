package rayjob

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// terminal reports whether a status is one of the three with which a job ends in Ray.
func terminal(status rayv1.JobStatus) bool {
	return status == rayv1.JobSucceeded || status == rayv1.JobFailed || status == rayv1.JobStopped
}

// failedByOperator reports whether the operator set jobStatus to FAILED, and Ray did not.
func failedByOperator(status *rayv1.RayJobStatus) bool {
	return status.JobStatus == rayv1.JobFailed && status.RayJobInfo.EndTime == nil
}

// endedByOperator is failedByOperator for STOPPED as well.
func endedByOperator(status *rayv1.RayJobStatus) bool {
	return failedByOperator(status) || (status.JobStatus == rayv1.JobStopped && status.RayJobInfo.EndTime == nil)
}

func endedInRay(status *rayv1.RayJobStatus) bool {
	return terminal(status.JobStatus) && !endedByOperator(status)
}

// overdueInRay reports whether a job has passed its deadline, and Ray has yet to say that it has ended.
func overdueInRay(status *rayv1.RayJobStatus) bool {
	if status.Reason != rayv1.ReasonDeadline {
		return false
	}
	if status.JobDeploymentStatus == rayv1.JobDeploymentRunning {
		return !endedInRay(status)
	}
	return failedByOperator(status)
}

// sharedCluster names the cluster that the job uses but does not own, if any.
func sharedCluster(job *rayv1.RayJob) string { return job.Spec.ClusterSelector[rayv1.LabelCluster] }

// stamp returns a time with the precision that the API stores, or nil for the zero time.
func stamp(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return new(metav1.NewTime(t).Rfc3339Copy())
}
