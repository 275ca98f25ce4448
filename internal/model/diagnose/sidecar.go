package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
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
	switch status := last.status(); {
	case status == "401" && accountReplaced:
		return &Finding{rayv1.ReasonAccountRecreated,
			fmt.Sprintf("the autoscaler's token is void (401): ServiceAccount %q was deleted after the head Pod was made", account),
			"To get a new token, delete " + replace}
	case status == "401":
		return &Finding{rayv1.ReasonUnauthorized,
			fmt.Sprintf("the API server does not accept the autoscaler's token for ServiceAccount %q (401)", account),
			"Ray before 2.42 reads its token only once, so remove any command of your own from the autoscaler. " +
				"If this lasts, delete " + replace}
	case status == "403":
		return &Finding{rayv1.ReasonForbidden,
			fmt.Sprintf("the API server forbids the autoscaler's request %s as ServiceAccount %q (403)", last.request(), account),
			fmt.Sprintf("Check that RoleBinding %q binds that account to Role %[1]q, and that no admission policy refuses the request.",
				head.Labels[rayv1.LabelCluster])}
	case last.mentions("SSLError", "CERTIFICATE_VERIFY_FAILED", "TLS CA certificate bundle"):
		return &Finding{rayv1.ReasonCertificateError, "the autoscaler cannot verify the API server's certificate: " + last.quote(),
			"Check that ConfigMap kube-root-ca.crt holds the API server's CA, " +
				"that the certificate names the host, and that no proxy comes between them."}
	case last.mentions("requests.exceptions.ConnectionError", "requests.exceptions.ConnectTimeout",
		"requests.exceptions.ReadTimeout", "requests.exceptions.ProxyError"):
		return &Finding{rayv1.ReasonAPIServerUnreachable, "the autoscaler cannot reach the API server: " + last.quote(),
			"Let the head Pod reach DNS and the API server: check NetworkPolicies and proxy variables."}
	case last.readingManifest:
		return &Finding{rayv1.ReasonAutoscalerFailing, "Ray's autoscaler cannot read the RayCluster's manifest: " + last.quote(),
			"Give each group minReplicas, maxReplicas, rayStartParams, and a CPU limit or num-cpus; or correct what the error names."}
	}
	return new(sidecarFailing(head, "the autoscaler fails: "+last.quote()))
}

// SidecarSilent is the finding for an autoscaler that does not report, and logs no failure.
func SidecarSilent(head *corev1.Pod) Finding {
	return sidecarFailing(head, "the autoscaler does not report to Ray, and its log shows neither progress nor an error")
}

func sidecarFailing(head *corev1.Pod, message string) Finding {
	return Finding{rayv1.ReasonAutoscalerFailing, message, readLog(head, rayv1.AutoscalerContainer)}
}

// SidecarLogUnread is the finding for an autoscaler that may be failing, and whose log the operator cannot get.
func SidecarLogUnread(head *corev1.Pod, err error) Finding {
	f := sidecarFailing(head, "the autoscaler may be failing, and the operator cannot read its log")
	// The error's own text may differ on each try.
	if reason := apierrors.ReasonForError(err); reason != "" {
		f.Message += " (" + string(reason) + ")"
	}
	return f
}

// HeadAccount returns the name of the ServiceAccount that a head Pod runs as.
func HeadAccount(head *corev1.Pod) string { return cmp.Or(head.Spec.ServiceAccountName, "default") }

// AsAccount returns an access review's question for a ServiceAccount, under the names that its token has.
func AsAccount(namespace, name string, request authorizationv1.ResourceAttributes) authorizationv1.SubjectAccessReviewSpec {
	return authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &request, User: "system:serviceaccount:" + namespace + ":" + name,
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace, "system:authenticated"},
	}
}

// AccountReplaced reports whether the account that a Pod's token was made for is gone. account is
// the one that has the name now, or nil.
func AccountReplaced(pod *corev1.Pod, account *corev1.ServiceAccount) bool {
	return account == nil || account.CreationTimestamp.After(pod.CreationTimestamp.Time)
}

// Supervised reports whether a sidecar runs under the script that restarts it on each new token.
func Supervised(sidecar *corev1.Container) bool {
	return strings.Contains(strings.Join(sidecar.Args, " "), supervisorMark)
}
