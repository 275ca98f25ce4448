// Package rollout replaces the Pods that are outdated or on a cordoned node, without ending their work.
//
// A worker's replacement joins Ray, the worker is put in the [Record], Ray drains it, and then it is deleted.
// A head is replaced once no job runs. Package pods does the creating and deleting, as the plan's Moves ask.
package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/revision"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// The pauses between two looks at Ray.
const (
	workersInterval = 250 * time.Millisecond
	headInterval    = time.Second
)

// Observed is the input of a plan.
type Observed struct {
	feature.Cluster
	revision.Comparison
	activity.Seen
	Record Record
	// Cordoned names the nodes that the cluster's workers are to leave.
	Cordoned sets.Set[string]
	// StrayGroups are left as they are, although the spec lacks them.
	StrayGroups []string
}

// Observe fills in what the cluster, its Pods and its history tell. Its work and the cordons are for the caller to add.
func Observe(seen pods.Observed, history revision.History) Observed {
	return Observed{
		Cluster: seen.Cluster, Comparison: revision.Compare(seen.Cluster, history),
		Record: recordOf(seen.RayCluster), StrayGroups: seen.StrayGroups(),
	}
}

// Plan is what one pass does towards replacing Pods.
type Plan struct {
	Moves pods.Moves
	// Record is to be stored. Its additions take effect in the next pass.
	Record Record
	// Due is when waiting alone changes the plan.
	Due time.Time

	// head is why an outdated head is not replaced yet, or nil.
	head *diagnose.Finding
	// groups has the progress of those in which workers leave.
	groups []progress
	// began holds the replicas that are new in Record.
	began []pods.Replica
}

// Question returns what a plan needs to know from Ray.
func Question(seen Observed) (q activity.Question) {
	if seen.HeadDue() {
		// An answer from before the hold was stored, or before the last RayJob ended, may have missed a job.
		round := fmt.Sprint(rayspec.HeadUpdatePending(seen.RayCluster), len(seen.Begun()) > 0)
		q = activity.Question{Drivers: true, Interval: headInterval, Round: round}
	}
	leaves := func(pod *corev1.Pod) bool {
		return !raypod.IsHead(pod) && !raypod.Terminating(pod) && (seen.Cordoned.Has(pod.Spec.NodeName) || seen.workerDue(pod))
	}
	underWay := len(seen.Record.Draining)+len(seen.Record.Surging) > 0
	if underWay || ((len(seen.Outdated) > 0 || len(seen.Cordoned) > 0) && seen.Pods.Find(leaves) != nil) {
		q = q.And(activity.Question{Nodes: true, Interval: workersInterval})
	}
	return q
}

// workerDue is false while the head is due, since the workers then go with it.
func (seen Observed) workerDue(pod *corev1.Pod) bool {
	return seen.Due(seen.RayCluster, pod) && !seen.HeadDue()
}

// MakePlan is pure.
func MakePlan(seen Observed) Plan {
	p := Plan{
		Moves:  pods.Moves{Leaving: map[string]pods.Stage{}, Surge: map[string]int{}},
		Record: Record{Draining: map[string]int64{}, Cordoned: map[string]int64{}},
	}
	if seen.Suspends() || (len(seen.Outdated)+len(seen.Cordoned) == 0 && seen.Record.empty()) {
		return p
	}
	for pod := range seen.Pods.All() {
		if node := pod.Spec.NodeName; seen.Cordoned.Has(node) {
			p.Record.Cordoned[node] = cmp.Or(seen.Record.Cordoned[node], seen.Now.Unix())
		}
	}
	p.planHead(seen)
	for _, name := range slices.Sorted(maps.Keys(seen.Pods)) {
		if name != rayv1.HeadGroupName && !slices.Contains(seen.StrayGroups, name) {
			p.planGroup(seen, name)
		}
	}
	return p
}

// reached reports whether a time has come, and if not, asks for a pass then.
func (p *Plan) reached(due, now time.Time) bool {
	if now.Before(due) {
		p.Due = reconcile.Earliest(p.Due, due)
		return false
	}
	return true
}
