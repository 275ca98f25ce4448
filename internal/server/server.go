// Package server is the program raykeeper-server: it keeps the history, and serves it to those who may read Pods' logs.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/raykeeper/raykeeper/internal/controller/raywatch"
	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/collect"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/version"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
)

// server is what the routes share.
type server struct {
	archive   *archive.Archive
	collector *collect.Collector
	door      *signin.Door
	core      corev1client.CoreV1Interface
	// namespaces is empty if all are recorded.
	namespaces []string
}

// Run records and serves until ctx ends.
func Run(ctx context.Context, kubernetes *rest.Config, c Config) error {
	s, err := connect(kubernetes, c)
	if err != nil {
		return err
	}
	identity, err := selfSigned()
	if err != nil {
		return err
	}
	// The probes are answered while the index is read, which takes a while in a large bucket.
	var routes atomic.Pointer[http.ServeMux]
	routes.Store(startingRoutes())
	handler, err := forClients(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { routes.Load().ServeHTTP(w, r) }))
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serve(ctx, c.Address, nil, handler) })
	group.Go(func() error { return serve(ctx, c.TunnelAddress, identity, handler) })
	group.Go(func() (err error) {
		s.archive, err = archive.Open(ctx, c.Store, c.limits())
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("cannot use the store %s: %w. Check that it exists, and that this Pod may list, write and delete there",
				c.Store, err)
		} else if err != nil {
			return nil // The server was stopped.
		}
		defer s.archive.Close()
		s.collector.Archive = s.archive
		routes.Store(s.routes())
		used, capacity := s.archive.Usage()
		log.FromContext(ctx).Info("keeping the history", "version", version.Current, "store", c.Store, "bytes", used, "maxBytes", capacity)
		group.Go(func() error { s.archive.Keep(ctx); return nil })
		return s.collector.Run(ctx)
	})
	return group.Wait()
}

func connect(kubernetes *rest.Config, c Config) (*server, error) {
	kubernetes = rest.CopyConfig(kubernetes)
	kubernetes.UserAgent, kubernetes.QPS = name+"/"+version.Current, -1 // The API server's own fairness rules do the limiting.
	core, coreErr := corev1client.NewForConfig(kubernetes)
	objects, objectsErr := dynamic.NewForConfig(kubernetes)
	door, doorErr := signin.NewDoor(kubernetes, core)
	if err := cmp.Or(coreErr, objectsErr, doorErr); err != nil {
		return nil, err
	}
	return &server{door: door, core: core, namespaces: c.Namespaces, collector: &collect.Collector{
		Dynamic: objects, Core: core, Namespaces: c.Namespaces, SessionBytes: c.SessionSize.Value(),
		Heads: &raywatch.Dialer{Secrets: secretReader{core: core}, Server: kubernetes, Proxy: c.UseProxy},
	}}, nil
}

// secretReader gives a Dialer the one read that it makes.
type secretReader struct {
	client.Reader
	core corev1client.SecretsGetter
}

func (r secretReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	secret, err := r.core.Secrets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err == nil {
		*into.(*corev1.Secret) = *secret
	}
	return err
}

// selfSigned is for the tunnel's port. A client knows whom it talks to from the API server, which made the tunnel, and
// speaks TLS only to show its own certificate.
func selfSigned() (*tls.Config, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	return &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS13}, err
}

func serve(ctx context.Context, address string, secure *tls.Config, handler http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// forClients compresses the replies, which pass through the API server. It also keeps a browser from running or
// guessing at any of them, since much of their content comes from Ray.
func forClients(next http.Handler) (http.Handler, error) {
	compressed, err := gzhttp.NewWrapper(gzhttp.CompressionLevel(gzip.BestSpeed), gzhttp.EnableZstd(false))
	if err != nil {
		return nil, err
	}
	return compressed(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", record.InertPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})), nil
}
