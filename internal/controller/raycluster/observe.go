package raycluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// watchPatience is how long a created Pod may go unseen before we ask for it. A watch that drops
// and lists again never shows a Pod that came and went in between.
const watchPatience = 20 * time.Second

// observed is the input of a plan, beside the cluster and the time.
type observed struct {
	// groups holds the cluster's own Pods by group, sorted by name. Heads are under rayv1.HeadGroupName.
	groups map[string][]*corev1.Pod
	// abandoned holds its other Pods, which are past their grace period and no longer count.
	abandoned []*corev1.Pod
	// nextOverdue is when another Pod passes its grace period.
	nextOverdue time.Time
	// orphans are Pods without an owner that were made for a cluster of this name.
	orphans []*corev1.Pod
	// strangerHead would be selected by the head Service, but is not ours.
	strangerHead *corev1.Pod
	// hash is that of the present spec.
	hash    string
	refused bool
	// autoscaled means that only workersToDelete may remove a running worker.
	autoscaled bool
	// inherited means that the spec is still the one that KubeRay ran.
	inherited bool
	// holds says, by group, when a young dead Pod may be replaced.
	holds map[string]time.Time
}

func (o observed) heads() []*corev1.Pod { return o.groups[rayv1.HeadGroupName] }

// head returns the one head that exists, or nil.
func (o observed) head() *corev1.Pod {
	if heads := o.heads(); len(heads) == 1 && !owed(heads[0]) {
		return heads[0]
	}
	return nil
}

// asStarted is the cluster with the ports of its head, unless that is about to be replaced.
func (o observed) asStarted(c *rayv1.RayCluster) *rayv1.RayCluster {
	if head := o.head(); head != nil && !terminating(head) {
		return desired.AsStarted(c, head)
	}
	return c
}

func isHead(pod *corev1.Pod) bool { return pod.Labels[rayv1.LabelNodeType] == rayv1.NodeTypeHead }

func groupOf(pod *corev1.Pod) string {
	if isHead(pod) {
		return rayv1.HeadGroupName
	}
	return pod.Labels[rayv1.LabelGroup]
}

func (p *pass) observe() observed {
	ours, strangers := p.census.pods(client.ObjectKeyFromObject(p.cluster), p.cluster.UID)
	seen := observed{groups: map[string][]*corev1.Pod{}, hash: p.memory.hash, refused: p.memory.verdict.refusal != nil, holds: p.memory.holds()}
	seen.inherited = p.memory.inherited
	seen.autoscaled = rayspec.Autoscaled(&p.cluster.Spec) && !p.options.RandomPodDelete
	slices.SortFunc(ours, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for _, pod := range ours {
		if abandons(p.cluster, pod, p.options, p.now) {
			seen.abandoned = append(seen.abandoned, pod)
			continue
		}
		seen.groups[groupOf(pod)] = append(seen.groups[groupOf(pod)], pod)
	}
	for _, pod := range strangers {
		if isOrphan(p.cluster, pod) {
			seen.orphans = append(seen.orphans, pod)
		}
		if isHead(pod) && (seen.strangerHead == nil || pod.Name < seen.strangerHead.Name) {
			seen.strangerHead = pod
		}
	}
	for _, pod := range slices.Concat(ours, strangers) {
		if due := diagnose.OverdueAt(pod); due.After(p.now) {
			seen.nextOverdue = children.Earliest(seen.nextOverdue, due)
		}
	}
	p.memory.hadHead = p.memory.hadHead || len(seen.heads()) > 0 || len(seen.abandoned) > 0
	return seen
}

// auditUnseen asks the API server about created Pods that the watch should have shown by now.
func (p *pass) auditUnseen(ctx context.Context) error {
	late, waiting := p.census.overdue(client.ObjectKeyFromObject(p.cluster), p.now, watchPatience)
	if waiting {
		p.wakeAt(p.now.Add(watchPatience))
	}
	for _, pod := range late {
		var live corev1.Pod
		err := p.client.Live.Get(ctx, client.ObjectKeyFromObject(pod), &live)
		switch {
		case apierrors.IsNotFound(err), err == nil && live.UID != pod.UID:
			p.census.drop(pod)
			p.wakeAt(p.now)
		case err != nil:
			return fmt.Errorf("looking for Pod %s: %w", pod.Name, err)
		}
	}
	return nil
}
