package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/server"
	"github.com/raykeeper/raykeeper/test/browser"
)

// scene is one test's raykeeper-server, under the chart's roles and behind a stand-in for an Ingress with TLS.
type scene struct {
	testing.TB
	// address is the server's own, and url that of the Ingress.
	address, url string
	client       *http.Client
	// toServer and toKubernetes are the two hops that a test can cut.
	toServer, toKubernetes *hop
}

func newScene(t *testing.T, flags ...string) *scene {
	t.Helper()
	t.Parallel()
	s, address := &scene{TB: t}, freeAddress(t)
	s.toServer = newHop(t, &url.URL{Scheme: "http", Host: address}, http.DefaultTransport)
	s.address, s.url, s.client = address, s.toServer.URL, s.toServer.Client()
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	c, given := server.Default(), pflag.NewFlagSet("server", pflag.ContinueOnError)
	c.AddFlags(given)
	s.must(given.Parse(append([]string{
		"--address", address, "--operator-address", "127.0.0.1:0", "--store", "file://" + t.TempDir(), "--console-url", s.url,
		"--oidc-issuer-url", provider.Issuer(), "--oidc-client-id", provider.ClientID, "--oidc-ca-file", providerCA,
	}, flags...)))
	s.must(c.Check())
	c.TunnelAddress = "127.0.0.1:0"

	kubernetes, _, err := rest.DefaultServerUrlFor(plane.Config)
	s.must(err)
	anonymous, err := rest.TransportFor(rest.AnonymousClientConfig(plane.Config))
	s.must(err)
	s.toKubernetes = newHop(t, kubernetes, anonymous)
	account := &rest.Config{Host: s.toKubernetes.URL, BearerToken: s.token(releaseNamespace, "raykeeper-server")}
	account.Insecure = true
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := server.Run(ctx, account, c); err != nil && ctx.Err() == nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() { stop(); running.Wait() })
	s.eventually(func() error { return s.call("", "GET /readyz", "").wants(http.StatusOK) })
	return s
}

// ports counts those that the tests have given out. They lie below the range from which the kernel chooses.
var ports atomic.Int32

func freeAddress(t testing.TB) string {
	for {
		address := fmt.Sprint("127.0.0.1:", 21000+ports.Add(1))
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address); err == nil {
			_ = listener.Close()
			return address
		}
	}
}

// hop passes requests on, and can fail them.
type hop struct {
	*httptest.Server
	// fault, while it is set, sees each request first, and reports whether it has answered.
	fault atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newHop(t testing.TB, to *url.URL, transport http.RoundTripper) *hop {
	h, quiet := &hop{}, log.New(io.Discard, "", 0)
	proxy := &httputil.ReverseProxy{Transport: transport, FlushInterval: -1, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(to)
		r.SetXForwarded()
		r.Out.Host = r.In.Host
		if to.Scheme == "https" {
			r.Out.Host = ""
		}
	}}
	h.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A Go client of HTTP/2 stops sending at an early refusal, and the proxy would wait for the rest for ever.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if fault := h.fault.Load(); fault == nil || !(*fault)(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	h.Config.ErrorLog, h.EnableHTTP2 = quiet, true
	h.StartTLS()
	t.Cleanup(func() { h.CloseClientConnections(); h.Close() })
	return h
}

// cut ends all connections, and fails each request until mend is called.
func (h *hop) cut() (mend func()) {
	h.fault.Store(new(func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, "cut off", http.StatusServiceUnavailable)
		return true
	}))
	h.CloseClientConnections()
	return func() { h.fault.Store(nil) }
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) eventually(check func() error) {
	s.Helper()
	deadline := time.Now().Add(*patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			s.Fatalf("after %s: %v", *patience, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *scene) create(objects ...client.Object) {
	s.Helper()
	for _, object := range objects {
		s.must(admin.Create(s.Context(), object))
	}
}

func (s *scene) token(namespace, account string) string {
	s.Helper()
	request := &authenticationv1.TokenRequest{}
	s.must(admin.SubResource("token").Create(s.Context(), &corev1.ServiceAccount{ObjectMeta: named(namespace, account)}, request))
	return request.Status.Token
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// tenant is a namespace with an account that has rights there, and nowhere else.
type tenant struct{ namespace, token string }

// newTenant gives the account, and the person with the tenant's email, one of the chart's two roles, and the right to read
// what Kubernetes' own role view covers.
func (s *scene) newTenant(role string) tenant {
	s.Helper()
	t := tenant{namespace: "team-" + strings.ToLower(rand.Text()[:6])}
	s.create(&corev1.Namespace{ObjectMeta: named("", t.namespace)}, &corev1.ServiceAccount{ObjectMeta: named(t.namespace, "member")})
	for _, name := range []string{"system:aggregate-to-view", "raykeeper-" + role} {
		s.create(&rbacv1.RoleBinding{
			ObjectMeta: named(t.namespace, name), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: "member"}, {Kind: "User", Name: t.email()}},
		})
	}
	t.token = s.token(t.namespace, "member")
	s.eventually(func() error { return s.call(t.token, "GET "+t.path("rayjobs"), "").wants(http.StatusOK) })
	return t
}

func (t tenant) email() string { return t.namespace + "@example.com" }

func (t tenant) path(rest string) string {
	return "/apis/ray.io/v1/namespaces/" + t.namespace + "/" + rest
}

// reply is an answer that has been read whole.
type reply struct {
	status int
	header http.Header
	body   string
}

// open sends a request such as "GET /path". Its headers come as names and values in turn.
func (s *scene) open(token, request, body string, headers ...string) *http.Response {
	s.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	s.must(err)
	r.Header.Set("Content-Type", "application/json")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	answer, err := s.client.Do(r)
	s.must(err)
	return answer
}

func (s *scene) call(token, request, body string, headers ...string) reply {
	s.Helper()
	answer := s.open(token, request, body, headers...)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	s.must(err)
	return reply{answer.StatusCode, answer.Header, string(text)}
}

// wants checks the status, and that the body has each phrase but none of those that begin with "!".
func (r reply) wants(status int, phrases ...string) error {
	if r.status != status {
		return fmt.Errorf("got %d, want %d: %.2000s", r.status, status, r.body)
	}
	for _, phrase := range phrases {
		if sought, unwanted := strings.CutPrefix(phrase, "!"); strings.Contains(r.body, sought) == unwanted {
			return fmt.Errorf("the reply does not fit %q: %.4000s", phrase, r.body)
		}
	}
	return nil
}

// signIn opens a browser in which the tenant has pasted the token, on its way to a page.
func (s *scene) signIn(t tenant, page string, phrases ...string) *browser.Tab {
	s.Helper()
	tab := browser.Start(s, *patience).Strict()
	tab.Open(s.url+page, "Sign in")
	tab.Fill("Kubernetes token", " "+t.token+"\n")
	tab.Press("Sign in with the token", append(phrases, "Overview")...)
	return tab
}

func newCluster(namespace, name string) *rayv1.RayCluster {
	pod := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "ray", Image: "rayproject/ray:2.54.0", Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("4Gi"),
		}},
	}}}}
	return &rayv1.RayCluster{ObjectMeta: named(namespace, name), Spec: rayv1.RayClusterSpec{
		RayVersion: "2.54.0", HeadGroupSpec: rayv1.HeadGroupSpec{Template: pod},
		WorkerGroupSpecs: []rayv1.WorkerGroupSpec{{GroupName: "cpu", Replicas: new(int32(1)), MaxReplicas: new(int32(5)), Template: pod}},
	}}
}

func newJob(namespace, name string) *rayv1.RayJob {
	return &rayv1.RayJob{ObjectMeta: named(namespace, name), Spec: rayv1.RayJobSpec{
		Entrypoint: "python train.py", SubmissionMode: rayv1.HTTPMode, ClusterSelector: map[string]string{rayv1.LabelCluster: "shared"},
	}}
}

// end writes the status of a job that has succeeded or, with a message, failed.
func end(ctx context.Context, job *rayv1.RayJob, failure string) error {
	now := metav1.Now()
	job.Status = rayv1.RayJobStatus{
		JobDeploymentStatus: rayv1.JobDeploymentComplete, JobStatus: rayv1.JobSucceeded, JobID: job.Name + "-abcde",
		RayClusterName: "shared",
		StartTime:      &job.CreationTimestamp, EndTime: &now,
	}
	ready := metav1.Condition{Type: rayv1.ConditionReady, Status: metav1.ConditionTrue, Reason: "JobSucceeded", LastTransitionTime: now}
	if failure != "" {
		job.Status.JobDeploymentStatus, job.Status.JobStatus = rayv1.JobDeploymentFailed, rayv1.JobFailed
		job.Status.Reason, job.Status.Message = rayv1.ReasonAppFailed, failure
		job.Status.LastFailure = &rayv1.JobFailure{
			JobID: job.Status.JobID, Reason: rayv1.ReasonAppFailed, Message: failure, LogTail: failure,
		}
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, rayv1.ReasonAppFailed, failure
	}
	job.Status.Conditions = []metav1.Condition{ready}
	return admin.Status().Update(ctx, job)
}
