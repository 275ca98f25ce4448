package raywatch

import (
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// fault is an error whose cause and fix are known.
type fault struct{ finding diagnose.Finding }

func (f *fault) Error() string { return f.finding.Message }

// Explain returns the finding for a call that failed for want of a credential or a permission, and
// nil for any other result.
func (h *Head) Explain(err error) *diagnose.Finding {
	if known, found := errors.AsType[*fault](err); found {
		return new(known.finding)
	}
	if !ray.Refused(err) {
		return nil
	}
	f := &diagnose.Finding{Reason: rayv1.ReasonTokenRefused}
	switch {
	case h.auth.Secret != "":
		f.Message = fmt.Sprintf("Ray in Pod %s refuses the token in Secret %q", h.pod.Name, h.auth.Secret)
		f.Fix = "Ray reads its token only when it starts. Put the old token back, or " + ReplaceHead(h.pod)
	case h.auth.Kubernetes:
		f.Message = fmt.Sprintf("Ray in Pod %s wants a Kubernetes token, and the operator sends its own to no Pod", h.pod.Name)
		f.Fix = "Use a cluster without authOptions.enableK8sTokenAuth."
	default:
		f.Message = fmt.Sprintf("Ray in Pod %s wants a token that the operator does not have", h.pod.Name)
		f.Fix = "Put the token in a Secret, name that in authOptions.secretName with mode token, and " + ReplaceHead(h.pod)
	}
	return f
}

// ReplaceHead returns the end of a fix that takes a new head Pod.
func ReplaceHead(pod client.ObjectKey) string {
	return fmt.Sprintf("delete the head Pod, which restarts Ray: kubectl -n %s delete pod %s", pod.Namespace, pod.Name)
}
