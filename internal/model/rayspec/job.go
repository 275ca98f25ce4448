package rayspec

import rayv1 "github.com/raykeeper/raykeeper/api/v1"

// JobFinished reports whether a RayJob has run to its end, well or badly.
func JobFinished(status rayv1.JobDeploymentStatus) bool {
	return status == rayv1.JobDeploymentComplete || status == rayv1.JobDeploymentFailed
}

// JobOver reports whether a RayJob has finished, or was refused and will not run as it stands.
func JobOver(status rayv1.JobDeploymentStatus) bool {
	return JobFinished(status) || status == rayv1.JobDeploymentValidationFailed
}

// StopRequested reports whether somebody has asked for a RayJob to be stopped.
func StopRequested(job *rayv1.RayJob) bool { return job.Annotations[rayv1.AnnotationStop] == "true" }
