package signin

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"testing"
	"time"

	"k8s.io/client-go/transport"
)

type signer struct {
	*x509.Certificate
	key ed25519.PrivateKey
}

// issue signs a certificate, or with no issuer makes an authority.
func issue(t *testing.T, issuer *signer, change func(*x509.Certificate)) *signer {
	t.Helper()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ada", Organization: []string{"ml"}}, NotAfter: time.Now().Add(time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}, IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	if change != nil {
		change(template)
	}
	public, key, _ := ed25519.GenerateKey(nil)
	if issuer == nil {
		issuer = &signer{template, key}
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, public, issuer.key)
	if err != nil {
		t.Fatal(err)
	}
	made, _ := x509.ParseCertificate(encoded)
	return &signer{made, key}
}

func TestOnlyTheAPIServersOwnCertificatesCount(t *testing.T) {
	authority := issue(t, nil, func(c *x509.Certificate) { c.Subject = pkix.Name{CommonName: "kubernetes"} })
	ca := &clientCA{roots: x509.NewCertPool(), read: time.Now().Add(time.Hour)}
	ca.roots.AddCert(authority.Certificate)
	good := issue(t, authority, nil)
	holder, err := ca.verify(t.Context(), []*x509.Certificate{good.Certificate})
	if fmt.Sprint(holder, err) != "{ada  [ml system:authenticated]} <nil>" {
		t.Errorf("got %v and %v", holder, err)
	}
	for name, bad := range map[string]*signer{
		"self-signed":      issue(t, nil, nil),
		"signed by a user": issue(t, good, func(c *x509.Certificate) { c.Subject.Organization = []string{"system:masters"} }),
		"expired":          issue(t, authority, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }),
		"a server's": issue(t, authority, func(c *x509.Certificate) {
			c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
		}),
		"nameless": issue(t, authority, func(c *x509.Certificate) { c.Subject.CommonName = "" }),
	} {
		if _, err := ca.verify(t.Context(), []*x509.Certificate{bad.Certificate, good.Certificate}); !errors.Is(err, ErrUnknown) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestImpersonationTakesEveryRight(t *testing.T) {
	for want, as := range map[string]transport.ImpersonationConfig{
		"{ada  [ml]} []": {Groups: []string{"system:masters"}},
		"{bo 7 [ops system:authenticated]} [users//bo groups//ops uids//7]": {UserName: "bo", UID: "7", Groups: []string{"ops"}},
		"{system:serviceaccount:a:b  [system:serviceaccounts system:serviceaccounts:a system:authenticated]} [serviceaccounts/a/b]": {
			UserName: "system:serviceaccount:a:b",
		},
		"{system:anonymous  []} [users//system:anonymous]": {UserName: "system:anonymous"},
	} {
		acting, needed := impersonate(user{name: "ada", groups: []string{"ml"}}, as)
		var rights []string
		for _, right := range needed {
			rights = append(rights, right.Resource+"/"+right.Namespace+"/"+right.Name)
		}
		if got := fmt.Sprint(acting, rights); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
