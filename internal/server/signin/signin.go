// Package signin finds out what a caller may read. Kubernetes decides: the server has no users and no rules of its own.
package signin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

const (
	// verdictLife is how long a right that was taken away still counts. The dashboard's pages ask many times a second.
	verdictLife = 10 * time.Second
	maxVerdicts = 4096
)

// ErrUnknown is in the error for a caller whom Kubernetes does not know.
var ErrUnknown = errors.New("the caller is not signed in")

// Door lets callers in.
type Door struct {
	server   *rest.Config
	reviews  authorizationclient.SubjectAccessReviewInterface
	clientCA *clientCA
	verdicts *cache.LRUExpireCache
}

// NewDoor takes the server's own connection to Kubernetes.
func NewDoor(server *rest.Config, core corev1client.ConfigMapsGetter) (*Door, error) {
	client, err := authorizationclient.NewForConfig(server)
	if err != nil {
		return nil, err
	}
	return &Door{
		server: server, reviews: client.SubjectAccessReviews(), clientCA: &clientCA{configMaps: core},
		verdicts: cache.NewLRUExpireCache(maxVerdicts),
	}, nil
}

// review asks Kubernetes whether one caller may do one thing.
type review func(context.Context, authorizationv1.ResourceAttributes) (allowed bool, err error)

// Caller is the sender of one request.
type Caller struct {
	review   review
	verdicts *cache.LRUExpireCache
	// identity is a digest of all that says who the caller is.
	identity [sha256.Size]byte
}

// Caller takes the same credentials as the API server, in the same order: a client certificate, then a bearer token.
// It follows the headers of kubectl's --as too.
func (d *Door) Caller(r *http.Request) (*Caller, error) {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	as := transport.ImpersonationConfig{
		UserName: r.Header.Get(transport.ImpersonateUserHeader), UID: r.Header.Get(transport.ImpersonateUIDHeader),
		Groups: r.Header.Values(transport.ImpersonateGroupHeader),
	}
	for name := range r.Header {
		if strings.HasPrefix(name, transport.ImpersonateUserExtraHeaderPrefix) {
			return nil, fmt.Errorf("%w: the history does not take the header %s", ErrUnknown, name)
		}
	}
	caller := func(review review, credential any) *Caller {
		identity := fmt.Appendf(nil, "%T %[1]q %q", credential, []any{as.UserName, as.UID, as.Groups})
		return &Caller{review, d.verdicts, sha256.Sum256(identity)}
	}
	err := fmt.Errorf("%w: send a Kubernetes token as Authorization: Bearer TOKEN", ErrUnknown)
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		var holder user
		holder, err = d.clientCA.verify(r.Context(), r.TLS.PeerCertificates)
		if err == nil {
			return caller(d.reviewOf(holder, as), r.TLS.PeerCertificates[0].Raw), nil
		}
	}
	if strings.TrimSpace(token) == "" {
		return nil, err
	}
	return caller(d.reviewWith(token, as), token), nil
}

// reviewWith asks with the caller's own token, so the API server checks the token and any impersonation by itself.
func (d *Door) reviewWith(token string, as transport.ImpersonationConfig) review {
	config := rest.AnonymousClientConfig(d.server)
	config.BearerToken, config.Impersonate = token, rest.ImpersonationConfig{UserName: as.UserName, UID: as.UID, Groups: as.Groups}
	return func(ctx context.Context, action authorizationv1.ResourceAttributes) (bool, error) {
		client, err := authorizationclient.NewForConfig(config)
		if err != nil {
			return false, err
		}
		question := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action}}
		answer, err := client.SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		switch {
		case apierrors.IsUnauthorized(err):
			return false, fmt.Errorf("%w: Kubernetes does not accept the token", ErrUnknown)
		case apierrors.IsForbidden(err):
			return false, nil
		case err != nil:
			return false, err
		}
		return answer.Status.Allowed, nil
	}
}

// MayReadLogs reports whether the caller may read the logs of all Pods in a namespace, or with "" in every namespace.
// The namespace's UID keeps a verdict from outliving the namespace.
func (c *Caller) MayReadLogs(ctx context.Context, namespace string, uid types.UID) (bool, error) {
	key := struct {
		identity  [sha256.Size]byte
		namespace string
		uid       types.UID
	}{c.identity, namespace, uid}
	if _, allowed := c.verdicts.Get(key); allowed {
		return true, nil
	}
	allowed, err := c.review(ctx, authorizationv1.ResourceAttributes{
		Namespace: namespace, Verb: "get", Resource: "pods", Subresource: "log",
	})
	if allowed {
		c.verdicts.Add(key, true, verdictLife)
	}
	return allowed, err
}
