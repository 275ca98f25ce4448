package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

// recent is how long an event counts. KubeRay's longest wait between two tries is 1000 s.
const recent = 20 * time.Minute

// lastEvent returns the object's newest recent event that passes the test, or nil.
func (e *exam) lastEvent(ctx context.Context, kind string, object metav1.Object, test func(*corev1.Event) bool) (last *corev1.Event) {
	events, err := e.events(ctx, object.GetNamespace(), kind)
	e.skip("events", "list events", object.GetNamespace(), err)
	for i := range events.Items {
		event := &events.Items[i]
		if event.InvolvedObject.UID == object.GetUID() && e.now.Sub(diagnose.SeenAt(event)) < recent && test(event) &&
			(last == nil || !diagnose.SeenAt(event).Before(diagnose.SeenAt(last))) {
			last = event
		}
	}
	return last
}

func isWarning(event *corev1.Event) bool { return event.Type == corev1.EventTypeWarning }

func (e *exam) cite(event *corev1.Event) string {
	return fmt.Sprintf("event %s, %s ago: %s", event.Reason, e.age(diagnose.SeenAt(event)), excerpt(event.Message))
}

func (e *exam) age(since time.Time) string { return duration.HumanDuration(max(e.now.Sub(since), 0)) }

// refusal explains an object that lacks children and whose conditions give no cause, as under
// KubeRay, from its ReplicaFailure condition or else its events.
func (e *exam) refusal(ctx context.Context, kind string, object metav1.Object, conditions []metav1.Condition) {
	var reason, text, origin string
	if c := diagnose.FirstTrue(conditions, rayv1.ConditionReplicaFailure); c != nil {
		reason, text, origin = c.Reason, c.Message, "condition ReplicaFailure has been True for "+e.age(c.LastTransitionTime.Time)
	} else if event := e.lastEvent(ctx, kind, object, isWarning); event != nil {
		reason, text, origin = event.Reason, event.Message, fmt.Sprintf("event %s, %s ago", event.Reason, e.age(diagnose.SeenAt(event)))
	} else {
		return
	}
	cause := diagnose.Finding{Reason: reason, Message: diagnose.Quote(text), Fix: "Mend what the message names. The operator keeps trying."}
	severity := Fault
	switch {
	case strings.HasPrefix(reason, "Invalid"):
		cause.Reason, cause.Fix = rayv1.ReasonInvalidSpec, fixManifest
	case reason == "AutoscalerServiceAccountNotFound":
		cause.Reason, cause.Fix = rayv1.ReasonServiceAccountMissing, diagnose.FixAccount
	case strings.Contains(text, "forbidden") || strings.Contains(text, "denied the request") || strings.Contains(text, " is invalid"):
		// Only the text of the API server's answer is left.
		cause = diagnose.Refusal("the operator is refused", &apierrors.StatusError{
			ErrStatus: metav1.Status{Reason: metav1.StatusReasonForbidden, Message: text},
		})
	case reason != rayv1.ReasonClusterNotFound && !strings.HasPrefix(reason, "FailedCreate"):
		// Such events are also written for errors that pass, as while a dashboard starts.
		severity = Warning
	}
	f := faultOf(cause, refTo(kind, object), origin)
	f.Severity = severity
	e.addQuotaUse(ctx, &f, text)
	e.find(f)
}

// addQuotaUse shows, if a quota is the cause, the ResourceQuotas that the refusal names as they stand now.
func (e *exam) addQuotaUse(ctx context.Context, f *Finding, refusal string) {
	if f.Reason != rayv1.ReasonQuotaExceeded {
		return
	}
	quotas, err := e.kube.CoreV1().ResourceQuotas(f.Object.Namespace).List(ctx, metav1.ListOptions{})
	e.skip("the use of quotas", "list resourcequotas", f.Object.Namespace, err)
	var lines []string
	for _, quota := range quotas.Items {
		if !strings.Contains(refusal, "quota: "+quota.Name+",") && !strings.Contains(refusal, "quota: "+quota.Name+":") {
			continue
		}
		uses := listed(quota.Status.Hard, func(name corev1.ResourceName, hard resource.Quantity) string {
			return fmt.Sprintf("%s %s of %s", name, new(quota.Status.Used[name]), &hard)
		})
		lines = append(lines, fmt.Sprintf("ResourceQuota %s has used %s", quota.Name, uses))
	}
	f.Evidence = append(lines, f.Evidence...)
}
