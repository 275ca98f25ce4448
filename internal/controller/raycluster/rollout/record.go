package rollout

import (
	"cmp"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// maxDraining bounds the replicas that drain at once, so that their record fits in an annotation.
const maxDraining = 1000

// Record is the content of rayv1.AnnotationDrains. Ray cannot undo a drain, so a replica is put here before it is
// drained, and goes whatever happens next.
type Record struct {
	// Draining holds when the drain timeout of each replica began, by its id. Times are in Unix seconds.
	Draining map[string]int64 `json:"draining,omitempty"`
	// Cordoned holds when each node with a Pod of the cluster was first seen cordoned.
	Cordoned map[string]int64 `json:"cordoned,omitempty"`
	// Surging names the groups that may have extra replicas. It outlasts the reason for them, so that they are drained too.
	Surging []string `json:"surging,omitempty"`
}

// recordOf returns what the cluster has stored. A record that cannot be read counts as empty.
func recordOf(c *rayv1.RayCluster) (record Record) {
	if text := c.Annotations[rayv1.AnnotationDrains]; text != "" && json.Unmarshal([]byte(text), &record) != nil {
		return Record{}
	}
	return record
}

func (r Record) empty() bool { return len(r.Draining)+len(r.Cordoned)+len(r.Surging) == 0 }

// String returns the annotation's value, which is empty if there is nothing to record.
func (r Record) String() string {
	if r.empty() {
		return ""
	}
	text, _ := json.Marshal(r) // Numbers and strings always encode, and with sorted keys.
	return string(text)
}

// replicaID is the same for all Pods of a replica, unless KubeRay made them without a replica's name.
func replicaID(pod *corev1.Pod) string { return cmp.Or(pod.Labels[rayv1.LabelReplicaName], pod.Name) }

// drainingSince returns the zero time for a replica that is not in the record.
func (r Record) drainingSince(replica pods.Replica) time.Time {
	for _, pod := range replica {
		if since, found := r.Draining[replicaID(pod)]; found {
			return time.Unix(since, 0)
		}
	}
	return time.Time{}
}

// CordonedSince returns the zero time for a Pod whose node is not in the record.
func (r Record) CordonedSince(pod *corev1.Pod) time.Time {
	if since, found := r.Cordoned[pod.Spec.NodeName]; found {
		return time.Unix(since, 0)
	}
	return time.Time{}
}

// Order names the Pods that Ray is to drain, which are those in the stored record.
func (seen Observed) Order() activity.Order {
	order := activity.Order{Pods: sets.New[string](), Timeout: rayspec.DrainTimeout(seen.Annotations)}
	for pod := range seen.Pods.All() {
		if _, found := seen.Record.Draining[replicaID(pod)]; found {
			order.Pods.Insert(pod.Name)
		}
	}
	return order
}
