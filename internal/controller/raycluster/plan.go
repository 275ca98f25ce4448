package raycluster

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// phase is what a cluster as a whole is doing.
type phase int

const (
	running phase = iota
	refused
	suspending
	suspended
	adopting
	recreating
	twoHeads
)

// plan is what one pass does to a cluster's Pods.
type plan struct {
	phase  phase
	remove []removal
	// create lists the head first, if it is missing.
	create []creation
	// stamp is a head that gets the present spec as its baseline for Recreate.
	stamp *corev1.Pod
	// trustsAbsence means that the plan ends work because a Pod seems gone.
	trustsAbsence bool
	// due is when waiting alone changes the plan.
	due time.Time
}

// removal is a Pod to delete, or an owed one to give up.
type removal struct {
	pod *corev1.Pod
	why cause
}

// cause completes "deleted Pod X: ...".
type cause string

const (
	causeSuspended  cause = "the cluster is suspended"
	causeRecreate   cause = "the spec changed, and upgradeStrategy is Recreate"
	causeDead       cause = "Ray has ended there"
	causeNamed      cause = "named in workersToDelete"
	causeSurplus    cause = "replicas is lower"
	causeIncomplete cause = "a multi-host replica goes as a whole"
	causeNoGroup    cause = "the group is suspended, or no longer in the spec"
)

// creation is the missing Pods of one group.
type creation struct {
	// group is nil for the head.
	group *rayv1.WorkerGroupSpec
	// owed Pods already have names.
	owed []*corev1.Pod
	// fresh holds the indices of new replicas.
	fresh []int
}

// makePlan is pure.
func makePlan(c *rayv1.RayCluster, seen observed, now time.Time) plan {
	p := plan{due: seen.nextOverdue}
	// Suspending is stored before the first Pod goes, so that it completes whatever happens next.
	begun := meta.IsStatusConditionTrue(c.Status.Conditions, rayv1.ConditionSuspending)
	wanted := ptr.Deref(c.Spec.Suspend, false)
	switch {
	case (wanted || begun) && len(seen.groups) == 0:
		p.phase = suspended
	case wanted || begun:
		p.phase = suspending
		if begun {
			p.removeAll(seen, causeSuspended)
		}
	case seen.refused:
		p.phase = refused
	case len(seen.orphans) > 0:
		p.phase = adopting
	case len(seen.heads()) > 1:
		p.phase = twoHeads
	case p.planRecreate(c, seen):
		p.phase = recreating
	default:
		p.planHead(c, seen, now)
		p.planWorkers(c, seen, now)
	}
	return p
}

func (p *plan) drop(why cause, pods ...*corev1.Pod) {
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil {
			p.remove = append(p.remove, removal{pod, why})
		}
	}
}

// removeAll puts the head last: while it exists, it shows that a Recreate is unfinished.
func (p *plan) removeAll(seen observed, why cause) {
	for _, group := range slices.Sorted(maps.Keys(seen.groups)) {
		if group != rayv1.HeadGroupName {
			p.drop(why, seen.groups[group]...)
		}
	}
	p.drop(why, seen.heads()...)
}

// planRecreate reports whether Pods of an older spec remain. No new Pod starts beside them.
func (p *plan) planRecreate(c *rayv1.RayCluster, seen observed) (outdated bool) {
	if c.Spec.UpgradeStrategy == nil || c.Spec.UpgradeStrategy.Type != rayv1.UpgradeRecreate {
		return false
	}
	// A missing hash, or one of another version, says nothing about the spec.
	hashed := func(pod *corev1.Pod) bool {
		return strings.HasPrefix(pod.Annotations[rayv1.AnnotationSpecHash], desired.HashVersion)
	}
	older := func(pod *corev1.Pod) bool {
		return hashed(pod) && pod.Annotations[rayv1.AnnotationSpecHash] != seen.hash
	}
	if head := seen.head(); head != nil && older(head) {
		p.removeAll(seen, causeRecreate)
		return true
	} else if head != nil && !hashed(head) && head.DeletionTimestamp == nil {
		p.stamp = head
	}
	for _, group := range slices.Sorted(maps.Keys(seen.groups)) {
		for _, pod := range seen.groups[group] {
			if older(pod) {
				outdated = true
				p.drop(causeRecreate, pod)
			}
		}
	}
	return outdated
}

// headLost reports whether the cluster has lost a head that must not be replaced.
func headLost(c *rayv1.RayCluster, seen observed) bool {
	return strings.EqualFold(c.Annotations[rayv1.AnnotationKeepHeadLost], "true") &&
		meta.IsStatusConditionTrue(c.Status.Conditions, rayv1.ConditionProvisioned) &&
		(seen.head() == nil || diagnose.PodDead(seen.head()))
}

// countsFailedStarts reports whether a RayJob waits for the cluster's first start.
func countsFailedStarts(c *rayv1.RayCluster) bool {
	return c.Labels[rayv1.LabelOriginKind] == "RayJob" && !meta.IsStatusConditionTrue(c.Status.Conditions, rayv1.ConditionProvisioned)
}

func (p *plan) planHead(c *rayv1.RayCluster, seen observed, now time.Time) {
	switch heads := seen.heads(); {
	case headLost(c, seen): // A dead head stays, for its log.
		p.trustsAbsence = len(heads) == 0 && diagnose.ReadyReason(c.Status.Conditions) != rayv1.ReasonHeadLost
	case len(heads) == 0:
		p.create = append(p.create, creation{fresh: []int{0}})
	case owed(heads[0]):
		p.create = append(p.create, creation{owed: heads})
	case countsFailedStarts(c) && diagnose.FailedStarts(heads[0]) >= diagnose.MaxFailedStarts: // Its job fails.
	case diagnose.PodDead(heads[0]) && p.mayReplace(heads[0], seen, now):
		p.drop(causeDead, heads[0])
	}
}

// mayReplace applies the back-off. The dead Pod stays meanwhile, so that its log can be read.
func (p *plan) mayReplace(dead *corev1.Pod, seen observed, now time.Time) bool {
	due := seen.holds[groupOf(dead)]
	if grown := dead.CreationTimestamp.Add(youngPod); grown.Before(due) {
		due = grown
	}
	if now.Before(due) {
		p.due = children.Earliest(p.due, due)
		return false
	}
	return true
}
