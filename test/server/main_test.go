// Package server tests the API and the console against a real API server, with the chart's roles, an OIDC provider and
// Chromium. No operator and no Ray run here: test/e2e has those. Run it as
//
//	bin/lab sandbox -- go test ./test/server
package server

import (
	"bytes"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/oauth2-proxy/mockoidc"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/server"
)

const (
	chart            = "../../charts/raykeeper"
	releaseNamespace = "default"
	// idTokenLife is short, so that a session outlives its first token.
	idTokenLife = 25 * time.Second
)

var patience = flag.Duration("patience", 2*time.Minute, "how long to wait for one condition")

// What all tests share.
var (
	plane    *envtest.Environment
	admin    client.Client
	provider *mockoidc.MockOIDC
	// providerCA is the file with the provider's certificate.
	providerCA string
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipped under -short")
		return
	}
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	folder, err := os.MkdirTemp("", "server-test-")
	if err == nil {
		err = startProvider(folder)
	}
	if err == nil {
		err = startPlane(folder)
	}
	status := 1
	if err == nil {
		status = m.Run()
	}
	if plane != nil {
		err = errors.Join(err, plane.Stop())
	}
	if err = errors.Join(err, os.RemoveAll(folder)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func startProvider(folder string) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	pair, pairErr := tls.X509KeyPair(certificate, key)
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	provider, err = mockoidc.NewServer(nil)
	providerCA = filepath.Join(folder, "provider.crt")
	if err := errors.Join(pairErr, listenErr, err, os.WriteFile(providerCA, certificate, 0o600)); err != nil {
		return err
	}
	provider.AccessTTL = idTokenLife
	secure := &tls.Config{Certificates: []tls.Certificate{pair}}
	return errors.Join(provider.Start(tls.NewListener(listener, secure), secure), os.Setenv(server.EnvClientSecret, provider.ClientSecret))
}

func startPlane(folder string) error {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		return errors.New("KUBEBUILDER_ASSETS is not set: run `bin/lab sandbox -- go test ./test/server`, or pass -short")
	}
	plane = &envtest.Environment{
		UseExistingCluster: new(false), ControlPlaneStartTimeout: *patience, ControlPlaneStopTimeout: *patience,
		CRDInstallOptions: envtest.CRDInstallOptions{Paths: []string{chart + "/crds"}, MaxTime: *patience}, ErrorIfCRDPathMissing: true,
	}
	plane.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none"). // The sandbox has only loopback.
		Set("authorization-mode", "RBAC").Set("feature-gates", "WatchList=false").     // Streaming lists need a newer etcd.
		Set("oidc-issuer-url", provider.Issuer()).Set("oidc-client-id", provider.ClientID).Set("oidc-ca-file", providerCA).
		Set("oidc-username-claim", "email")
	config, err := plane.Start()
	if err != nil {
		return err
	}
	config.QPS = -1
	kubeconfig := filepath.Join(folder, "kubeconfig")
	if err := errors.Join(rayv1.AddToScheme(clientscheme.Scheme), os.WriteFile(kubeconfig, plane.KubeConfig, 0o600)); err != nil {
		return err
	}
	if admin, err = client.New(config, client.Options{}); err != nil {
		return err
	}
	rendered, err := exec.Command("helm", "template", "raykeeper", chart, "--namespace", releaseNamespace,
		"--set", "server.enabled=true").Output()
	if err != nil {
		return fmt.Errorf("helm template: %w", err)
	}
	apply := exec.Command("kubectl", "--kubeconfig", kubeconfig, "--cache-dir", folder, "apply", "-f", "-")
	apply.Stdin = bytes.NewReader(rendered)
	if output, err := apply.CombinedOutput(); err != nil {
		return fmt.Errorf("applying the chart: %w: %s", err, output)
	}
	return nil
}
