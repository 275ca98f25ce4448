package pods

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Phase is what a cluster as a whole is doing.
type Phase int

// Only in the phase Running are Pods created, or replaced one by one.
const (
	Running Phase = iota
	Refused
	Suspending
	Suspended
	Adopting
	Recreating
	TwoHeads
)

// Plan is what one pass does to a cluster's Pods.
type Plan struct {
	Phase Phase
	// TrustsAbsence means that the plan ends work because a Pod seems gone.
	TrustsAbsence bool

	remove []removal
	// create lists the head first, if it is missing.
	create []creation
	// stamp is a head that gets the present spec as its baseline for Recreate.
	stamp *corev1.Pod
	// due is when waiting alone changes the plan.
	due time.Time
}

// removal is a Pod to delete, or a reserved one to give up.
type removal struct {
	pod *corev1.Pod
	why cause
}

// cause completes "deleted Pod X: ...".
type cause string

const (
	causeSuspended  cause = "the cluster is suspended"
	causeRecreate   cause = "the spec changed, and upgradeStrategy is Recreate"
	causeRestart    cause = "the head is outdated, and is being replaced"
	causeDrained    cause = "being replaced, with no work left to wait for"
	causeTimedOut   cause = "being replaced, and the drain timeout has passed"
	causeDead       cause = "Ray has ended there"
	causeNamed      cause = "named in workersToDelete"
	causeSurplus    cause = "replicas is lower"
	causeIncomplete cause = "a multi-host replica goes as a whole"
	causeDeleted    cause = "the cluster is being deleted"
	causeNoGroup    cause = "the group is suspended, or no longer in the spec"
)

// creation is the missing Pods of one group.
type creation struct {
	// group is nil for the head.
	group *rayv1.WorkerGroupSpec
	// reserved Pods already have names.
	reserved []*corev1.Pod
	// newReplicas holds the indices of the replicas that have none yet.
	newReplicas []int
}

// MakePlan decides which Pods to create and to delete. It is pure.
func MakePlan(seen Observed) Plan {
	p := Plan{due: seen.nextOverdue}
	switch {
	case seen.Suspends() && len(seen.Pods) == 0:
		p.Phase = Suspended
	case seen.Suspends():
		p.Phase = Suspending
		// The condition is stored before the first Pod goes, so that the suspension completes whatever happens next.
		if seen.Holds(rayv1.ConditionSuspending) {
			p.removeAll(seen, causeSuspended)
		}
	case seen.Refusal != nil:
		p.Phase = Refused
	case len(seen.orphans) > 0:
		p.Phase = Adopting
	case len(seen.Pods.Heads()) > 1:
		p.Phase = TwoHeads
	case p.planRestart(seen) || p.planRecreate(seen):
		p.Phase = Recreating
	default:
		p.planHead(seen)
		p.planWorkers(seen)
	}
	return p
}

func (p *Plan) drop(why cause, pods ...*corev1.Pod) {
	for _, pod := range pods {
		if !raypod.Terminating(pod) {
			p.remove = append(p.remove, removal{pod, why})
		}
	}
}

// removeAll puts the head last: while it exists, it shows that a Recreate is unfinished.
func (p *Plan) removeAll(seen Observed, why cause) {
	p.drop(why, seen.Pods.Filter(func(pod *corev1.Pod) bool { return !raypod.IsHead(pod) })...)
	p.drop(why, seen.Pods.Heads()...)
}

// planRecreate reports whether Pods of an older spec remain. No new Pod starts beside them.
func (p *Plan) planRecreate(seen Observed) bool {
	if !seen.Recreates() {
		return false
	}
	// A missing hash, or one of another version, says nothing about the spec.
	hashed := func(pod *corev1.Pod) bool {
		return strings.HasPrefix(pod.Annotations[rayv1.AnnotationSpecHash], desired.HashVersion)
	}
	older := func(pod *corev1.Pod) bool {
		return hashed(pod) && pod.Annotations[rayv1.AnnotationSpecHash] != seen.Options.SpecHash
	}
	head := seen.Pods.Head()
	if head != nil && older(head) {
		p.removeAll(seen, causeRecreate)
		return true
	}
	if head != nil && !hashed(head) && !raypod.Terminating(head) {
		p.stamp = head
	}
	outdated := seen.Pods.Filter(older)
	p.drop(causeRecreate, outdated...)
	return len(outdated) > 0
}

// headLost reports whether the cluster has lost a head that must not be replaced.
func headLost(seen Observed) bool {
	return seen.KeepsHeadLost() && (seen.Pods.Head() == nil || diagnose.PodDead(seen.Pods.Head()))
}

// countsFailedStarts reports whether a RayJob waits for the cluster's first start.
func countsFailedStarts(seen Observed) bool {
	return seen.Labels[rayv1.LabelOriginKind] == "RayJob" && !seen.Holds(rayv1.ConditionProvisioned)
}

func (p *Plan) planHead(seen Observed) {
	switch heads := seen.Pods.Heads(); {
	case headLost(seen): // A dead head stays, for its log.
		p.TrustsAbsence = len(heads) == 0 && diagnose.ReadyReason(seen.Status.Conditions) != rayv1.ReasonHeadLost
	case len(heads) == 0:
		p.create = append(p.create, creation{newReplicas: []int{0}})
	case raypod.Reserved(heads[0]):
		p.create = append(p.create, creation{reserved: heads})
	case countsFailedStarts(seen) && diagnose.FailedStarts(heads[0]) >= diagnose.MaxFailedStarts: // The head stays, and its RayJob fails.
	case diagnose.PodDead(heads[0]) && p.mayReplace(heads[0], seen):
		p.drop(causeDead, heads[0])
	}
}

// mayReplace applies the back-off. The dead Pod stays meanwhile, so that its log can be read.
func (p *Plan) mayReplace(dead *corev1.Pod, seen Observed) bool {
	due := seen.replaceAt[raypod.Group(dead)]
	if grown := dead.CreationTimestamp.Add(youngPod); grown.Before(due) {
		due = grown
	}
	if seen.Now.Before(due) {
		p.due = reconcile.Earliest(p.due, due)
		return false
	}
	return true
}

// Removed returns the Pods that the plan deletes.
func (p *Plan) Removed() (pods []*corev1.Pod) {
	for _, r := range p.remove {
		pods = append(pods, r.pod)
	}
	return pods
}

// Stamped returns the head that gets the present spec as its baseline, or nil.
func (p *Plan) Stamped() *corev1.Pod { return p.stamp }
