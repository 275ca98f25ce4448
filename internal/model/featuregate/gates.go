// Package featuregate names KubeRay's feature gates, and says which are on.
package featuregate

import "github.com/raykeeper/raykeeper/internal/model/lookup"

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

// Entry describes a gate.
type Entry struct {
	Gate Gate
	// Off is true for a gate that is off by default.
	Off bool
	// Covers says, in Markdown, what needs the gate.
	Covers string
	// Fixed says why the gate cannot leave its default. It is empty if it can.
	Fixed string
}

// Table describes every gate. The chart's schema and docs/reference/flags.md are generated from it.
var Table = []Entry{
	{Gate: StatusConditions, Fixed: "conditions are how raykeeper says why a cluster is not ready"},
	{Gate: JobDeletionPolicy, Covers: "`deletionStrategy`, and a worker group's `suspend`"},
	{Gate: MultiHostIndexing, Fixed: "the index labels are how raykeeper knows which Pods form a replica"},
	{Gate: IncrementalUpgrade, Covers: "`upgradeStrategy.type: NewClusterWithIncrementalUpgrade`"},
	{Gate: CronJob, Covers: "Every RayCronJob"},
	{Gate: SubmitterRestart, Off: true, Fixed: "raykeeper never restarts a sidecar submitter, which reconnects to Ray by itself"},
	{Gate: NetworkPolicy, Covers: "`networkPolicy`"},
	{Gate: EmbeddedStorage, Covers: "`gcsFaultToleranceOptions.backend: rocksdb`"},
	{Gate: MutualTLS, Covers: "`tlsOptions.enabled`"},
	{Gate: HistoryServer, Covers: "`historyServerOptions`"},
	{Gate: Workloads, Off: true, Covers: "Gang scheduling by Kubernetes' own scheduler. Cannot be combined with `--batch-scheduler`"},
}

// Names returns every gate, in the table's order.
func Names() (names []Gate) {
	for _, entry := range Table {
		names = append(names, entry.Gate)
	}
	return names
}

// entry is nil for an unknown gate.
func (g Gate) entry() *Entry { return lookup.Find(Table, func(e Entry) bool { return e.Gate == g }) }

// Set holds the gates that were set. The zero value gives the defaults.
type Set map[Gate]bool

// On reports whether a gate is on.
func (s Set) On(gate Gate) bool {
	if on, set := s[gate]; set {
		return on
	}
	entry := gate.entry()
	return entry == nil || !entry.Off
}
