package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// Sidecar explains the failure that the log of a head's autoscaler container ends in, or returns
// nil. accountReplaced is AccountReplaced, and matters only if the log is Unauthorized.
func Sidecar(head *corev1.Pod, log SidecarLog, accountReplaced bool) *Finding {
	if !log.Failing() {
		return nil
	}
	last, account := log.last, HeadAccount(head)
	replace := fmt.Sprintf("the head Pod, which restarts Ray: kubectl -n %s delete pod %s", head.Namespace, head.Name)
	var f Finding
	switch status := last.status(); {
	case status == "401" && accountReplaced:
		f.Reason = rayv1.ReasonAccountRecreated
		f.Fix = "To get a new token, delete " + replace
		f.Message = fmt.Sprintf("the autoscaler's token is void (401): ServiceAccount %q was deleted after the head Pod was made", account)
	case status == "401":
		f.Reason = rayv1.ReasonUnauthorized
		f.Fix = "Ray before 2.42 reads its token only once, so remove any command of your own from the autoscaler. " +
			"If this lasts, delete " + replace
		f.Message = fmt.Sprintf("the API server does not accept the autoscaler's token for ServiceAccount %q (401)", account)
	case status == "403":
		name := head.Labels[rayv1.LabelCluster]
		f.Reason = rayv1.ReasonForbidden
		f.Message = fmt.Sprintf("the API server forbids the autoscaler's request %s as ServiceAccount %q (403)", last.request(), account)
		f.Fix = fmt.Sprintf("Check that RoleBinding %q binds that account to Role %q, and that no admission policy refuses the request.",
			name, name)
	case last.mentions("SSLError", "CERTIFICATE_VERIFY_FAILED", "TLS CA certificate bundle"):
		f.Reason = rayv1.ReasonCertificateError
		f.Message = "the autoscaler cannot verify the API server's certificate: " + last.quote()
		f.Fix = "Check that ConfigMap kube-root-ca.crt holds the API server's CA, " +
			"that the certificate names the host, and that no proxy comes between them."
	case last.mentions("requests.exceptions.ConnectionError", "requests.exceptions.ConnectTimeout",
		"requests.exceptions.ReadTimeout", "requests.exceptions.ProxyError"):
		f.Reason = rayv1.ReasonAPIServerUnreachable
		f.Message = "the autoscaler cannot reach the API server: " + last.quote()
		f.Fix = "Let the head Pod reach DNS and the API server: check NetworkPolicies and proxy variables."
	case last.readingManifest:
		f.Reason = rayv1.ReasonAutoscalerFailing
		f.Message = "Ray's autoscaler cannot read the RayCluster's manifest: " + last.quote()
		f.Fix = "Give each group minReplicas, maxReplicas, rayStartParams, and a CPU limit or num-cpus; or correct what the error names."
	default:
		f.Reason = rayv1.ReasonAutoscalerFailing
		f.Message = "the autoscaler fails: " + last.quote()
		f.Fix = readLog(head, rayv1.AutoscalerContainer)
	}
	return &f
}

// SidecarSilent is the finding for an autoscaler that does not report, and logs no failure.
func SidecarSilent(head *corev1.Pod) Finding {
	return Finding{
		Reason:  rayv1.ReasonAutoscalerFailing,
		Message: "the autoscaler does not report to Ray, and its log shows neither progress nor an error",
		Fix:     readLog(head, rayv1.AutoscalerContainer),
	}
}

// SidecarLogUnread is the finding for an autoscaler that may be failing, and whose log the operator cannot get.
func SidecarLogUnread(head *corev1.Pod, err error) Finding {
	f := Finding{
		Reason:  rayv1.ReasonAutoscalerFailing,
		Message: "the autoscaler may be failing, and the operator cannot read its log",
		Fix:     readLog(head, rayv1.AutoscalerContainer),
	}
	// The error's own text may differ on each try.
	if reason := apierrors.ReasonForError(err); reason != "" {
		f.Message += " (" + string(reason) + ")"
	}
	return f
}

// HeadAccount returns the name of the ServiceAccount that a head Pod runs as.
func HeadAccount(head *corev1.Pod) string { return cmp.Or(head.Spec.ServiceAccountName, "default") }

// AccountReplaced reports whether the account that a Pod's token was made for is gone. account is
// the one that has the name now, or nil.
func AccountReplaced(pod *corev1.Pod, account *corev1.ServiceAccount) bool {
	return account == nil || account.CreationTimestamp.After(pod.CreationTimestamp.Time)
}

// Supervised reports whether a sidecar runs under the script that restarts it on each new token.
func Supervised(sidecar *corev1.Container) bool {
	return strings.Contains(strings.Join(sidecar.Args, " "), supervisorMark)
}
