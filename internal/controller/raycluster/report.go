package raycluster

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/autoscaling"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/feature"
	"github.com/raykeeper/raykeeper/internal/controller/raycluster/rollout"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// progressInterval spaces out the status writes that only count Pods as they start.
const progressInterval = time.Second

// report stores the status if it changed, and then writes an event for each new fault in it.
func (s *state) report(ctx context.Context, pass *feature.Pass, seen observed, done outcome) error {
	old, status := &seen.Status, nextStatus(seen, done)
	if due := s.reported.Add(progressInterval); pass.Now.Before(due) && onlyProgress(old, status) {
		pass.WakeAt(due)
		return nil
	}
	if stored, err := pass.Report(ctx, status); !stored {
		return err
	}
	s.reported = time.Now()
	rollout.Announce(ctx, pass, old.Conditions, status.Conditions)
	if lost := newLoss(old, status); lost != nil {
		pass.Warn(ctx, lost.Reason, "%s", lost.Message)
	}
	for _, fault := range newFaults(seen, done, status) {
		if fault.Reason == rayv1.ReasonInvalidSpec {
			fault.Reason = "InvalidRayClusterSpec" // That is KubeRay's name for the event.
		}
		pass.Warn(ctx, fault.Reason, "%s", fault)
	}
	return nil
}

// newFaults returns what the new status shows and the old does not. Blocked steps and lost Pods have events of their own.
func newFaults(seen observed, done outcome, status *rayv1.RayClusterStatus) (faults []diagnose.Finding) {
	old, cause := seen.Status.Conditions, ptr.Deref(done.readyCause(seen), diagnose.Finding{})
	lost := ptr.Deref(newLoss(&seen.Status, status), metav1.Condition{})
	announced := slices.Contains(done.blocked, cause) || cause.Reason == lost.Reason || cause.Reason == diagnose.ReadyReason(old)
	if cause.Reason != "" && cause.Fault() && !announced {
		faults = append(faults, cause)
	}
	if f := autoscaling.NewFault(old, done.autoscaler); f != nil && !slices.Contains(done.blocked, *f) && f.Reason != cause.Reason {
		faults = append(faults, *f)
	}
	for condition, f := range map[string]*diagnose.Finding{
		rayv1.ConditionFieldsSupported: diagnose.Notes(rayv1.ReasonNotImplemented, seen.verdict.Unsupported),
		rayv1.ConditionSpecWarning:     diagnose.Notes(rayv1.ConditionSpecWarning, seen.verdict.Warnings),
	} {
		if f != nil && meta.FindStatusCondition(old, condition) == nil {
			faults = append(faults, *f)
		}
	}
	return faults
}

// onlyProgress reports whether a cluster was starting, or new, and still is starting. The same goes for rolling out.
func onlyProgress(old, status *rayv1.RayClusterStatus) bool {
	reason := diagnose.ReadyReason(status.Conditions)
	if (reason != rayv1.ReasonStarting && reason != rayv1.ReasonRollingOut) || newLoss(old, status) != nil {
		return false
	}
	asBefore := diagnose.ReadyReason(old.Conditions) == reason && old.ObservedGeneration == status.ObservedGeneration
	return len(old.Conditions) == 0 || (asBefore && !equality.Semantic.DeepEqual(old, status))
}

// newLoss returns the loss of a Pod that status has and old has not, or nil.
func newLoss(old, status *rayv1.RayClusterStatus) *metav1.Condition {
	was := meta.FindStatusCondition(old.Conditions, rayv1.ConditionLastPodLoss)
	is := meta.FindStatusCondition(status.Conditions, rayv1.ConditionLastPodLoss)
	if is == nil || (was != nil && was.Message == is.Message && was.LastTransitionTime.Equal(&is.LastTransitionTime)) {
		return nil
	}
	return is
}

// finalize is the pass over a cluster that is being deleted.
func (s *state) finalize(ctx context.Context, pass *feature.Pass, seen observed) error {
	waiting := s.cleanup.Advance(ctx, pass, &s.pods, seen.Observed)
	if waiting == nil {
		return nil
	}
	status, _ := podStatus(s.pods.Observe(seen.Cluster, seen.Refusal).Cluster, waiting)
	_, err := pass.Report(ctx, status)
	return err
}
