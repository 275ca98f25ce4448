package raycluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// explain returns the first cause of the cluster not being ready, or nil if it is ready.
func (p *pass) explain(ctx context.Context, phase phase, seen observed) *diagnose.Finding {
	var findings []diagnose.Finding
	add := func(f *diagnose.Finding) {
		if f != nil {
			findings = append(findings, *f)
		}
	}
	add(p.memory.verdict.refusal)
	add(p.explainStuckHead(seen))
	add(explainPhase(phase, seen))
	if phase == running && headLost(p.cluster, seen) {
		add(explainLostHead(seen.head()))
	}
	if phase != suspended {
		findings = append(findings, p.blocked...)
	}
	if phase == running {
		add(explainStranger(p.cluster, seen.strangerHead, p.now))
		add(p.explainGroup(rayv1.HeadGroupName, seen, 1))
		for i := range p.cluster.Spec.WorkerGroupSpecs {
			group := &p.cluster.Spec.WorkerGroupSpecs[i]
			add(p.explainGroup(group.GroupName, seen, int(rayspec.Replicas(group))*int(rayspec.Hosts(group))))
		}
	}
	first := diagnose.First(findings)
	if first != nil && first.Reason == rayv1.ReasonStarting {
		return cmp.Or(p.inquire(ctx, seen), first)
	}
	return first
}

// inquire looks beyond the status of the Pod that has been starting for longest. A worker's turn comes
// once the head is ready, since it waits for that anyway.
func (p *pass) inquire(ctx context.Context, seen observed) *diagnose.Finding {
	var slowest *corev1.Pod
	for _, group := range slices.Sorted(maps.Keys(seen.groups)) {
		for _, pod := range seen.groups[group] {
			if pod.Spec.NodeName == "" || terminating(pod) || diagnose.PodReady(pod) || diagnose.ServeIdle(pod) {
				continue
			}
			if slowest == nil || isHead(pod) || (!isHead(slowest) && pod.CreationTimestamp.Before(&slowest.CreationTimestamp)) {
				slowest = pod
			}
		}
	}
	if slowest == nil {
		return nil
	}
	cause, next := p.inquirer.Explain(ctx, slowest, &p.memory.inquiry, p.now)
	p.wakeAt(next)
	if cause == nil {
		return nil
	}
	return &diagnose.Finding{Reason: cause.Reason, Message: diagnose.Subject(groupOf(slowest)) + ": " + cause.Message, Fix: cause.Fix}
}

func explainPhase(phase phase, seen observed) *diagnose.Finding {
	left := diagnose.Count(count(seen).pods, "Pod")
	switch phase {
	case suspended:
		return &diagnose.Finding{Reason: rayv1.ReasonSuspended, Message: "the cluster is suspended", Fix: "Set spec.suspend to false to resume it."}
	case suspending:
		return &diagnose.Finding{Reason: rayv1.ReasonSuspending, Message: "the cluster is being suspended: waiting for " + left + " to go"}
	case adopting:
		return &diagnose.Finding{Reason: rayv1.ReasonStarting, Message: "adopting Pods that have no owner"}
	case recreating:
		return &diagnose.Finding{Reason: rayv1.ReasonRecreating, Message: "the spec changed, and upgradeStrategy is Recreate: waiting for the old Pods to go"}
	case twoHeads:
		return &diagnose.Finding{
			Reason:  rayv1.ReasonMultipleHeads,
			Message: fmt.Sprintf("Pods %s and %s are both heads of this cluster", seen.heads()[0].Name, seen.heads()[1].Name),
			Fix:     "Delete the one that should not be; until then no Pod is created or deleted.",
		}
	default:
		return nil
	}
}

func explainLostHead(dead *corev1.Pod) *diagnose.Finding {
	what := "its Pod is gone"
	if dead != nil {
		what = diagnose.Pod(dead).Message
	}
	return &diagnose.Finding{
		Reason: rayv1.ReasonHeadLost, Message: "head: " + what,
		Fix: fmt.Sprintf("The annotation %s forbids another head: remove it to get one.", rayv1.AnnotationKeepHeadLost),
	}
}

func explainStranger(c *rayv1.RayCluster, head *corev1.Pod, now time.Time) *diagnose.Finding {
	if head == nil {
		return nil
	}
	if diagnose.Overdue(head, now) {
		f := diagnose.Lingering(head)
		f.Message = "head: an earlier cluster of this name has left its head behind: " + f.Message
		return &f
	}
	controller := metav1.GetControllerOf(head)
	if head.DeletionTimestamp != nil || (controller != nil && controller.Kind == "RayCluster" && controller.Name == c.Name) {
		return &diagnose.Finding{
			Reason:  rayv1.ReasonTerminating,
			Message: fmt.Sprintf("head: waiting for Pod %s, the head of an earlier cluster of this name, to go", head.Name),
		}
	}
	return diagnose.Refused("head: another Pod has the labels of this cluster's head", &diagnose.Clash{Kind: "Pod", Name: head.Name, Controller: controller})
}

// explainGroup adds what a Pod that is starting does not show itself: that it can never join, or
// what became of the Pods before it.
func (p *pass) explainGroup(group string, seen observed, want int) *diagnose.Finding {
	pods := slices.DeleteFunc(slices.Clone(seen.groups[group]), owed)
	f := diagnose.Group(group, pods, want)
	if f == nil {
		return nil
	}
	subject, crashes := diagnose.Subject(group), p.memory.crashes[group]
	last := p.census.lastLoss(client.ObjectKeyFromObject(p.cluster), p.cluster.UID)
	switch mismatch := findMismatch(pods, seen.head()); {
	case mismatch != nil && (!f.Fault() || f.Reason == rayv1.ReasonCrashLoop):
		mismatch.Message = subject + ": " + mismatch.Message
		return mismatch
	case f.Fault():
	case crashes != nil && crashes.rounds > 1:
		f.Reason, f.Fix = crashes.cause.Reason, "The next one that dies stays for a while, so that its log can be read."
		f.Message = fmt.Sprintf("%s: new Pods keep dying, most lately %s", subject, crashes.cause.Message)
	case last != nil && last.group == group && p.now.Sub(last.At) < lossExplains:
		f.Message = fmt.Sprintf("%s: recovering from the loss of %s", subject, last.Message)
	}
	return f
}

// findMismatch explains the first of the workers that has not joined, and whose Ray is not the head's.
func findMismatch(workers []*corev1.Pod, head *corev1.Pod) *diagnose.Finding {
	if head == nil || terminating(head) {
		return nil
	}
	for _, pod := range workers {
		if terminating(pod) || diagnose.PodReady(pod) || diagnose.ServeIdle(pod) {
			continue
		}
		if f := diagnose.VersionMismatch(pod, head); f != nil {
			return f
		}
	}
	return nil
}
