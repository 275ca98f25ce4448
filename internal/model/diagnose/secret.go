package diagnose

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
)

// UnreadSecret explains why a Secret could not be read. ifMissing is the fix for one that does not exist.
func UnreadSecret(name string, err error, ifMissing string) Finding {
	if apierrors.IsNotFound(err) {
		return Finding{Reason: rayv1.ReasonSecretMissing, Message: fmt.Sprintf("Secret %q does not exist", name), Fix: ifMissing}
	}
	return Refusal(fmt.Sprintf("cannot read Secret %q", name), err)
}

// Token returns the token under a Secret's key, trimmed as Ray trims it, or why there is none.
// The finding never quotes the Secret's data.
func Token(secret *corev1.Secret, key string) (string, *Finding) {
	token := strings.TrimSpace(string(secret.Data[key]))
	f := &Finding{Reason: rayv1.ReasonSecretInvalid, Fix: "Put a token there, such as the output of `openssl rand -base64 32`."}
	switch {
	case token == "":
		f.Message = fmt.Sprintf("Secret %q has no token under the key %q", secret.Name, key)
	case strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }):
		f.Message = fmt.Sprintf("the key %q of Secret %q holds more than one line of printable ASCII, which no header can carry",
			key, secret.Name)
	default:
		return token, nil
	}
	return "", f
}
