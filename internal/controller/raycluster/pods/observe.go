// Package pods keeps the head and the workers of a RayCluster.
//
// A pass calls [Keeper.Observe], [MakePlan], [Keeper.Apply] and [Keeper.Explain]. A stale cache makes
// no extra Pod, because the [Tracker] counts a Pod from the moment that it has a name.
package pods

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Keeper looks after the Pods of one cluster. What it remembers only spares requests and events.
type Keeper struct {
	Tracker  *Tracker
	Inquirer children.Inquirer

	crashes crashes
	// announced holds the abandoned Pods that an event has named.
	announced sets.Set[types.UID]
	// dryRunFirst is set once admission has altered the labels or the owner of a Pod.
	dryRunFirst bool
	// failedStarts is that of the last head that was replaced.
	failedStarts int
	inquiry      children.Inquiry
	// hadHead is set once this process has seen or named a head.
	hadHead bool
	// existing is how many Pods the last pass began with.
	existing int
}

// Observed is the input of a plan.
type Observed struct {
	feature.Cluster
	// Refusal is why the spec cannot run, or nil. Only a suspension then touches the Pods.
	Refusal *diagnose.Finding
	// ForeignHead has the labels of the cluster's head, but is not ours.
	ForeignHead *corev1.Pod
	// Moves is for the caller to fill in.
	Moves Moves

	// abandoned holds the cluster's Pods that are past their grace period. They are not among Pods.
	abandoned []*corev1.Pod
	// nextOverdue is when another Pod passes its grace period.
	nextOverdue time.Time
	// orphans are Pods without an owner that were made for a cluster of this name.
	orphans []*corev1.Pod
	// replaceAt says, by group, when a young dead Pod may be replaced.
	replaceAt map[string]time.Time
	lastLoss  *loss
}

// Observe fills in the cluster's Pods. It makes no request.
func (k *Keeper) Observe(c feature.Cluster, refusal *diagnose.Finding) Observed {
	k.crashes.expire(c.Options.SpecHash, c.Now)
	ours, foreign, lastLoss := k.Tracker.list(client.ObjectKeyFromObject(c), c.UID)
	seen := Observed{Cluster: c, Refusal: refusal, replaceAt: k.crashes.replaceAt(), lastLoss: lastLoss}
	seen.Pods = raypod.Groups{}
	slices.SortFunc(ours, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for _, pod := range ours {
		if group := raypod.Group(pod); abandons(c, pod) {
			seen.abandoned = append(seen.abandoned, pod)
		} else {
			seen.Pods[group] = append(seen.Pods[group], pod)
		}
	}
	for _, pod := range foreign {
		if children.Ownerless(pod) && desired.NamedAsOurs(c.RayCluster, pod) {
			seen.orphans = append(seen.orphans, pod)
		}
		if raypod.IsHead(pod) && (seen.ForeignHead == nil || pod.Name < seen.ForeignHead.Name) {
			seen.ForeignHead = pod
		}
	}
	for _, pod := range slices.Concat(ours, foreign) {
		if due := diagnose.OverdueAt(pod); due.After(c.Now) {
			seen.nextOverdue = reconcile.Earliest(seen.nextOverdue, due)
		}
	}
	k.hadHead = k.hadHead || len(seen.Pods.Heads()) > 0 || len(seen.abandoned) > 0
	return seen
}

// StrayGroups returns the groups whose Pods KubeRay left running when the spec dropped them.
func (o Observed) StrayGroups() []string {
	if !o.Inherited {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.Pods)), func(name string) bool {
		return name == rayv1.HeadGroupName || rayspec.Group(&o.Spec, name) != nil
	})
}
