package raywatch

import (
	"context"
	"crypto/tls"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rayv1 "github.com/raykeeper/raykeeper/api/v1"
	"github.com/raykeeper/raykeeper/internal/model/desired"
	"github.com/raykeeper/raykeeper/internal/ray"
)

// keepUnused is how long the token of a head that nobody calls is remembered.
const keepUnused = time.Hour

// Dialer opens clients to heads. It goes by the head Pod and not by the cluster's spec, which can change
// under a running head. So a head is only ever sent a token that its own container was given, and never the
// operator's.
type Dialer struct {
	// Secrets reads from the API server, by name.
	Secrets client.Reader
	// Server is the operator's connection to the API server.
	Server *rest.Config
	// Proxy sends calls to Ray's HTTP servers through the API server, which cannot carry those to a GCS.
	Proxy bool

	mu sync.Mutex
	// tokens is by the head Pod's UID. It outlives clients, since a head keeps its token when the Secret changes.
	tokens map[types.UID]*credential[string]
	swept  time.Time
	server http.RoundTripper
}

// Head opens clients to one head Pod.
type Head struct {
	pod     client.ObjectKey
	auth    desired.Auth
	options []ray.Option
}

// Head returns the Head for a Pod of the cluster. It makes no request: Secrets are read when a client first
// needs them.
func (d *Dialer) Head(cluster *rayv1.RayCluster, pod *corev1.Pod) *Head {
	h := &Head{pod: client.ObjectKeyFromObject(pod), auth: desired.AuthOf(pod)}
	if h.auth.Secret != "" || h.auth.Literal != "" {
		h.options = append(h.options, ray.WithToken(d.token(pod.UID, h)))
	}
	if desired.SpeaksTLS(pod) {
		key := client.ObjectKey{Namespace: pod.Namespace, Name: desired.HeadTLSSecretName(cluster)}
		read := func(ctx context.Context) (*tls.Config, error) { return readTLS(ctx, d.Secrets, key) }
		h.options = append(h.options, ray.WithTLS(newCredential(read)))
	}
	if d.Proxy {
		h.options = append(h.options, ray.WithRelay(&relay{dialer: d, pod: h.pod}))
	}
	return h
}

func (d *Dialer) token(pod types.UID, h *Head) *credential[string] {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.swept) > keepUnused {
		d.swept = time.Now()
		maps.DeleteFunc(d.tokens, func(_ types.UID, token *credential[string]) bool { return token.unusedFor(keepUnused) })
	}
	if d.tokens == nil {
		d.tokens = map[types.UID]*credential[string]{}
	}
	if d.tokens[pod] == nil {
		d.tokens[pod] = newCredential(func(ctx context.Context) (string, error) { return h.readToken(ctx, d.Secrets) })
	}
	return d.tokens[pod]
}

// Jobs returns a client of the dashboard at the Pod's IP:PORT.
func (h *Head) Jobs(address string, more ...ray.Option) *ray.Jobs {
	return ray.NewJobs(address, slices.Concat(h.options, more)...)
}

// Serve returns a client of the dashboard at the Pod's IP:PORT.
func (h *Head) Serve(address string, more ...ray.Option) *ray.Serve {
	return ray.NewServe(address, slices.Concat(h.options, more)...)
}

// Work returns a client of the dashboard at the Pod's IP:PORT.
func (h *Head) Work(address string) *ray.Work { return ray.NewWork(address, h.options...) }

// Snapshots returns a client of the dashboard at the Pod's IP:PORT.
func (h *Head) Snapshots(address string) *ray.Snapshots {
	return ray.NewSnapshots(address, h.options...)
}

// LogFiles returns a client of the agent at the Pod's IP:PORT. For this, the Pod may be a worker.
func (h *Head) LogFiles(address string) *ray.LogFiles { return ray.NewLogFiles(address, h.options...) }

// GCS returns a client of the GCS at the Pod's IP:PORT. It always connects directly.
func (h *Head) GCS(address string) (*ray.GCS, error) { return ray.DialGCS(address, h.options...) }

// ServeProxy returns a client of the Serve proxy at the Pod's IP:PORT.
func (h *Head) ServeProxy(address string) *ray.ServeProxy {
	return ray.NewServeProxy(address, h.options...)
}

// ServeRequests reads Serve's counts from the metrics at the Pod's IP:PORT. For this, the Pod may be a worker.
func (h *Head) ServeRequests(ctx context.Context, address string) (map[string]ray.Requests, error) {
	return ray.ServeRequests(ctx, address, h.options...)
}
