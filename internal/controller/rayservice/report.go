package rayservice

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/reconcile"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// report stores the status if it has changed, and then writes the events that tell of the change.
func report(ctx context.Context, pass *reconcile.Pass, seen *observation, next step, applied outcome) error {
	pass.WakeAt(next.due)
	status, cause := buildStatus(seen, next, applied)
	if stored, err := pass.Report(ctx, status); !stored {
		return err
	}
	announce(ctx, pass, next.events)
	passed := diagnose.FirstTrue(status.Conditions, rayv1.ConditionErrorRateAcceptable)
	if passed != nil && !meta.IsStatusConditionTrue(seen.service.Status.Conditions, passed.Type) {
		pass.Note(ctx, passed.Type, "%s", passed.Message)
	}
	for _, warning := range newWarnings(seen.service.Status.Conditions, status.Conditions, cause, applied.blocked) {
		pass.Warn(ctx, warning.reason, "%s", warning.message)
	}
	return nil
}

func announce(ctx context.Context, pass *reconcile.Pass, events []event) {
	for _, e := range events {
		pass.Note(ctx, e.reason, "%s", e.message)
	}
}

// newWarnings returns the faults that the old conditions did not show. A blocked write has had its event already.
func newWarnings(old, now []metav1.Condition, cause *diagnose.Finding, blocked []diagnose.Finding) (warnings []event) {
	if hasTimedOut(now) && !hasTimedOut(old) {
		warnings = append(warnings, event{"RayServiceInitializingTimeout", meta.FindStatusCondition(now, rayv1.ConditionReady).Message})
	}
	if !isKnown(cause) || !cause.Fault() || slices.Contains(blocked, *cause) {
		return warnings
	}
	if slices.ContainsFunc(old, func(c metav1.Condition) bool { return c.Reason == cause.Reason }) {
		return warnings
	}
	reason := cause.Reason
	if reason == rayv1.ReasonInvalidSpec {
		reason = "InvalidRayServiceSpec"
	}
	return append(warnings, event{reason, cause.String()})
}
