// Package rayspec answers questions about a manifest, with its defaults filled in. It builds no objects.
package rayspec

import (
	"cmp"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// JobMode returns the job's submission mode.
func JobMode(job *rayv1.RayJob) rayv1.SubmissionMode {
	return cmp.Or(job.Spec.SubmissionMode, rayv1.K8sJobMode)
}

// Incremental reports whether the service moves traffic in steps, through a Gateway.
func Incremental(svc *rayv1.RayService) bool {
	return svc.Spec.UpgradeStrategy != nil && svc.Spec.UpgradeStrategy.Type == rayv1.ServiceUpgradeIncremental
}
