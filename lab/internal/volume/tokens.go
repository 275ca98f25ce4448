package volume

import (
	"context"
	"fmt"
	"time"

	authv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
)

// anchorLabel marks the Secrets that tokens are bound to. Its value is the Pod's UID.
const anchorLabel = "lab.raykeeper.io/token-for"

// tokens are ServiceAccount tokens that can be revoked together.
// A kubelet binds tokens to the Pod. These are bound to an empty Secret, which can go while the Pod stays.
type tokens struct {
	client kubernetes.Interface
	pod    *corev1.Pod
	anchor *corev1.Secret
	issued map[tokenKind]token
}

type tokenKind struct {
	audience string
	seconds  int64
}

type token struct {
	text      string
	audiences []string
	renewAt   time.Time
}

func newTokens(client kubernetes.Interface, pod *corev1.Pod) *tokens {
	return &tokens{client: client, pod: pod, issued: map[tokenKind]token{}}
}

// get renews a token after 80% of its life, as the kubelet does.
func (t *tokens) get(ctx context.Context, p *corev1.ServiceAccountTokenProjection) (string, error) {
	kind := tokenKind{p.Audience, ptr.Deref(p.ExpirationSeconds, 3600)}
	if known := t.issued[kind]; time.Now().Before(known.renewAt) {
		return known.text, nil
	}
	if err := t.makeAnchor(ctx); err != nil {
		return "", fmt.Errorf("the lab binds tokens to a Secret, which it cannot create: %w", err)
	}
	request := &authv1.TokenRequest{Spec: authv1.TokenRequestSpec{
		ExpirationSeconds: &kind.seconds,
		BoundObjectRef:    &authv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: t.anchor.Name, UID: t.anchor.UID},
	}}
	if kind.audience != "" {
		request.Spec.Audiences = []string{kind.audience}
	}
	accounts := t.client.CoreV1().ServiceAccounts(t.pod.Namespace)
	reply, err := accounts.CreateToken(ctx, t.pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("failed to fetch token: %w", err)
	}
	life := time.Until(reply.Status.ExpirationTimestamp.Time)
	t.issued[kind] = token{text: reply.Status.Token, audiences: request.Spec.Audiences, renewAt: time.Now().Add(life / 5 * 4)}
	return reply.Status.Token, nil
}

// makeAnchor sets no owner: a foreground deletion would revoke the tokens during the Pod's grace period.
func (t *tokens) makeAnchor(ctx context.Context) error {
	if t.anchor != nil {
		return nil
	}
	labels := map[string]string{anchorLabel: string(t.pod.UID)}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "lab-token-", Labels: labels}}
	secret, err := t.client.CoreV1().Secrets(t.pod.Namespace).Create(ctx, secret, metav1.CreateOptions{})
	if err == nil {
		t.anchor = secret
	}
	return err
}

func (t *tokens) revoke(ctx context.Context) error {
	if t.anchor == nil {
		return nil
	}
	err := t.client.CoreV1().Secrets(t.pod.Namespace).Delete(ctx, t.anchor.Name, metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	t.anchor = nil
	return nil
}

// awaitRefusal waits until the API server refuses a revoked token. It caches a good one for ten seconds.
func (t *tokens) awaitRefusal(ctx context.Context) error {
	return wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, time.Minute, false, func(ctx context.Context) (bool, error) {
		for _, token := range t.issued {
			review := &authv1.TokenReview{Spec: authv1.TokenReviewSpec{Token: token.text, Audiences: token.audiences}}
			review, err := t.client.AuthenticationV1().TokenReviews().Create(ctx, review, metav1.CreateOptions{})
			if err != nil || review.Status.Authenticated {
				return false, err
			}
		}
		return true, nil
	})
}
