// Package signin finds out who a caller is, and what it may do. Kubernetes decides: the server has no users and no rules
// of its own.
package signin

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

const (
	// maxCallers is how many credentials have their verdicts remembered, each for callerLife.
	maxCallers = 1024
	callerLife = 10 * time.Minute
	maxToken   = 16 << 10
)

// ErrUnknown is in the error for a caller whom Kubernetes does not know.
var ErrUnknown = errors.New("the caller is not signed in")

// Door lets callers in.
type Door struct {
	// anonymous leads to the API server, and has none of the server's credentials.
	anonymous *rest.Config
	reviews   authorizationclient.SubjectAccessReviewInterface
	clientCA  *clientCA
	callers   *cache.LRUExpireCache
}

// NewDoor takes the server's own connection to Kubernetes.
func NewDoor(server *rest.Config, core corev1client.ConfigMapsGetter) (*Door, error) {
	client, err := authorizationclient.NewForConfig(server)
	if err != nil {
		return nil, err
	}
	return &Door{
		anonymous: rest.AnonymousClientConfig(server), reviews: client.SubjectAccessReviews(), clientCA: &clientCA{configMaps: core},
		callers: cache.NewLRUExpireCache(maxCallers),
	}, nil
}

// Caller takes the same credentials as the API server, in the same order: a client certificate, then a bearer token.
// It follows the headers of kubectl's --as too. It does not ask Kubernetes yet.
func (d *Door) Caller(r *http.Request) (*Caller, error) {
	as, err := impersonationOf(r)
	if err != nil {
		return nil, err
	}
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		holder, err := d.clientCA.verify(r.Context(), r.TLS.PeerCertificates)
		if err == nil {
			return d.remembered(r.TLS.PeerCertificates[0].Raw, as, &Caller{review: d.reviewOf(holder, as)}), nil
		} else if r.Header.Get("Authorization") == "" {
			return nil, err
		}
	}
	return d.bearer(r, as)
}

// Bearer is Caller for a route that acts with the caller's credential, and so takes only a token. It returns a caller
// whom Kubernetes knows.
func (d *Door) Bearer(r *http.Request) (*Caller, error) {
	as, err := impersonationOf(r)
	if err != nil {
		return nil, err
	}
	caller, err := d.bearer(r, as)
	if err == nil {
		_, err = caller.Name(r.Context())
	}
	return caller, err
}

func (d *Door) bearer(r *http.Request, as transport.ImpersonationConfig) (*Caller, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || !wellFormed(token) {
		return nil, fmt.Errorf("%w: send a Kubernetes token as Authorization: Bearer TOKEN", ErrUnknown)
	}
	config := rest.CopyConfig(d.anonymous)
	config.BearerToken, config.Impersonate = token, rest.ImpersonationConfig{UserName: as.UserName, UID: as.UID, Groups: as.Groups}
	return d.remembered(token, as, Holding(config)), nil
}

// wellFormed refuses a token that the API server would cut at a space, or take for none and so for an anonymous request.
func wellFormed(token string) bool {
	return token != "" && len(token) <= maxToken && !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}

func impersonationOf(r *http.Request) (as transport.ImpersonationConfig, err error) {
	for name := range r.Header {
		if strings.HasPrefix(name, transport.ImpersonateUserExtraHeaderPrefix) {
			return as, fmt.Errorf("%w: this server does not take the header %s", ErrUnknown, name)
		}
	}
	as.UserName, as.UID = r.Header.Get(transport.ImpersonateUserHeader), r.Header.Get(transport.ImpersonateUIDHeader)
	as.Groups = r.Header.Values(transport.ImpersonateGroupHeader)
	return as, nil
}

// remembered returns the caller that came with this credential before, with its verdicts, or else the fresh one.
func (d *Door) remembered(credential any, as transport.ImpersonationConfig, fresh *Caller) *Caller {
	identity := sha256.Sum256(fmt.Appendf(nil, "%T %[1]q %q", credential, []any{as.UserName, as.UID, as.Groups}))
	if known, found := d.callers.Get(identity); found {
		return known.(*Caller)
	}
	d.callers.Add(identity, fresh, callerLife)
	return fresh
}
