package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// Explain returns why the cluster is not ready, given the cause that its Pods alone show, which may be nil. A cluster is
// not ready during a rollout, so that whoever waits for an edit waits for all of it.
func Explain(seen Observed, plan Plan, cause *diagnose.Finding) *diagnose.Finding {
	head := seen.Pods.Head()
	switch faulty := cause != nil && cause.Fault(); {
	case plan.head != nil && !faulty:
		return plan.head
	case !plan.Moves.RollsOut || head == nil || !diagnose.PodReady(head):
		return cause
	case faulty || (cause != nil && slices.Contains(noRoom, cause.Reason)):
		return new(stopped(*cause))
	case seen.NodesFault != nil:
		return new(seen.NodesFault.About("the rollout waits"))
	}
	var steps []string
	for _, g := range plan.groups {
		if g.atMax && len(g.outgoing) > 0 {
			return noRoomBelowMax(g)
		}
		steps = append(steps, g.describe(seen))
	}
	if len(steps) == 0 {
		steps = []string{"waiting for the last outdated workers to go"}
	}
	return &diagnose.Finding{Reason: rayv1.ReasonRollingOut, Message: diagnose.Some(steps)}
}

// noRoom holds the reasons for which a new worker would start if an old one went.
var noRoom = []string{rayv1.ReasonQuotaExceeded, rayv1.ReasonUnschedulable, rayv1.ReasonSchedulingGated}

const withoutSurge = "set the annotation " + rayv1.AnnotationMaxUnavailable + " to 1, so that a worker goes before its replacement comes."

// stopped puts a fault of new workers in the light of the rollout, and names the way on.
func stopped(cause diagnose.Finding) diagnose.Finding {
	if slices.Contains(noRoom, cause.Reason) {
		cause.Fix += " Or " + withoutSurge
		return cause.About("the rollout has no room to surge, and the old workers run on")
	}
	cause.Fix = strings.TrimSpace("If the edit is at fault, correct or revert it. " + cause.Fix)
	return cause.About("the rollout has stopped, and the old workers run on")
}

func noRoomBelowMax(g progress) *diagnose.Finding {
	return &diagnose.Finding{
		Reason: rayv1.ReasonNoRoomToSurge,
		Message: fmt.Sprintf("the rollout has no room to surge, and the old workers run on: %s is at its maxReplicas of %d, "+
			"beyond which Ray's sidecar stops workers", diagnose.Subject(g.group), g.wanted),
		Fix: "Raise maxReplicas, or " + withoutSurge,
	}
}

func (g progress) describe(seen Observed) string {
	text := fmt.Sprintf("%s: %d of %s up to date", diagnose.Subject(g.group), g.joined, diagnose.Count(g.wanted, "replica"))
	if starting := g.current - g.joined; starting > 0 {
		text += fmt.Sprintf(", %d starting", starting)
	}
	if len(g.draining) > 0 {
		text += fmt.Sprintf(", %d draining", len(g.draining))
	}
	if waits := g.waits(seen); len(waits) > 0 {
		text += "; " + waits[0]
	}
	return text
}

// waits says what each of the group's drains waits for.
func (g progress) waits(seen Observed) (waits []string) {
	for _, d := range g.draining {
		if seen.NodesFault != nil || d.Has(func(pod *corev1.Pod) bool { return seen.Holdings[pod.Name] != "" }) {
			waits = append(waits, fmt.Sprintf("%s, until %s at the latest", d.holds(seen), diagnose.Time(d.deadline)))
		}
	}
	return waits
}

// holds names the work of the replica's first Pod that has any.
func (d drain) holds(seen Observed) string {
	for _, pod := range d.Replica {
		if work := seen.Holdings[pod.Name]; work != "" {
			return fmt.Sprintf("Pod %s holds %s", pod.Name, work)
		}
	}
	return fmt.Sprintf("Pod %s may hold work", d.Replica[0].Name)
}

// Show writes the conditions UpToDate and Draining. unjudged, unless it is nil, is why some Pods cannot be compared.
func Show(conditions diagnose.Conditions, seen Observed, plan Plan, unjudged *diagnose.Finding) {
	var waits []string
	for _, g := range plan.groups {
		waits = append(waits, g.waits(seen)...)
	}
	var draining *diagnose.Finding
	switch {
	case len(waits) > 0:
		draining = &diagnose.Finding{Reason: rayv1.ReasonWaitingForWork, Message: diagnose.Some(waits)}
	case len(plan.groups) > 0 && seen.NodesFault != nil && !plan.Moves.RollsOut:
		// During a rollout, Ready says this.
		draining = new(seen.NodesFault.About("workers wait to be drained"))
	}
	conditions.Show(rayv1.ConditionDraining, true, draining)

	switch {
	case len(seen.Outdated) > 0:
		conditions.Set(rayv1.ConditionUpToDate, false, outdatedReason(seen, plan), describeOutdated(seen))
	case unjudged != nil:
		message := unjudged.About("some Pods are from another spec").String()
		conditions.SetStatus(rayv1.ConditionUpToDate, metav1.ConditionUnknown, unjudged.Reason, message)
	default:
		// kubectl shows the message in a column, which is to be empty while all is well.
		conditions.Set(rayv1.ConditionUpToDate, true, rayv1.ReasonUpToDate, "")
	}
}

func outdatedReason(seen Observed, plan Plan) string {
	switch {
	case seen.HeadDue() && !seen.KeepsHeadLost():
		return rayv1.ReasonHeadUpdatePending
	case plan.Moves.RollsOut || seen.Recreates():
		return rayv1.ReasonRollingOut
	default:
		return rayv1.ReasonOutdated
	}
}

func describeOutdated(seen Observed) string {
	all := seen.Pods.Filter(func(pod *corev1.Pod) bool { return !raypod.Reserved(pod) })
	return fmt.Sprintf("%d of %s outdated by %s", len(seen.Outdated), diagnose.Count(len(all), "Pod"), diagnose.Some(seen.Causes()))
}

// Announce writes an event when Pods become outdated, and when they no longer are.
func Announce(ctx context.Context, pass *feature.Pass, old, conditions []metav1.Condition) {
	was, is := meta.FindStatusCondition(old, rayv1.ConditionUpToDate), meta.FindStatusCondition(conditions, rayv1.ConditionUpToDate)
	switch {
	case was == nil || is == nil || was.Reason == is.Reason:
	case is.Reason == rayv1.ReasonOutdated:
		pass.Warn(ctx, is.Reason, "%s. %s", is.Message, diagnose.FixOutdated)
	case is.Status == metav1.ConditionFalse:
		pass.Note(ctx, is.Reason, "%s", is.Message)
	case is.Status == metav1.ConditionTrue:
		pass.Note(ctx, is.Reason, "no Pod is outdated any more")
	}
}
