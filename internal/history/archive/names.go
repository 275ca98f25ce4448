package archive

import "k8s.io/apimachinery/pkg/types"

// The names of a session's tables, whose rows are as Ray's dashboard gave them.
const (
	Jobs            = "ray/jobs.jsonl"
	Nodes           = "ray/nodes.jsonl"
	Actors          = "ray/actors.jsonl"
	FailedTasks     = "ray/failed-tasks.jsonl"
	PlacementGroups = "ray/placement-groups.jsonl"
)

// The names of the replies that a session keeps whole.
const (
	NodeResources = "ray/node-resources.json"
	ClusterStatus = "ray/cluster-status.json"
	Metadata      = "ray/metadata.json"
	Timezone      = "ray/timezone.json"
	RayEvents     = "ray/events.json"
	Serve         = "ray/serve.json"
)

// What is kept for each job that had a driver. The first two are tables.
const (
	Tasks       = "tasks.jsonl"
	Timeline    = "timeline.jsonl"
	TaskSummary = "summary.json"
	TaskLineage = "lineage.json"
	Datasets    = "datasets.json"
)

// OfJob names one of those. Any id but a plain one, as Ray's are, gives a name that is shared and harmless.
func OfJob(driver, name string) string { return "ray/jobs/" + plain(driver) + "/" + name }

// OfNode names the details of a node of Ray.
func OfNode(id string) string { return "ray/nodes/" + plain(id) + ".json" }

// OfPod names a Pod's manifest.
func OfPod(uid types.UID) string { return "pods/" + string(uid) + ".json" }

func plain(id string) string {
	if !validID(id) || len(id) > 64 {
		return "invalid"
	}
	return id
}
