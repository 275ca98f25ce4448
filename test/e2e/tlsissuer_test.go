package e2e

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"net"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const certManagerCRDs = "../testdata/cert-manager.yaml"

// issuer stands in for cert-manager in one namespace. It signs what each Certificate asks for, with
// the CA that its Issuer leads to.
type issuer struct {
	s *scene
	// issued is by the name of the Secret.
	issued map[string]*keyPair
}

type keyPair struct {
	key         *rsa.PrivateKey
	certificate *x509.Certificate
	generation  int64
}

// issuable is an Issuer or a Certificate.
type issuable struct {
	Kind     string
	Metadata metav1.ObjectMeta
	Spec     struct {
		CA                            struct{ SecretName string }
		IssuerRef                     struct{ Name string }
		SecretName, CommonName        string
		IsCA                          bool
		Duration                      metav1.Duration
		DNSNames, IPAddresses, Usages []string
		PrivateKey                    struct{ Size int }
	}
	Status struct{ Conditions []metav1.Condition }
}

// needCertManager starts the stand-in, unless the cluster has the real one. One test at a time may call it.
func (s *scene) needCertManager() {
	s.Helper()
	if s.kubectl("get", "crd", "certificates.cert-manager.io", "--ignore-not-found") != "" {
		return
	}
	s.kubectl("create", "-f", certManagerCRDs)
	s.wait("condition=Established", "-f", certManagerCRDs)
	var running sync.WaitGroup
	running.Go(func() { issuer{s, map[string]*keyPair{}}.run(s.Context()) })
	s.Cleanup(func() {
		running.Wait()
		if s.Failed() {
			s.describe()
		}
		// The API server would refuse the operator while the CRDs go.
		s.kubectl("delete", "rayjobs,rayclusters", "--all")
		s.kubectl("delete", "-f", certManagerCRDs)
	})
}

func (i issuer) run(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(time.Second) {
		if err := i.round(); err != nil {
			i.s.Logf("the stand-in issuer will try again: %v", err)
		}
	}
}

func (i issuer) round() error {
	text, err := i.s.try("", "get", "issuers.cert-manager.io,certificates.cert-manager.io", "-o", "json")
	if err != nil {
		return err
	}
	var list struct{ Items []issuable }
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		return err
	}
	caSecrets := map[string]string{} // Empty for an Issuer that self-signs.
	for _, o := range list.Items {
		if o.Kind == "Issuer" {
			caSecrets[o.Metadata.Name] = o.Spec.CA.SecretName
			if len(o.Status.Conditions) == 0 {
				err = i.setReady(o, map[string]any{})
			}
		} else if secret, known := caSecrets[o.Spec.IssuerRef.Name]; known && (secret == "" || i.issued[secret] != nil) {
			err = i.issue(o, i.issued[secret])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (i issuer) issue(o issuable, ca *keyPair) (err error) {
	pair := &keyPair{generation: o.Metadata.Generation}
	switch old := i.issued[o.Spec.SecretName]; {
	case old == nil:
		pair.key, err = rsa.GenerateKey(rand.Reader, o.Spec.PrivateKey.Size)
		if err != nil {
			return err
		}
	case old.generation == pair.generation:
		return nil
	default:
		pair.key = old.key
	}
	pair.certificate = o.template()
	if ca == nil {
		ca = pair
	}
	der, err := x509.CreateCertificate(rand.Reader, pair.certificate, ca.certificate, pair.key.Public(), ca.key)
	if err != nil {
		return err
	}
	pair.certificate, err = x509.ParseCertificate(der)
	if err != nil {
		return err
	}
	armour := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	if err := i.merge(map[string]any{"data": map[string][]byte{
		"tls.crt": armour("CERTIFICATE", der), "ca.crt": armour("CERTIFICATE", ca.certificate.Raw),
		"tls.key": armour("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(pair.key)),
	}}, "secret", o.Spec.SecretName); err != nil {
		return err
	}
	if err := i.setReady(o, map[string]any{"revision": pair.generation, "notAfter": pair.certificate.NotAfter}); err != nil {
		return err
	}
	i.issued[o.Spec.SecretName] = pair
	return nil
}

var (
	keyUsages = map[string]x509.KeyUsage{
		"digital signature": x509.KeyUsageDigitalSignature,
		"key encipherment":  x509.KeyUsageKeyEncipherment,
		"cert sign":         x509.KeyUsageCertSign,
	}
	extendedUsages = map[string]x509.ExtKeyUsage{"server auth": x509.ExtKeyUsageServerAuth, "client auth": x509.ExtKeyUsageClientAuth}
)

func (o issuable) template() *x509.Certificate {
	c := &x509.Certificate{
		Subject: pkix.Name{CommonName: o.Spec.CommonName}, DNSNames: o.Spec.DNSNames, IsCA: o.Spec.IsCA, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().Add(o.Spec.Duration.Duration),
	}
	for _, address := range o.Spec.IPAddresses {
		c.IPAddresses = append(c.IPAddresses, net.ParseIP(address))
	}
	for _, usage := range o.Spec.Usages {
		c.KeyUsage |= keyUsages[usage]
		if extended, is := extendedUsages[usage]; is {
			c.ExtKeyUsage = append(c.ExtKeyUsage, extended)
		}
	}
	return c
}

func (i issuer) setReady(o issuable, status map[string]any) error {
	status["conditions"] = []metav1.Condition{{
		Type: "Ready", Status: metav1.ConditionTrue, Reason: "Ready", ObservedGeneration: o.Metadata.Generation,
		LastTransitionTime: metav1.Now(),
	}}
	return i.merge(map[string]any{"status": status}, strings.ToLower(o.Kind)+"s.cert-manager.io", o.Metadata.Name, "--subresource=status")
}

func (i issuer) merge(patch any, target ...string) error {
	text, err := json.Marshal(patch)
	if err == nil {
		_, err = i.s.try(string(text), append([]string{"patch", "--type=merge", "--patch-file=/dev/stdin"}, target...)...)
	}
	return err
}
