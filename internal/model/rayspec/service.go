package rayspec

import (
	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Incremental reports whether the service moves traffic in steps, through a Gateway.
func Incremental(svc *rayv1.RayService) bool {
	return svc.Spec.UpgradeStrategy != nil && svc.Spec.UpgradeStrategy.Type == rayv1.ServiceUpgradeIncremental
}
