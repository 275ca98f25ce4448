// Package featuregate names KubeRay's feature gates, and says which are on.
package featuregate

// Gate is the name of a feature gate.
type Gate string

// The gates.
const (
	StatusConditions   Gate = "RayClusterStatusConditions"
	JobDeletionPolicy  Gate = "RayJobDeletionPolicy"
	MultiHostIndexing  Gate = "RayMultiHostIndexing"
	IncrementalUpgrade Gate = "RayServiceIncrementalUpgrade"
	CronJob            Gate = "RayCronJob"
	SubmitterRestart   Gate = "SidecarSubmitterRestart"
	NetworkPolicy      Gate = "RayClusterNetworkPolicy"
	EmbeddedStorage    Gate = "GCSFaultToleranceEmbeddedStorage"
	MutualTLS          Gate = "RayClusterMTLS"
	HistoryServer      Gate = "RayClusterHistoryServer"
	Workloads          Gate = "KubernetesWAS"
)

// Set holds the gates that were set. The zero value gives the defaults.
type Set map[Gate]bool

// On reports whether a gate is on. All are by default, but for two that need a newer Kubernetes.
func (s Set) On(gate Gate) bool {
	if on, set := s[gate]; set {
		return on
	}
	return gate != Workloads && gate != SubmitterRestart
}
