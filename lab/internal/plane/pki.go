package plane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/raykeeper/raykeeper/lab/internal/network"
)

// identity is a certificate with its key.
type identity struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// makeKeys returns, by file name, an authority's certificate, the identities of the API server and of its
// administrator and of its proxy, and the key that signs tokens.
func (p *Plane) makeKeys() (files map[string][]byte, err error) {
	p.ca, err = issue(nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "lab-ca"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	if err != nil {
		return nil, err
	}
	server, serverErr := issue(p.ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "lab"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{net.ParseIP(network.PlaneIP), net.ParseIP(network.APIServiceIP)},
		DNSNames:    []string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + network.Domain},
	})
	admin, adminErr := issue(p.ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	proxy, proxyErr := issue(nil, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "front-proxy"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	signer, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err := errors.Join(serverErr, adminErr, proxyErr, err); err != nil {
		return nil, err
	}
	p.admin = admin
	return map[string][]byte{
		"ca.crt": p.ca.certPEM, "server.crt": server.certPEM, "server.key": server.keyPEM,
		"admin.crt": admin.certPEM, "admin.key": admin.keyPEM, "proxy.crt": proxy.certPEM, "proxy.key": proxy.keyPEM, "tokens.key": signer,
	}, nil
}

// NodeTLS returns the settings for the server of a node at ip. They admit only the administrator.
func (p *Plane) NodeTLS(ip net.IP) (*tls.Config, error) {
	server, err := p.issueToNode(ip)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{server.cert.Raw}, PrivateKey: server.key}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
	}
	config.ClientCAs.AddCert(p.ca.cert)
	return config, nil
}

// KubeletKeys returns, by file name, what a kubelet at ip needs to serve, and to call the API server as its administrator.
func (p *Plane) KubeletKeys(ip net.IP) (map[string][]byte, error) {
	server, err := p.issueToNode(ip)
	if err != nil {
		return nil, err
	}
	return map[string][]byte{
		"ca.crt": p.ca.certPEM, "node.crt": server.certPEM, "node.key": server.keyPEM,
		"admin.crt": p.admin.certPEM, "admin.key": p.admin.keyPEM,
	}, nil
}

func (p *Plane) issueToNode(ip net.IP) (*identity, error) {
	return issue(p.ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "lab-node"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IPAddresses: []net.IP{ip},
	})
}

// issue signs template by ca, or by itself if ca is nil.
func issue(ca *identity, template *x509.Certificate) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if ca == nil {
		ca = &identity{cert: template, key: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	certDER, err := x509.CreateCertificate(rand.Reader, template, ca.cert, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(certDER)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	return &identity{cert, key, certPEM, keyPEM}, err
}
