package doctor

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// benign has the reasons that mean no fault, beyond those that diagnose knows.
var benign = []string{
	rayv1.ReasonAutoscalerStarting, rayv1.ReasonAutoscalerPaused, rayv1.ReasonInitializing, rayv1.ReasonActivityUnknown,
	rayv1.ReasonSuspendRequested, rayv1.ReasonSuspendInProgress, rayv1.ReasonSuspendComplete, rayv1.ReasonResumed,
}

// IsFault reports whether the reason of a condition that is not met means that something is wrong, and not just under way.
func IsFault(reason string) bool {
	return !slices.Contains(benign, reason) && diagnose.Finding{Reason: reason}.Fault()
}

// conditionRules says, in the order of reporting, at which status each condition is a finding.
var conditionRules = []struct {
	name     string
	bad      metav1.ConditionStatus
	severity Severity
}{
	{rayv1.ConditionPermissionsGranted, metav1.ConditionFalse, Fault},
	{rayv1.ConditionStalled, metav1.ConditionTrue, Fault},
	{rayv1.ConditionReconciling, metav1.ConditionTrue, Fault},
	{rayv1.ConditionReady, metav1.ConditionFalse, Fault},
	{rayv1.ConditionAutoscalerReady, metav1.ConditionFalse, Fault},
	{rayv1.ConditionProtected, metav1.ConditionFalse, Warning},
	{rayv1.ConditionIdle, metav1.ConditionUnknown, Warning},
	{rayv1.ConditionFieldsSupported, metav1.ConditionFalse, Warning},
	{rayv1.ConditionSpecWarning, metav1.ConditionTrue, Warning},
	{rayv1.ConditionDeferred, metav1.ConditionTrue, Warning},
}

// conditions adds what the operator says of an object, unless a finding since the mark covers it.
func (e *exam) conditions(ctx context.Context, object Ref, list []metav1.Condition, mark int) {
	// A RayService's Ready only says whether it serves. The other two hold the cause.
	explained := diagnose.FirstTrue(list, rayv1.ConditionStalled, rayv1.ConditionReconciling) != nil
	for _, rule := range conditionRules {
		c := meta.FindStatusCondition(list, rule.name)
		if c == nil || c.Status != rule.bad || rule.name == rayv1.ConditionReady && explained {
			continue
		}
		cause := diagnose.Finding{Reason: c.Reason, Message: strings.TrimSuffix(c.Message, ".")}
		if !IsFault(c.Reason) || e.known(mark, c.Reason) {
			continue
		}
		switch {
		case c.Reason == rayv1.ReasonInvalidSpec || c.Reason == rayv1.ReasonValidationFailed:
			cause.Fix = fixManifest
		case rule.severity == Fault:
			cause.Message, cause.Fix = splitFix(redact.Text(c.Message))
		}
		f := faultOf(cause, object, fmt.Sprintf("condition %s has been %s for %s", c.Type, c.Status, e.age(c.LastTransitionTime.Time)))
		f.Severity = rule.severity
		f.Message = cmp.Or(f.Message, "the operator gives no message")
		e.addQuotaUse(ctx, &f, c.Message)
		e.find(f)
	}
}

const fixManifest = "Correct the manifest. `raykeeper validate -f FILE` gives the line."

// lastSentence matches a message that ends in a fix, as diagnose.Finding writes it.
var lastSentence = regexp.MustCompile(`(?s)^(.*)\. ([A-Z].*)$`)

func splitFix(text string) (message, fix string) {
	if parts := lastSentence.FindStringSubmatch(text); parts != nil {
		return parts[1], parts[2]
	}
	return strings.TrimSuffix(text, "."), ""
}

// faultOf makes a fault of one of the operator's findings. A command that ends its fix gets its own line.
func faultOf(cause diagnose.Finding, object Ref, evidence ...string) Finding {
	f := fault(object, cause.Reason, cause.Message, cause.Fix, evidence...)
	if words, command, found := strings.Cut(cause.Fix, "kubectl -n "); found && (words == "" || strings.HasSuffix(words, ": ")) {
		f.Fix, f.Commands = strings.TrimSpace(words), []string{"kubectl -n " + command}
	}
	return f
}
