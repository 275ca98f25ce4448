package rayspec

import (
	"cmp"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// JobMode returns the job's submission mode.
func JobMode(job *rayv1.RayJob) rayv1.SubmissionMode {
	return cmp.Or(job.Spec.SubmissionMode, rayv1.K8sJobMode)
}
