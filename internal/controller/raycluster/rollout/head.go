package rollout

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/activity"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/pods"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/raypod"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// HeadDue reports whether the cluster has a head that is to be replaced.
func (seen Observed) HeadDue() bool {
	head := seen.Pods.Head()
	return head != nil && seen.Due(seen.RayCluster, head)
}

// planHead replaces a head that is due, unless something that runs would end with it.
func (p *Plan) planHead(seen Observed) {
	if !seen.HeadDue() {
		return
	}
	head := seen.Pods.Head()
	if raypod.Terminating(head) {
		// Whoever deleted it has decided about the workers.
		p.Moves.Restart = pods.RestartHead
		return
	}
	p.head = headObstacle(seen, head)
	if p.head != nil {
		return
	}
	p.Moves.Restart = pods.RestartAll
	if workersOutlive(seen, head) {
		p.Moves.Restart = pods.RestartHead
	}
}

func headObstacle(seen Observed, head *corev1.Pod) *diagnose.Finding {
	notWaiting := fmt.Sprintf("To end all work and go on, run: raykeeper rollout restart -n %s %s --now", seen.Namespace, seen.Name)
	waiting := func(format string, args ...any) *diagnose.Finding {
		message := "the head is replaced once no job or driver runs, and new RayJobs wait: " + fmt.Sprintf(format, args...)
		return &diagnose.Finding{Reason: rayv1.ReasonHeadUpdatePending, Message: message, Fix: notWaiting}
	}
	switch {
	case seen.KeepsHeadLost():
		return &diagnose.Finding{
			Reason:  rayv1.ReasonHeadOutdated,
			Message: "the head is outdated, but the annotation " + rayv1.AnnotationKeepHeadLost + " forbids another",
			Fix:     "Remove that annotation, or revert the edit.",
		}
	case seen.Outdated[head.Name].Restart && strings.HasSuffix(seen.Annotations[rayv1.AnnotationRestart], rayv1.RestartNow):
		return nil
	case activity.RunningHead(seen.Pods) == nil:
		return nil
	case len(seen.Begun()) > 0:
		return waiting("waiting for %s", diagnose.Some(seen.Begun()))
	case seen.WorkFault != nil:
		f := seen.WorkFault.About("the head is outdated, but may be running jobs")
		f.Fix += " " + notWaiting
		return &f
	case seen.Work != nil && len(seen.Work.Running) > 0:
		return waiting("waiting for %s", diagnose.Quote(diagnose.Some(seen.Work.Running)))
	case seen.Work == nil || !rayspec.HeadUpdatePending(seen.RayCluster):
		// The hold is stored first. A RayJob has then either begun, or will see it.
		return waiting("asking Ray what runs")
	}
	return nil
}

// workersOutlive reports whether the workers can go on under the next head: its state is stored elsewhere, and
// nothing has changed but the head's own group.
func workersOutlive(seen Observed, head *corev1.Pod) bool {
	outdated := seen.Outdated[head.Name]
	beyondHead := func(field string) bool { return !strings.HasPrefix(field, "headGroupSpec.") }
	return head.Annotations[rayv1.AnnotationFaultTolerance] == "true" && len(seen.Outdated) == 1 &&
		!outdated.Restart && !slices.ContainsFunc(outdated.Fields, beyondHead)
}
