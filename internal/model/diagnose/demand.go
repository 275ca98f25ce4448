package diagnose

import (
	"cmp"
	"slices"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// demandReasons has the reasons of AutoscalerReady that name waiting work, the gravest first.
var demandReasons = []string{
	rayv1.ReasonDemandInfeasible, rayv1.ReasonGroupBackedOff, rayv1.ReasonDemandStuck,
	rayv1.ReasonAtMaxReplicas, rayv1.ReasonDemandQueued,
}

// AboutDemand reports whether a reason of AutoscalerReady is one for work that waits.
func AboutDemand(reason string) bool { return slices.Contains(demandReasons, reason) }

// GraverDemandFirst compares two such reasons.
func GraverDemandFirst(a, b string) int {
	return cmp.Compare(slices.Index(demandReasons, a), slices.Index(demandReasons, b))
}
