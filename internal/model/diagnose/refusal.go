package diagnose

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/validate"
)

// shownErrors is how many faults of one manifest a message spells out.
const shownErrors = 5

// FixAccount is the fix for a ServiceAccount that does not exist.
const FixAccount = "Create the ServiceAccount, or correct serviceAccountName."

// Invalid explains why a manifest is refused.
func Invalid(errs field.ErrorList) Finding {
	var parts []string
	for _, err := range errs[:min(len(errs), shownErrors)] {
		parts = append(parts, Quote(err.Error()))
	}
	if more := len(errs) - shownErrors; more > 0 {
		parts = append(parts, fmt.Sprintf("And %d more", more))
	}
	return Finding{Reason: rayv1.ReasonInvalidSpec, Message: strings.Join(parts, ". ")}
}

// Notes joins the remarks on a valid manifest. It returns nil if there are none.
func Notes(reason string, notes []validate.Note) *Finding {
	if len(notes) == 0 {
		return nil
	}
	var parts []string
	for _, note := range notes {
		parts = append(parts, note.Field+": "+Quote(note.Message))
	}
	return &Finding{Reason: reason, Message: strings.Join(parts, ". ")}
}

// Clash is the error for a needed name that somebody else's object holds.
type Clash struct {
	Kind, Name string
	// Controller is nil when the object has none.
	Controller *metav1.OwnerReference
}

func (c *Clash) Error() string {
	if c.Controller == nil {
		return fmt.Sprintf("%s %q already exists and was not made for this object", c.Kind, c.Name)
	}
	owner := c.Controller
	return fmt.Sprintf("%s %q already exists and belongs to %s %q (UID %s)", c.Kind, c.Name, owner.Kind, owner.Name, owner.UID)
}

// MissingAccount is the error for a ServiceAccount that a Pod template names, and that does not exist.
type MissingAccount struct{ Namespace, Name string }

func (m *MissingAccount) Error() string {
	return fmt.Sprintf("ServiceAccount %q does not exist", m.Name)
}

// Altered is the error for an object that admission changed so that it cannot serve.
type Altered struct{ What, From, To string }

func (a *Altered) Error() string {
	return fmt.Sprintf("admission changed %s from %q to %q", a.What, a.From, a.To)
}

// Refused is Refusal for a request that may have succeeded, which gives nil.
func Refused(attempt string, err error) *Finding {
	if err == nil {
		return nil
	}
	return new(Refusal(attempt, err))
}

// Refusal explains a failed request. attempt says what was tried, such as `head: cannot create its Pod`.
func Refusal(attempt string, err error) Finding {
	var (
		clash   *Clash
		missing *MissingAccount
		altered *Altered
	)
	f := Finding{Message: attempt + ": " + Quote(err.Error())}
	// The API server answers 403 for RBAC, quotas and admission alike. Only the text tells them apart.
	forbidden := func(phrase string) bool { return apierrors.IsForbidden(err) && strings.Contains(err.Error(), phrase) }
	switch {
	case errors.As(err, &clash):
		f.Reason, f.Fix = rayv1.ReasonNameClash, fmt.Sprintf("Delete that %s, or choose another name.", clash.Kind)
	case errors.As(err, &missing):
		f.Reason = rayv1.ReasonServiceAccountMissing
		f.Fix = fmt.Sprintf("Create it (kubectl -n %s create serviceaccount %s), or correct serviceAccountName.",
			missing.Namespace, missing.Name)
	case errors.As(err, &altered):
		f.Reason = rayv1.ReasonAdmissionRefused
		f.Fix = "The operator finds its Pods by that: make the mutating webhook or policy leave it alone."
	case meta.IsNoMatchError(err):
		f.Reason, f.Fix = rayv1.ReasonAPIMissing, "Install the component that brings this kind; the operator needs no restart."
	case forbidden("error looking up service account"):
		f.Reason, f.Fix = rayv1.ReasonServiceAccountMissing, FixAccount
	case forbidden("failed quota"):
		f.Reason, f.Fix = rayv1.ReasonQuotaExceeded, "Give each container the requests and limits that the ResourceQuota counts."
	case forbidden("quota: "):
		f.Reason, f.Fix = rayv1.ReasonQuotaExceeded, "Raise the ResourceQuota, or ask for less."
	case forbidden(" in API group "), forbidden("attempting to grant RBAC permissions"):
		f.Reason, f.Fix = rayv1.ReasonPermissionDenied, "Grant this to the operator's ServiceAccount, or install the chart's roles again."
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err):
		f.Reason, f.Fix = rayv1.ReasonAdmissionRefused, "Correct the manifest, or the policy that refuses it."
	default:
		f.Reason, f.Fix = rayv1.ReasonAPIError, "The operator keeps trying."
	}
	return f
}
