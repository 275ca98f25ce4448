package pods

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/kube/children"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// Explain returns the first cause of the cluster not being ready, or nil if it is ready. It reads
// events and Nodes only for a Pod that is slow to start and does not say why.
func (k *Keeper) Explain(ctx context.Context, pass *feature.Pass, seen Observed, phase Phase) *diagnose.Finding {
	cause := explain(seen, phase, pass.Blocked, k.crashes.byGroup)
	if cause == nil || cause.Reason != rayv1.ReasonStarting {
		return cause
	}
	slowest := slowestPod(seen.Pods, seen.Moves)
	if slowest == nil {
		return cause
	}
	found, next := k.Inquirer.Explain(ctx, slowest, &k.inquiry, pass.Now)
	pass.WakeAt(next)
	if found == nil {
		return cause
	}
	return new(found.About(diagnose.Subject(raypod.Group(slowest))))
}

func explain(seen Observed, phase Phase, blocked []diagnose.Finding, crashes map[string]groupCrashes) *diagnose.Finding {
	var findings []diagnose.Finding
	add := func(f *diagnose.Finding) {
		if f != nil {
			findings = append(findings, *f)
		}
	}
	add(seen.Refusal)
	add(explainStuckHead(seen))
	add(explainPhase(seen, phase))
	if phase != Suspended {
		findings = append(findings, blocked...)
	}
	if phase == Running {
		add(explainForeignHead(seen))
		add(explainGroup(seen, rayv1.HeadGroupName, 1, crashes[rayv1.HeadGroupName]))
		for i := range seen.Spec.WorkerGroupSpecs {
			group := &seen.Spec.WorkerGroupSpecs[i]
			add(explainGroup(seen, group.GroupName, int(rayspec.Replicas(group))*int(rayspec.Hosts(group)), crashes[group.GroupName]))
		}
	}
	return diagnose.First(findings)
}

// starting reports whether a Pod has yet to join Ray.
func starting(pod *corev1.Pod) bool {
	return !raypod.Terminating(pod) && !diagnose.PodWorks(pod)
}

// slowestPod returns the scheduled Pod that has been starting for longest, or nil. A head comes before
// any worker, since workers wait for it anyway.
func slowestPod(pods raypod.Groups, moves Moves) (slowest *corev1.Pod) {
	for pod := range pods.All() {
		if pod.Spec.NodeName == "" || !starting(pod) || moves.Leaving[pod.Name] != Staying {
			continue
		}
		if slowest == nil || raypod.IsHead(pod) || (!raypod.IsHead(slowest) && pod.CreationTimestamp.Before(&slowest.CreationTimestamp)) {
			slowest = pod
		}
	}
	return slowest
}

// explainStuckHead says what the user must do about a head that is overdue and still counts.
func explainStuckHead(seen Observed) *diagnose.Finding {
	for _, head := range seen.Pods.Heads() {
		if diagnose.Overdue(head, seen.Now) {
			f := diagnose.Lingering(head)
			f.Message = "head: " + f.Message + ". It is not replaced, since " + headObstacle(seen.Cluster, head)
			return &f
		}
	}
	return nil
}

func explainPhase(seen Observed, phase Phase) *diagnose.Finding {
	var f diagnose.Finding
	switch heads := seen.Pods.Heads(); {
	case phase == Suspended:
		f.Reason, f.Message = rayv1.ReasonSuspended, "the cluster is suspended"
		f.Fix = diagnose.FixSuspended(seen.RayCluster)
		if !ptr.Deref(seen.Spec.Suspend, false) && rayspec.Asleep(seen.RayCluster) {
			f.Fix = fmt.Sprintf("A RayJob that selects it wakes it, as does: raykeeper resume -n %s %s", seen.Namespace, seen.Name)
		}
		if seen.Annotations[rayv1.AnnotationSuspended] == rayv1.SuspendedIdle {
			f.Message += ", since it was idle"
		}
	case phase == Suspending:
		left := diagnose.Count(len(seen.Pods.Filter(exists)), "Pod")
		f.Reason, f.Message = rayv1.ReasonSuspending, "the cluster is being suspended: waiting for "+left+" to go"
	case phase == Adopting:
		f.Reason, f.Message = rayv1.ReasonStarting, "adopting Pods that have no owner"
	case phase == Recreating && seen.Moves.Restart != RestartNothing:
		f.Reason, f.Message = rayv1.ReasonRecreating, "the head is being replaced: waiting for the old Pods to go"
	case phase == Recreating:
		f.Reason, f.Message = rayv1.ReasonRecreating, "the spec changed, and upgradeStrategy is Recreate: waiting for the old Pods to go"
	case phase == TwoHeads && len(heads) > 1:
		f.Reason = rayv1.ReasonMultipleHeads
		f.Message = fmt.Sprintf("Pods %s and %s are both heads of this cluster", heads[0].Name, heads[1].Name)
		f.Fix = "Delete the one that should not be; until then no Pod is created or deleted."
	case phase == TwoHeads:
		f.Reason, f.Message = rayv1.ReasonStarting, "one of two heads has just gone"
	case phase == Running && headLost(seen):
		f.Reason, f.Message = rayv1.ReasonHeadLost, "head: its Pod is gone"
		if dead := seen.Pods.Head(); dead != nil {
			f.Message = "head: " + diagnose.Pod(dead).Message
		}
		f.Fix = fmt.Sprintf("The annotation %s forbids another head: remove it to get one.", rayv1.AnnotationKeepHeadLost)
	default:
		return nil
	}
	return &f
}

func explainForeignHead(seen Observed) *diagnose.Finding {
	head := seen.ForeignHead
	if head == nil {
		return nil
	}
	if diagnose.Overdue(head, seen.Now) {
		return new(diagnose.Lingering(head).About("head: an earlier cluster of this name has left its head behind"))
	}
	controller := metav1.GetControllerOf(head)
	if raypod.Terminating(head) || (controller != nil && controller.Kind == "RayCluster" && controller.Name == seen.Name) {
		return &diagnose.Finding{
			Reason:  rayv1.ReasonTerminating,
			Message: fmt.Sprintf("head: waiting for Pod %s, the head of an earlier cluster of this name, to go", head.Name),
		}
	}
	return diagnose.Refused("head: another Pod has the labels of this cluster's head", children.Clash(head))
}

// explainGroup adds what a Pod that is starting does not show itself: that it can never join, or
// what became of the Pods before it.
func explainGroup(seen Observed, group string, want int, crashes groupCrashes) *diagnose.Finding {
	pods := slices.DeleteFunc(slices.Clone(seen.Pods[group]), func(pod *corev1.Pod) bool {
		return raypod.Reserved(pod) || seen.Moves.Leaving[pod.Name] >= Draining
	})
	if _, moves := seen.Moves.Surge[group]; moves && seen.Moves.RollsOut {
		// The old workers make up the number, but a new one that does not start stops the rollout.
		pods = slices.DeleteFunc(pods, raypod.Terminating)
		want = len(pods)
	}
	f := diagnose.Group(group, pods, want)
	if f == nil {
		return nil
	}
	subject, lost := diagnose.Subject(group), seen.lastLoss
	switch mismatch := findMismatch(pods, seen.Pods.Head()); {
	case mismatch != nil && (!f.Fault() || f.Reason == rayv1.ReasonCrashLoop):
		return new(mismatch.About(subject))
	case f.Fault():
	case crashes.rounds > 1:
		f.Reason, f.Fix = crashes.cause.Reason, "The next one that dies stays for a while, so that its log can be read."
		f.Message = fmt.Sprintf("%s: new Pods keep dying, most lately %s", subject, crashes.cause.Message)
	case lost != nil && lost.group == group && seen.Now.Sub(lost.At) < lossExplains:
		f.Message = fmt.Sprintf("%s: recovering from the loss of %s", subject, lost.Message)
	}
	return f
}

// findMismatch explains the first of the workers that has not joined, and whose Ray is not the head's.
func findMismatch(workers []*corev1.Pod, head *corev1.Pod) *diagnose.Finding {
	if head == nil || raypod.Terminating(head) {
		return nil
	}
	for _, pod := range workers {
		if !starting(pod) {
			continue
		}
		if f := diagnose.VersionMismatch(pod, head); f != nil {
			return f
		}
	}
	return nil
}
