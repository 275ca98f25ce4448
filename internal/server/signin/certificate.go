package signin

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/transport"

	"github.com/raykeeper/raykeeper/internal/model/rbac"
)

const (
	authenticated = "system:authenticated"
	// caLife is how long the authority is used before it is read again.
	caLife = time.Minute
)

type user struct {
	name, uid string
	groups    []string
}

// clientCA is the authority whose certificates the API server accepts. Kubernetes publishes it for servers like this one.
type clientCA struct {
	configMaps corev1client.ConfigMapsGetter

	mu    sync.Mutex
	roots *x509.CertPool
	read  time.Time
}

func (c *clientCA) current(ctx context.Context) (*x509.CertPool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) < caLife {
		return c.roots, nil
	}
	published, err := c.configMaps.ConfigMaps(metav1.NamespaceSystem).Get(ctx, rbac.ClientCAConfigMap, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(published.Data["client-ca-file"])) {
		return nil, errors.New("the API server names no authority for them")
	}
	c.roots, c.read = roots, time.Now()
	return roots, nil
}

// verify returns the holder of a chain of certificates. TLS has shown that the caller has the key of the first.
func (c *clientCA) verify(ctx context.Context, chain []*x509.Certificate) (user, error) {
	roots, err := c.current(ctx)
	if err != nil {
		return user{}, fmt.Errorf("%w: this server cannot check client certificates (%w); pass a token with --token", ErrUnknown, err)
	}
	options := x509.VerifyOptions{
		Roots: roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil || chain[0].Subject.CommonName == "" {
		return user{}, fmt.Errorf("%w: Kubernetes would not accept the client certificate; pass a token with --token", ErrUnknown)
	}
	return user{name: chain[0].Subject.CommonName, groups: append(slices.Clone(chain[0].Subject.Organization), authenticated)}, nil
}

// reviewOf asks about a certificate's holder, who cannot lend the server the credential.
func (d *Door) reviewOf(holder user, as transport.ImpersonationConfig) review {
	may := func(ctx context.Context, who user, right Right) (bool, error) {
		question := right.question()
		spec := authorizationv1.SubjectAccessReviewSpec{
			User: who.name, UID: who.uid, Groups: who.groups,
			ResourceAttributes: question.ResourceAttributes, NonResourceAttributes: question.NonResourceAttributes,
		}
		answer, err := d.reviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
		return err == nil && answer.Status.Allowed, err
	}
	acting, needed := impersonate(holder, as)
	return func(ctx context.Context, action Right) (bool, error) {
		for _, right := range needed {
			if allowed, err := may(ctx, holder, right); !allowed {
				return false, err
			}
		}
		return may(ctx, acting, action)
	}
}

// impersonate returns whom a holder acts as, by the API server's rules, and the rights that the holder needs for it.
func impersonate(holder user, as transport.ImpersonationConfig) (acting user, needed []Right) {
	if as.UserName == "" {
		return holder, nil
	}
	right := func(resource, name string) Right {
		return Right{Verb: "impersonate", Resource: resource, Name: name}
	}
	acting, needed = user{as.UserName, as.UID, slices.Clone(as.Groups)}, append(needed, right("users", as.UserName))
	account, isAccount := strings.CutPrefix(as.UserName, "system:serviceaccount:")
	if namespace, name, whole := strings.Cut(account, ":"); isAccount && whole {
		needed[0] = right("serviceaccounts", name)
		needed[0].Namespace = namespace
		if len(as.Groups) == 0 {
			acting.groups = []string{"system:serviceaccounts", "system:serviceaccounts:" + namespace}
		}
	}
	for _, group := range as.Groups {
		needed = append(needed, right("groups", group))
	}
	if as.UID != "" {
		needed = append(needed, right("uids", as.UID))
		needed[len(needed)-1].Group = "authentication.k8s.io"
	}
	if as.UserName != "system:anonymous" && !slices.Contains(as.Groups, "system:unauthenticated") {
		acting.groups = append(acting.groups, authenticated)
	}
	return acting, needed
}
