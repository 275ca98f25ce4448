package raywatch_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray"
	"github.com/raykeeper/raykeeper/internal/ray/raytest"
)

const token = "a-token-of-some-length"

// oneSecret answers for any name, and has no Secret until it is given data.
type oneSecret struct {
	client.Reader
	mu   sync.Mutex
	data map[string][]byte
}

func (s *oneSecret) set(data map[string][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.data = data
}

func (s *oneSecret) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.data == nil {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	into.(*corev1.Secret).Name, into.(*corev1.Secret).Data = key.Name, s.data
	return nil
}

func holding(token string) map[string][]byte { return map[string][]byte{rayv1.TokenKey: []byte(token)} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func headWith(options *rayv1.AuthOptions) (*rayv1.RayCluster, *corev1.Pod) {
	c := &rayv1.RayCluster{Spec: rayv1.RayClusterSpec{AuthOptions: options}}
	c.Name, c.Namespace = "demo", "ns"
	return c, desired.HeadPod(c, desired.Options{FixedHeadName: true})
}

func reasonOf(head *raywatch.Head, err error) string {
	if f := head.Explain(err); f != nil {
		return f.Reason
	}
	return ""
}

func TestTokens(t *testing.T) {
	dashboard, gcs := must(raytest.ListenDashboard("127.0.0.1:0")), must(raytest.Listen("127.0.0.1:0"))
	defer dashboard.Close()
	defer gcs.Close()
	dashboard.RequireToken(token)
	gcs.RequireToken(token)
	shared := &rayv1.AuthOptions{Mode: rayv1.AuthToken}
	kubernetes := &rayv1.AuthOptions{Mode: rayv1.AuthToken, EnableK8sTokenAuth: new(true)}
	for name, test := range map[string]struct {
		options *rayv1.AuthOptions
		data    map[string][]byte
		want    string
	}{
		"right":             {shared, holding(token), ""},
		"with a newline":    {shared, holding(token + "\n"), ""},
		"wrong":             {shared, holding("other"), rayv1.ReasonTokenRefused},
		"no Secret":         {shared, nil, rayv1.ReasonSecretMissing},
		"empty":             {shared, holding(""), rayv1.ReasonSecretInvalid},
		"two lines":         {shared, holding(token + "\nmore"), rayv1.ReasonSecretInvalid},
		"not the Pod's":     {nil, holding(token), rayv1.ReasonTokenRefused},
		"Kubernetes tokens": {kubernetes, holding(token), rayv1.ReasonTokenRefused},
	} {
		// Were the operator's own token sent, Ray would accept it.
		dialer := &raywatch.Dialer{Secrets: &oneSecret{data: test.data}, Server: &rest.Config{BearerToken: token}}
		head := dialer.Head(headWith(test.options))
		jobs, serve, conn := head.Jobs(dashboard.Address()), head.Serve(dashboard.Address()), must(head.GCS(gcs.Address()))
		_, stateErr := conn.State(t.Context())
		submitErr := jobs.Submit(t.Context(), fmt.Appendf(nil, `{"submission_id": %q, "entrypoint": "true"}`, name))
		deployErr := serve.Deploy(t.Context(), []byte(`{"applications": []}`))
		for _, err := range []error{stateErr, submitErr, deployErr} {
			leaked := strings.Contains(fmt.Sprint(err, head.Explain(err)), token)
			if (err == nil) != (test.want == "") || reasonOf(head, err) != test.want || leaked {
				t.Errorf("%s: got %v, explained as %v; want the reason %q", name, err, head.Explain(err), test.want)
			}
		}
		jobs.Close()
		serve.Close()
		conn.Close()
	}
}

func TestAHeadKeepsItsTokenAndItIsHidden(t *testing.T) {
	dashboard := must(raytest.ListenDashboard("127.0.0.1:0"))
	defer dashboard.Close()
	dashboard.RequireToken(token)
	dashboard.SetJob("j", ray.Job{Status: "FAILED", Message: "bad " + token, ExitCode: new(int32(1)), Log: "mine is " + token})
	secret := &oneSecret{data: holding(token)}
	dialer := &raywatch.Dialer{Secrets: secret}
	for range 2 {
		jobs := dialer.Head(headWith(&rayv1.AuthOptions{Mode: rayv1.AuthToken})).Jobs(dashboard.Address())
		job := must(jobs.Get(t.Context(), "j"))
		got := fmt.Sprint(job.Message, "|", strings.TrimSpace(job.Log), "|", must(jobs.LogTail(t.Context(), "j", 10)))
		if got != "bad [token]|mine is [token]|is [token]" {
			t.Errorf("got %q", got)
		}
		jobs.Close()
		secret.set(holding("changed under the head"))
	}
}

// selfSigned returns the data of a Secret whose certificate is its own authority.
func selfSigned() map[string][]byte {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})
	return map[string][]byte{"tls.crt": certificate, "ca.crt": certificate, "tls.key": key}
}

func TestMutualTLSFollowsTheSecret(t *testing.T) {
	right, authority := selfSigned(), x509.NewCertPool()
	authority.AppendCertsFromPEM(right["ca.crt"])
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair(right["tls.crt"], right["tls.key"]))},
		ClientCAs:    authority, ClientAuth: tls.RequireAndVerifyClientCert,
	})))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	c, pod := headWith(nil)
	pod.Spec.InitContainers = []corev1.Container{{Name: desired.TLSWaitContainerName}}
	secret := &oneSecret{}
	head := (&raywatch.Dialer{Secrets: secret}).Head(c, pod)
	gcs := must(head.GCS(listener.Addr().String()))
	defer gcs.Close()
	await := func(what string, data map[string][]byte, reached func(error) bool) {
		secret.set(data)
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			_, err := gcs.State(t.Context())
			if reached(err) {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s: got %v", what, err)
			}
		}
	}
	await("no Secret", nil, func(err error) bool { return reasonOf(head, err) == rayv1.ReasonSecretMissing })
	await("no certificate", holding(token), func(err error) bool { return reasonOf(head, err) == rayv1.ReasonSecretInvalid })
	await("another authority", selfSigned(), func(err error) bool { return strings.Contains(fmt.Sprint(err), "unknown authority") })
	// The server has no methods, and says so only to a client that it has admitted.
	await("the right certificate", right, ray.Unsupported)
}

func TestProxy(t *testing.T) {
	const jobs = "/prefix/api/v1/namespaces/ns/pods/demo-head:8265/proxy/api/jobs/"
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer operator" || r.Header.Get("X-Ray-Authorization") != "Bearer "+token {
			t.Errorf("got the headers %v", r.Header)
		}
		switch r.URL.Path {
		case jobs + "a b?":
			fmt.Fprint(w, `{"status": "RUNNING"}`)
		case jobs + "unknown":
			http.Error(w, "Job unknown does not exist", http.StatusNotFound)
		case jobs + "refused":
			http.Error(w, "Forbidden: Invalid authentication token", http.StatusForbidden)
		case jobs + "no-pod":
			http.Error(w, `{"kind": "Status", "code": 404, "reason": "NotFound", "message": "pods not found"}`, http.StatusNotFound)
		case jobs + "no-role":
			http.Error(w, `{"kind": "Status", "code": 403, "reason": "Forbidden", `+
				`"message": "cannot get resource pods/proxy in API group core"}`, http.StatusForbidden)
		default:
			t.Errorf("got a request for %s", r.URL)
		}
	}))
	defer api.Close()
	server := &rest.Config{Host: api.URL + "/prefix", BearerToken: "operator"}
	dialer := &raywatch.Dialer{Secrets: &oneSecret{data: holding(token)}, Server: server, Proxy: true}
	head := dialer.Head(headWith(&rayv1.AuthOptions{Mode: rayv1.AuthToken}))
	for id, want := range map[string]string{
		"a b?": "known", "unknown": "unknown", "no-pod": "error",
		"refused": "error" + rayv1.ReasonTokenRefused, "no-role": "error" + rayv1.ReasonPermissionDenied,
		"a/b": "error" + rayv1.ReasonDashboardUnreachable, "..": "error" + rayv1.ReasonDashboardUnreachable,
	} {
		job, err := head.Jobs("unused.invalid:8265").Get(t.Context(), id)
		got := "unknown"
		if err != nil {
			got = "error" + reasonOf(head, err)
		} else if job != nil {
			got = "known"
		}
		if got != want {
			t.Errorf("job %q: got %s (%v), want %s", id, got, err, want)
		}
	}
}
