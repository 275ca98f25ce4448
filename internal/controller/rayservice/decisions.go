package rayservice

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// readDecisions returns the stored record if it is about the upgrade that is under way, or that the service has
// stepped back from.
func (o *observation) readDecisions() canary.Record {
	record := canary.RecordOf(o.service)
	hasMoved := record.Cluster == o.active.name
	canGoBack := o.previous.cluster != nil || (o.returning() && o.pending.cluster != nil)
	switch {
	case !o.hasChoice():
	case record.Abort != nil && (!hasMoved || canGoBack):
		return record
	case record.Abort == nil && (record.Cluster == o.pending.name || (hasMoved && o.pending.name == "" && canGoBack)):
		return record
	}
	return canary.Record{}
}

// hasChoice reports whether there is an active cluster that the service could stay on. One that a queue has suspended
// in mid-upgrade is never resumed. Without a choice, nothing is held, judged or aborted.
func (o *observation) hasChoice() bool { return o.active.cluster != nil && !o.active.suspended() }

// aborted reports whether the upgrade to the present spec has been given up.
func (o *observation) aborted() bool { return o.decided.Abort != nil }

// decisionUpdate is a write of rayv1.AnnotationRollout. An empty value removes it.
type decisionUpdate struct {
	value string
	// warning is nil unless the write aborts the upgrade.
	warning *event
}

// planDecisions aborts an upgrade that has failed its trial, and removes a record that no longer applies.
func (o *observation) planDecisions() *decisionUpdate {
	if o.trial.judged() && o.trial.verdict() == canary.Exceeded {
		evidence := o.trial.finding().Message
		return &decisionUpdate{
			value:   canary.Aborted(o.service, o.trial.next.name, evidence).String(),
			warning: &event{rayv1.ReasonErrorRateExceeded, "rolling back, since " + evidence},
		}
	}
	if o.Refusal == nil && o.decided == (canary.Record{}) && metav1.HasAnnotation(o.service.ObjectMeta, rayv1.AnnotationRollout) {
		return &decisionUpdate{}
	}
	return nil
}

// holdAt returns the most traffic that the pending cluster may have until somebody promotes it.
func (o *observation) holdAt() int32 {
	if percent, holds := canary.HoldAt(o.service); holds && o.hasChoice() && !o.decided.Promoted && !o.returning() {
		return percent
	}
	return full
}

// held returns why a healthy pending cluster gets no more traffic than it has, or nil.
func (o *observation) held() *diagnose.Finding {
	share := o.pendingShare()
	cause := &diagnose.Finding{
		Reason:  rayv1.ReasonUpgradePaused,
		Message: fmt.Sprintf("RayCluster %s is paused at %d%% of the traffic", o.pending.name, share),
		Fix:     "To go on: " + o.command("promote"),
	}
	switch {
	case o.decided.Paused && !o.returning():
	case o.holdAt() < full && share >= o.holdAt():
		cause.Reason = rayv1.ReasonUpgradeHeld
		cause.Message = fmt.Sprintf("RayCluster %s is held at %d%% of the traffic by %s", o.pending.name, share, rayv1.AnnotationHoldAt)
	default:
		return nil
	}
	if o.previews() {
		cause.Message += ", and can be tried through the Service " + desired.PreviewServeName(o.service)
	}
	return cause
}

// previews reports whether the pending cluster has a Service of its own.
func (o *observation) previews() bool {
	_, holds := canary.HoldAt(o.service)
	upgrading := o.active.cluster != nil && o.pending.cluster != nil && o.pendingFits && !o.returning()
	nameIsFree := desired.PreviewServeName(o.service) != desired.StableServeName(o.service)
	return upgrading && (holds || o.decided.Paused) && !o.proxyless(&o.pending) && nameIsFree
}

// abortCause is why a service that has gone back to its old cluster stays there.
func (o *observation) abortCause() *diagnose.Finding {
	cause := &diagnose.Finding{
		Reason:  rayv1.ReasonUpgradeAborted,
		Message: fmt.Sprintf("the upgrade to RayCluster %s was aborted, so %s runs the earlier spec", o.decided.Cluster, o.active.name),
		Fix:     "Edit the spec, or try this one again: " + o.command("retry"),
	}
	if evidence := o.decided.Abort.Evidence; evidence != "" {
		cause.Reason = rayv1.ReasonErrorRateExceeded
		cause.Message = "the upgrade was rolled back, since " + diagnose.Quote(evidence)
	}
	return cause
}

func (o *observation) goingBack(cluster string) *diagnose.Finding {
	return because(rayv1.ReasonShiftingTraffic, "moving traffic back to RayCluster "+cluster)
}

func (o *observation) command(verb string) string {
	return fmt.Sprintf("raykeeper rollout %s -n %s rayservice/%s", verb, o.service.Namespace, o.service.Name)
}
