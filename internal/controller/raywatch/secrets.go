package raywatch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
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
		f.Fix = "Ray reads its token only when it starts. Put the old token back, or " + h.replace()
	case h.auth.Kubernetes:
		f.Message = fmt.Sprintf("Ray in Pod %s wants a Kubernetes token, and the operator sends its own to no Pod", h.pod.Name)
		f.Fix = "Use a cluster without authOptions.enableK8sTokenAuth."
	default:
		f.Message = fmt.Sprintf("Ray in Pod %s wants a token that the operator does not have", h.pod.Name)
		f.Fix = "Put the token in a Secret, name that in authOptions.secretName with mode token, and " + h.replace()
	}
	return f
}

func (h *Head) replace() string {
	return fmt.Sprintf("delete the head Pod, which restarts Ray: kubectl -n %s delete pod %s", h.pod.Namespace, h.pod.Name)
}

func (h *Head) readToken(ctx context.Context, secrets client.Reader) (string, error) {
	if h.auth.Secret == "" {
		return strings.TrimSpace(h.auth.Literal), nil
	}
	var secret corev1.Secret
	if err := secrets.Get(ctx, client.ObjectKey{Namespace: h.pod.Namespace, Name: h.auth.Secret}, &secret); err != nil {
		return "", &fault{diagnose.UnreadSecret(h.auth.Secret, err, "Restore it with the token that the head started with, or "+h.replace())}
	}
	token, invalid := diagnose.Token(&secret, h.auth.Key)
	if invalid != nil {
		return "", &fault{*invalid}
	}
	return token, nil
}

func readTLS(ctx context.Context, secrets client.Reader, key client.ObjectKey) (*tls.Config, error) {
	var secret corev1.Secret
	if err := secrets.Get(ctx, key, &secret); err != nil {
		return nil, &fault{diagnose.UnreadSecret(key.Name, err, "cert-manager writes it. See why it has not: kubectl -n "+key.Namespace+" describe certificates")}
	}
	authority := x509.NewCertPool()
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil || !authority.AppendCertsFromPEM(secret.Data[desired.TLSAuthorityKey]) {
		// The parser's error may quote the data.
		return nil, &fault{diagnose.Finding{
			Reason:  rayv1.ReasonSecretInvalid,
			Message: fmt.Sprintf("Secret %q does not hold a certificate in tls.crt, its key in tls.key and an authority in ca.crt", key.Name),
			Fix:     "Delete the Secret, and cert-manager writes it again.",
		}}
	}
	return &tls.Config{
		Certificates: []tls.Certificate{pair}, RootCAs: authority, ServerName: desired.TLSServerName,
		MinVersion: tls.VersionTLS12, NextProtos: []string{"h2"},
	}, nil
}
