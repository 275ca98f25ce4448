package raywatch

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/model/diagnose"
)

func (h *Head) readToken(ctx context.Context, secrets client.Reader) (string, error) {
	if h.auth.Secret == "" {
		return strings.TrimSpace(h.auth.Literal), nil
	}
	var secret corev1.Secret
	if err := secrets.Get(ctx, client.ObjectKey{Namespace: h.pod.Namespace, Name: h.auth.Secret}, &secret); err != nil {
		fix := "Restore it with the token that the head started with, or " + ReplaceHead(h.pod)
		return "", &fault{diagnose.UnreadSecret(h.auth.Secret, err, fix)}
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
		fix := "cert-manager writes it. See why it has not: kubectl -n " + key.Namespace + " describe certificates"
		return nil, &fault{diagnose.UnreadSecret(key.Name, err, fix)}
	}
	config := desired.ClientTLS(&secret)
	if config == nil {
		return nil, &fault{diagnose.Finding{
			Reason: rayv1.ReasonSecretInvalid,
			Message: fmt.Sprintf("Secret %q does not hold a certificate in tls.crt, its key in tls.key "+
				"and an authority in ca.crt", key.Name),
			Fix: "Delete the Secret, and cert-manager writes it again.",
		}}
	}
	return config, nil
}
