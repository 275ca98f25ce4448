package diagnose

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Issuance is the status that cert-manager reports for a Certificate or an Issuer.
type Issuance struct {
	object *unstructured.Unstructured
	status struct {
		Conditions []metav1.Condition `json:"conditions"`
		Revision   int64              `json:"revision"`
		NotAfter   metav1.Time        `json:"notAfter"`
	}
}

// IssuanceOf reads an object's status. One that cannot be read counts as empty.
func IssuanceOf(object *unstructured.Unstructured) Issuance {
	i := Issuance{object: object}
	status, _ := object.Object["status"].(map[string]any)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(status, &i.status) != nil {
		return Issuance{object: object}
	}
	return i
}

// Current reports whether the present spec has been issued, and nothing more is under way.
func (i Issuance) Current() bool {
	ready := meta.FindStatusCondition(i.status.Conditions, "Ready")
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == i.object.GetGeneration() && !i.UnderWay()
}

// Usable reports whether the Secret holds a valid certificate, if perhaps one of an earlier spec.
// Without a revision, notAfter may be that of a certificate left by another CA.
func (i Issuance) Usable(now time.Time) bool {
	return meta.IsStatusConditionTrue(i.status.Conditions, "Ready") || (i.status.Revision > 0 && now.Before(i.status.NotAfter.Time))
}

// UnderWay reports whether cert-manager is issuing a certificate.
func (i Issuance) UnderWay() bool { return meta.IsStatusConditionTrue(i.status.Conditions, "Issuing") }

// Cause explains an object that is not Current.
func (i Issuance) Cause(now time.Time) Finding {
	kind, name := i.object.GetKind(), i.object.GetName()
	subject := fmt.Sprintf("%s %q", kind, name)
	command := fmt.Sprintf("kubectl -n %s describe %ss.cert-manager.io %s", i.object.GetNamespace(), strings.ToLower(kind), name)

	// Where cert-manager cannot remove this condition after a success, it sets the reason Issued.
	issuing := meta.FindStatusCondition(i.status.Conditions, "Issuing")
	if issuing != nil && issuing.Status == metav1.ConditionFalse && issuing.Reason != "Issued" {
		return Finding{
			Reason:  rayv1.ReasonCertificateFailed,
			Message: "cert-manager cannot issue " + subject + ": " + Quote(cmp.Or(issuing.Message, issuing.Reason)),
			Fix:     "Mend the cause. cert-manager may wait hours to try again, unless you run cmctl renew. See: " + command,
		}
	}
	if i.status.Revision > 0 && !i.status.NotAfter.IsZero() && !now.Before(i.status.NotAfter.Time) {
		return Finding{
			Reason:  rayv1.ReasonCertificateFailed,
			Message: subject + " expired at " + Time(i.status.NotAfter.Time),
			Fix:     "Check that cert-manager runs. See: " + command,
		}
	}
	message := "waiting for cert-manager to make " + subject + " ready"
	ready := meta.FindStatusCondition(i.status.Conditions, "Ready")
	if ready != nil && ready.Status != metav1.ConditionTrue && ready.Message != "" {
		message += ": " + Quote(ready.Message)
	}
	return Finding{rayv1.ReasonCertificatePending, message, "If that lasts, check that cert-manager runs, and: " + command}
}
