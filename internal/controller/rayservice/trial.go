package rayservice

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/canary"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/model/rayspec"
)

// trial is an upgrade under rayv1.AnnotationMaxErrorRate. An incremental one is judged at each step, and any other
// from the move of its traffic until the old cluster is deleted.
type trial struct {
	next, old clusterState
	limit     float64
	// share is the new cluster's percentage of the traffic. While it is 0, the requests are only counted.
	share int32
	// reading is nil until the meter has one of this stage.
	reading *reading
}

// id stays the same when the two clusters change roles, so that the meter keeps the old one's requests.
func (t *trial) id() string { return t.next.name + "/" + t.old.name }

func (t *trial) stage() string { return fmt.Sprint(t.share, "%") }

// judged reports whether there is a trial, and its cluster has traffic.
func (t *trial) judged() bool { return t != nil && t.share > 0 }

// verdict may be called only if judged is true.
func (t *trial) verdict() canary.Verdict {
	if t.reading == nil {
		return canary.TooFew
	}
	return t.reading.verdict
}

// take uses the meter's latest reading, which may be nil, unless it is from before the last move or edit.
func (t *trial) take(latest *reading) {
	if latest != nil && latest.stage == t.stage() && latest.limit == t.limit {
		t.reading = latest
	}
}

// currentTrial returns nil if no cluster is being judged, or about to be.
func (o *observation) currentTrial() *trial {
	limit, limited := canary.Limit(o.service)
	switch {
	case !limited || o.Refusal != nil || o.aborted() || !o.hasChoice() || o.currentPhase() != serving || o.paused():
		return nil
	case o.pending.cluster != nil && o.pendingFits && !o.returning():
		return &trial{next: o.pending, old: o.active, limit: limit, share: o.pendingShare()}
	case o.pending.name == "" && o.activeFits && o.previous.cluster != nil && !rayspec.Incremental(o.service):
		return &trial{next: o.active, old: o.previous, limit: limit, share: full}
	}
	return nil
}

// finding words the verdict, with the counts behind it.
func (t *trial) finding() diagnose.Finding {
	r, limit := ptr.Deref(t.reading, reading{}), fmt.Sprintf("%g%%", t.limit)
	counts := fmt.Sprintf("RayCluster %s: %s; RayCluster %s before it: %s", t.next.name, r.next, t.old.name, r.old)
	switch verdict := t.verdict(); {
	case verdict == canary.Exceeded:
		return *because(rayv1.ReasonErrorRateExceeded, "the error rate is past the limit of "+limit+". "+counts)
	case verdict == canary.Within:
		return *because(rayv1.ReasonWithinLimit, "the error rate is within the limit of "+limit+". "+counts)
	case verdict == canary.NoWorse:
		return *because(rayv1.ReasonNoWorse, "the error rate is past the limit of "+limit+", but no worse than before. "+counts)
	case r.missing != "":
		return *because(rayv1.ReasonMetricsMissing, "Serve's request metrics cannot be read. "+diagnose.Quote(r.missing))
	case verdict == canary.Unmeasured:
		return *because(rayv1.ReasonTooFewRequests, "waiting for the request metrics of every Pod. "+counts)
	}
	const tooFew = "too few requests to judge the error rate, which takes at least %d. %s"
	return *because(rayv1.ReasonTooFewRequests, fmt.Sprintf(tooFew, canary.Needed(t.limit), counts))
}

// awaitedVerdict returns why the upgrade may not go on for want of a pass, or nil.
func (o *observation) awaitedVerdict() *diagnose.Finding {
	if !o.trial.judged() || o.trial.verdict().Passes() {
		return nil
	}
	if o.trial.verdict() == canary.Exceeded {
		return o.goingBack(o.trial.old.name) // That is stored in this pass, and carried out in the next.
	}
	if o.decided.Waived {
		return nil
	}
	cause := o.trial.finding()
	cause.Fix = "To go on without a verdict: " + o.command("promote")
	if cause.Reason == rayv1.ReasonMetricsMissing {
		cause.Fix = "Check that the operator can reach the metrics port of Ray's Pods. " + cause.Fix
	}
	return &cause
}

// trialCause is what is unfinished while the active cluster is judged against the one that it has replaced, or nil.
func (o *observation) trialCause() *diagnose.Finding {
	if !o.trial.judged() {
		return nil
	}
	const watching = "RayCluster %s takes the traffic, and %s stays to go back to until its deletion delay ends"
	return cmp.Or(o.awaitedVerdict(), because(rayv1.ReasonWatchingErrors, fmt.Sprintf(watching, o.active.name, o.previous.name)))
}

// showTrial writes the condition ErrorRateAcceptable, and the counts in it as fields.
func showTrial(conditions diagnose.Conditions, seen *observation, status *rayv1.RayServiceStatus) {
	const kind = rayv1.ConditionErrorRateAcceptable
	t := seen.trial
	switch {
	case seen.aborted() && seen.decided.Abort.Evidence != "":
		conditions.Show(kind, false, because(rayv1.ReasonErrorRateExceeded, seen.decided.Abort.Evidence))
		return
	case !t.judged():
		conditions.Show(kind, false, nil)
		status.RecentRequests = nil
		return
	}
	finding, holds := t.finding(), metav1.ConditionUnknown
	if t.verdict().Passes() {
		holds = metav1.ConditionTrue
	} else if t.verdict() == canary.Exceeded {
		holds = metav1.ConditionFalse
	}
	// KubeRay's CRD prunes the fields, so they are written only when the condition is.
	if shown := meta.FindStatusCondition(status.Conditions, kind); shown == nil || shown.Message != finding.String() {
		r := ptr.Deref(t.reading, reading{})
		status.RecentRequests = []rayv1.ClusterRequests{
			{RayClusterName: t.next.name, Requests: r.next.Requests, Failed: r.next.Failed},
			{RayClusterName: t.old.name, Requests: r.old.Requests, Failed: r.old.Failed},
		}
	}
	conditions.SetStatus(kind, holds, finding.Reason, finding.String())
}
